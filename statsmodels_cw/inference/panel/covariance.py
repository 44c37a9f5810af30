"""A panel's standard errors: resampled entities, sandwiches, or the textbook's."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...engine.estimate import Estimate
from ...engine.panel.estimator import Estimator
from ...engine.panel.fit import PanelFit
from ...engine.panel.method import PanelMethod
from ..base import Covariance, CovarianceRequest, square_root
from ..choice import covariance_for
from ..meat import meat, totals
from ..replicates import N_REPLICATES
from .bootstrap import Replicates, bootstrap

_FEW_DF = 4
_CLUSTERED = "Standard errors are clustered by entity."
_AS_GIVEN = (
    " They take the clusters as given, which is accurate only with many periods."
)
_OVERLAP = (
    " The clusters overlap, which biases a partition, so each is widened by the "
    "distance from a mixture's estimate."
)
_ALONE = (
    "Where a coefficient rests on a single entity, they include the textbook "
    "variance, which assumes errors independent over time."
)


@covariance_for.register(PanelMethod)
def panel_covariance(
    method: PanelMethod, estimate: Estimate, request: CovarianceRequest
) -> Covariance:
    """Return the covariance asked for; by default entities are independent units."""
    rows, kind = _Rows(method, estimate), request.kind
    if kind == "auto" and (estimate.searched or rows.fit.corrected.any()):
        kind = "bootstrap"
    if kind == "bootstrap":
        found = rows.resampled(
            bootstrap(estimate, estimate.searched), estimate.searched
        )
    elif kind == "auto":
        found = rows.by_entity()
    elif kind == "nonrobust":
        found = rows.classical()
    else:
        found = rows.sandwich(request.take(rows.positions))
    as_given = _AS_GIVEN * (estimate.searched and kind != "bootstrap")
    return replace(found, note=found.note + as_given, use_t=request.use_t)


class _Rows:
    """The rows of positive weight, and how each bears on the coefficients."""

    def __init__(self, method: PanelMethod, estimate: Estimate) -> None:
        assert isinstance(estimate.fit, PanelFit)
        self.method, self.fit = method, estimate.fit
        self.positions = np.flatnonzero(estimate.sample.w)
        self.sample, self.labels = (
            estimate.sample.counted(),
            self.fit.labels[self.positions],
        )
        self.entities = self.sample.units
        self.entity_labels = np.empty(self.entities.max() + 1, np.intp)
        self.entity_labels[self.entities] = self.labels
        self.sizes = np.bincount(self.entity_labels)

    @cached_property
    def estimator(self) -> Estimator:
        """The estimator of the fitted partition."""
        columns = self.method.columns(self.sample)
        return self.method.estimator(self.sample, columns, self.entity_labels)

    def _from_entities(
        self, root: np.ndarray, entities: np.ndarray, kind: str, note: str
    ) -> Covariance:
        """Return a covariance that compares the `entities` behind each coefficient.

        The degrees of freedom are one less than those of a typical slope.
        """
        usable = np.array([cluster.estimable for cluster in self.fit.clusters])
        shared = np.isin(np.arange(usable.shape[1]), self.method.shared)
        own = usable & ~shared
        own[:, 0] = ~own[:, 1:].any(axis=1)
        df = np.array(
            [np.median(row[marks]) for row, marks in zip(entities, own, strict=True)]
        )
        df = np.maximum(df - 1, 1.0)
        shared_df = (
            max(np.median(entities[0, shared]) - 1, 1.0) if shared.any() else None
        )
        if df.min() < _FEW_DF and (usable & ~shared)[:, 1:].any():
            note += (
                " Few entities hold most of the predictors' variation, so some tests "
                f"have as few as {df.min():.1f} degrees of freedom."
            )
        return Covariance(root, df, kind, note, shared_df=shared_df)

    def _holds_entities(self, groups: np.ndarray) -> bool:
        of_entity = np.empty((len(self.entity_labels), groups.shape[1]))
        of_entity[self.entities] = groups
        return np.array_equal(of_entity[self.entities], groups)

    def _root(self, matrix: np.ndarray) -> np.ndarray:
        return square_root(matrix).reshape(len(self.sizes), 1, -1, len(matrix))

    def _independent(self, variances: np.ndarray) -> np.ndarray:
        """Return the root for independent errors with the clusters' `variances`."""
        influence = self.estimator.influence().reshape(len(self.labels), -1)
        scaled = influence * np.sqrt(variances[self.labels] / self.sample.w)[:, None]
        return self._root(scaled.T @ scaled)

    def classical(self) -> Covariance:
        """Return the textbook covariance; clusters fitted jointly pool the variance."""
        effects, clusters = self.method.effects, self.fit.clusters
        ssr, df = np.array([(c.ssr[0], c.df_resid) for c in clusters]).T
        if (
            self.method.shared
            or (effects.time and not effects.by_cluster)
            or not df.all()
        ):
            ssr[:], df[:] = ssr.sum(), self.fit.df_resid
        note = "Standard errors assume independent errors of constant variance."
        return Covariance(self._independent(ssr / df), df, "nonrobust", note)

    def resampled(self, replicates: Replicates, searched: bool) -> Covariance:
        """Return the covariance of the replicates."""
        again, entities = (
            ", each searched again" * searched,
            replicates.effective_entities,
        )
        note = f"Standard errors come from {N_REPLICATES} resamples of the entities"
        root = replicates.coefficients[:, None]
        found = self._from_entities(root, entities, "bootstrap", f"{note}{again}.")
        if replicates.mixture is not None:
            found = replace(
                found, mixture=replicates.mixture, note=found.note + _OVERLAP
            )
        return self._topped_up(found, entities < 2)

    def by_entity(self) -> Covariance:
        """Return the clustered sandwich, corrected for how few entities bear on it."""
        entities = self.estimator.effective_entities()
        scores = self.estimator.scores() / np.sqrt(1 - 1 / entities.clip(2))
        sums = totals(scores.reshape(len(scores), -1), self.entities)
        found = self._from_entities(
            self._root(sums.T @ sums), entities, "cluster", _CLUSTERED
        )
        return self._topped_up(found, entities < 2)

    def sandwich(self, request: CovarianceRequest) -> Covariance:
        """Return a sandwich, with the corrections of linearmodels' ``PanelOLS``."""
        n, method = len(self.labels), self.method
        scores, n_params = self.estimator.scores().reshape(n, -1), n - self.fit.df_resid
        nested = request.groups is not None and self._holds_entities(request.groups)
        # Entity effects inside the groups cost nothing, but PanelOLS counts them beside
        # time effects. Bonhomme and Manresa's errors agree with it for one cluster.
        counted = method.effects.time and method.n_clusters == 1
        if nested and method.effects.entity and not counted:
            n_params -= self.sizes.sum() - method.geometry.intercept * len(self.sizes)
        if request.kind == "cluster" and request.use_correction:
            scores *= np.sqrt(n / (n - n_params))
            request = replace(request, use_correction=False)
        leverage = self._leverage() if request.kind in ("HC2", "HC3") else 0.0
        matrix, df, kind, note = meat(scores, self.sample, request, n_params, leverage)
        found = Covariance(self._root(matrix), np.full(len(self.sizes), df), kind, note)
        if not nested:
            return found
        if df == self.sizes.sum() - 1:  # the groups are the entities themselves
            shared = np.isin(np.arange(found.root.shape[2]), method.shared)
            entities = np.where(shared, self.sizes.sum(), self.sizes[:, None])
            found = self._from_entities(found.root, entities, kind, _CLUSTERED)
        return self._topped_up(found, self.estimator.effective_entities() < 1.001)

    def _leverage(self) -> np.ndarray:
        """Return the diagonal of the hat matrix, the effects' part included."""
        within = self.estimator.within
        grid, effects = within.columns.grid, self.method.effects
        shares = grid.weights / grid.entity_weights[self.entities] * effects.entity
        found = shares + grid.weights * np.sum(within.design() ** 2, axis=1)
        if not effects.time:
            return found
        cells = effects.cells(grid.periods, self.labels)
        weights = np.bincount(cells, grid.weights)
        if not effects.entity:  # common time effects leave the mean to the intercept
            overall = (not effects.by_cluster) / weights.sum()
            return found + grid.weights * (1 / weights[cells] - overall)
        means = sparse.csr_array((shares, (self.entities, cells)))
        gram = np.diag(weights) - (means.T * grid.entity_weights) @ means
        inverse = np.linalg.pinv(gram, 1e-10, hermitian=True)
        pull = (means @ inverse)[self.entities, cells]
        of_means = np.bincount(self.entities, shares * pull)[self.entities]
        return found + grid.weights * (inverse[cells, cells] - 2 * pull + of_means)

    def _topped_up(self, covariance: Covariance, lone: np.ndarray) -> Covariance:
        """Add the textbook variance of `lone` coefficients, (K, 1 + p).

        They rest on one entity, so comparing entities shows little of their error.
        """
        clusters = self.fit.clusters
        lone = lone & [cluster.estimable for cluster in clusters]
        lone[:, 0] &= self.method.geometry.intercept
        if not lone.any():
            return covariance
        pooled = sum(cluster.ssr[0] for cluster in clusters) / self.fit.df_resid
        variances = np.array([max(cluster.variance[0], pooled) for cluster in clusters])
        extra = self._independent(variances) * lone[:, None, :, None]
        return covariance.widened(extra, _ALONE)
