"""Principal component regression."""

import numpy as np

from .components import ComponentModel, Components
from .products import CrossProducts


class PCR(ComponentModel):
    """Regression on the directions in which the predictors vary most."""

    name = "PCR"

    def components(self, products: CrossProducts, count: int) -> Components:
        """Return the leading principal components."""
        values, vectors = np.linalg.eigh(products.xx())
        values = values[:, ::-1][:, :count]
        axes = vectors.swapaxes(1, 2)[:, ::-1][:, :count]
        live = values > axes**2 @ products.noise
        lengths = np.sqrt(np.where(live, values, 1.0))[..., None]
        axes = axes * live[..., None]
        return Components(axes / lengths, axes * lengths, axes, axes * lengths**2)
