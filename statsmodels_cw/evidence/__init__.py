"""Cross-validation, the choice of K and the verdict."""
