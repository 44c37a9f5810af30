"""The covariance of a clusterwise panel regression."""
