"""The search for a hard partition."""
