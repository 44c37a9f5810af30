"""The search for a mixture's highest likelihood."""
