"""The aggregate's members and weights."""
