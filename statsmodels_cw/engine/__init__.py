"""The search for a partition: batches of weighted regressions on one matrix."""
