"""Tables and pictures; they know nothing of how their numbers were made."""
