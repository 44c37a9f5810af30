"""The results of a clusterwise panel regression."""

from .cluster import PanelClusterResults
from .results import PanelResults

__all__ = ["PanelClusterResults", "PanelResults"]
