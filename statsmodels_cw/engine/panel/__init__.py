"""Clusters of the entities of a panel, with entity and time effects absorbed."""
