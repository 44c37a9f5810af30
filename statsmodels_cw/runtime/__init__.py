"""Memory limits, workers and progress bars."""
