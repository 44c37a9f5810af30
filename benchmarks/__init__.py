"""Measurements of speed and of error rates; docs/performance.md has the results."""
