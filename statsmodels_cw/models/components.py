"""Clusterwise regression on components."""

from dataclasses import replace
from typing import Any

from ..design.blocks import make_blocks
from ..design.curves import make_curve
from ..engine.method import Method
from ..engine.scaling import Geometry
from ..local import PCR, PLS, ComponentModel, Redundancy
from .arguments import flag, per_cluster, whole_number
from .base import ClusterwiseModel


class _OnComponents(ClusterwiseModel):
    _regularised = True

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        n_components: Any = "auto",
        scale: bool | str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(endog, exog, **options)
        self.n_components = n_components
        self.scale = scale if scale in (None, "x") else flag(scale, "scale")
        count = self.n_clusters
        self._tuning = per_cluster(n_components, "n_components", count, whole_number)
        self._options |= {"n_components": n_components, "scale": scale}

    def _set_curve(self, grid: Any, n_basis: int | None) -> None:
        if grid is not None:
            self.curve = make_curve(self._layout.data, grid, n_basis)
        elif n_basis is not None:
            raise ValueError("n_basis smooths a curve. Pass its points too, as grid=.")
        self._options |= {"grid": grid, "n_basis": n_basis}

    def _set_blocks(self, blocks: Any, block_weights: Any) -> None:
        if blocks is not None:
            self.blocks = make_blocks(self._layout.data, blocks, block_weights)
        elif not (isinstance(block_weights, str) and block_weights == "equal"):
            raise ValueError("block_weights needs blocks. Pass them too, as blocks=.")
        self._options |= {"blocks": blocks, "block_weights": block_weights}

    def _method_with(self, local: ComponentModel) -> Method:
        scale_y = self.scale not in (False, "x")
        scale_x = self.curve is None if self.scale is None else bool(self.scale)
        geometry = Geometry(scale=scale_x, scale_y=scale_y, ddof=local.ddof)
        if curve := self.curve:
            geometry = replace(geometry, metric=curve.quadrature, span=curve.span)
        if blocks := self.blocks:
            geometry = replace(
                geometry, blocks=blocks.of_column, block_weights=blocks.weights
            )
        return Method(local, geometry, tuning=self._tuning)


class ClusterwisePLS(_OnComponents):
    """PLS regression in each cluster (Niang, Bougeard and Saporta).

    It serves collinear predictors, and more predictors than rows. There is always
    an intercept.

    Parameters
    ----------
    endog, exog : array_like
        The response, or several, and the predictors.
    n_components : int, sequence or "auto"
        One number for all clusters, one for each (largest first), or chosen in each.
    scale : bool or "x", optional
        Standardise the predictors, and several responses, once over all training
        rows; each cluster is centred on its own means. This is the default, except
        for a curve, where it would magnify the points that hardly vary.
        ``"x"`` leaves the responses as they are, as R's ``plsr(scale = TRUE)`` does.
    blocks : dict, optional
        Each block's name and terms, for multiblock PLS.
    block_weights : "equal", "none" or dict
        Each block's share of the predictors' variance; ``"none"`` leaves a block of
        many columns its larger share.
    grid : array_like, optional
        The points at which the predictors sample a curve, increasing or decreasing.
    n_basis : int, optional
        Smooth the curves on this many cubic B-splines.
    **options
        The arguments of `ClusterwiseModel`, such as `n_clusters`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> data = cw.datasets.simulate(case=2)
    >>> model = cw.ClusterwisePLS.from_formula("y ~ .", data, n_components=1)
    >>> model.fit().n_clusters
    2
    """

    title = "Clusterwise PLS Regression"

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        n_components: Any = "auto",
        scale: bool | str | None = None,
        blocks: Any = None,
        block_weights: Any = "equal",
        grid: Any = None,
        n_basis: int | None = None,
        **options: Any,
    ) -> None:
        if blocks is not None and grid is not None:
            raise ValueError("blocks and grid cannot be combined. Pass one of them.")
        super().__init__(endog, exog, n_components=n_components, scale=scale, **options)
        self._set_blocks(blocks, block_weights)
        self._set_curve(grid, n_basis)

    def _local_method(self) -> Method:
        return self._method_with(PLS())


class ClusterwisePCR(_OnComponents):
    """Principal component regression in each cluster (Charles, 1977).

    Parameters
    ----------
    endog, exog, n_components, scale, grid, n_basis
        As in `ClusterwisePLS`.
    **options
        The arguments of `ClusterwiseModel`, such as `n_clusters`.
    """

    title = "Clusterwise Principal Component Regression"

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        n_components: Any = "auto",
        scale: bool | str | None = None,
        grid: Any = None,
        n_basis: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(endog, exog, n_components=n_components, scale=scale, **options)
        self._set_curve(grid, n_basis)

    def _local_method(self) -> Method:
        return self._method_with(PCR())


class ClusterwiseRedundancy(_OnComponents):
    """Multiblock redundancy analysis in each cluster; one cluster is ade4's mbpcaiv.

    Beside multiblock PLS it favours the responses more, and copes less well with
    collinearity inside a block.

    Parameters
    ----------
    endog, exog, blocks, n_components, scale
        As in `ClusterwisePLS`. Weights on the blocks would change nothing here.
    **options
        The arguments of `ClusterwiseModel`, such as `n_clusters`.
    """

    title = "Clusterwise Multiblock Redundancy Analysis"

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        blocks: Any,
        n_components: Any = "auto",
        scale: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(endog, exog, n_components=n_components, scale=scale, **options)
        self.blocks = make_blocks(self._layout.data, blocks, "none")
        self._options["blocks"] = blocks

    def _local_method(self) -> Method:
        assert self.blocks is not None
        return self._method_with(Redundancy(self.blocks.of_column))


class TypologicalPLS(_OnComponents):
    """PLS typological regression (Esposito Vinzi, Lauro and Amato, 2005).

    A row goes to the cluster whose PLS model is closest in both X and y: each
    squared residual counts relative to its mean in that cluster.

    Parameters
    ----------
    endog, exog, n_components, scale
        As in `ClusterwisePLS`.
    **options
        The arguments of `ClusterwiseModel`, but for `cohesion`.
    """

    title = "PLS Typological Regression"

    def _local_method(self) -> Method:
        if self.cohesion:
            raise ValueError(
                "TypologicalPLS already counts the distance in X. Leave cohesion out, "
                "or use ClusterwisePLS."
            )
        return replace(self._method_with(PLS()), typological=True)
