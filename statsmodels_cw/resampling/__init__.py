"""Folds, permutations and the bootstrap, on plain arrays."""
