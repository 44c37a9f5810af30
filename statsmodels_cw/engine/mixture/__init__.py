"""Maximum likelihood for a mixture of regressions, of any family."""
