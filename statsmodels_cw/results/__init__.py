"""What a fit returns."""

from .cluster import ClusterResults, InvalidStatisticError
from .clusterwise import ClusterwiseResults

__all__ = ["ClusterResults", "ClusterwiseResults", "InvalidStatisticError"]
