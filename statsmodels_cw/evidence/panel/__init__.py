"""Whether the entities of a panel fall into clusters, and into how many."""
