"""The mixture of regressions as a method, and its fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ...runtime.memory import chunks
from ...runtime.workers import one_blas_thread
from ..exact import LocalFit, fit_cluster
from ..method import Fit, Method, packing_error
from ..partition.search import Effort
from ..problem import Problem
from ..sample import Sample
from .em import Expectation, Mixture, unit_gate
from .logit import MembershipLogit, softmax
from .search import search_mixture

_NEGLIGIBLE = 1e-12  # a membership that must not make a coefficient estimable
_GATE_STEPS = 40
# A component with under half an even share of the rows is small: but always
# below the first of these multiples of the least size, and never above the second.
_SMALL = np.array([2, 5])


class Criteria(NamedTuple):
    """A fit's log-likelihood, and the criteria built on it: lower is better."""

    llf: float
    aic: float
    bic: float
    icl: float


@dataclass(frozen=True)
class Component(LocalFit):
    """Fitted to all rows, by membership; `ssr` and `df_resid` go by the labels."""

    sigma: float
    rows: float  # the sum of the rows' memberships
    at_floor: bool

    @property
    def variance(self) -> np.ndarray:
        """The maximum-likelihood variance, for a row of weight one."""
        return np.array([self.sigma**2])


@dataclass(frozen=True, kw_only=True)
class MixtureFit(Fit):
    """A fit whose criterion is minus the log-likelihood."""

    components: tuple[Component, ...]
    posterior: np.ndarray  # (n, K)
    proportions: np.ndarray  # (K,) the units' mean prior
    logits: np.ndarray  # (c, K) on the user's concomitant columns, zero for the first
    theta: np.ndarray  # (1, K, ...) as the engine has them
    criteria: Criteria
    n_params: int
    score: float  # the BIC, corrected for components with few rows
    held: bool
    converged: bool

    def prior(self, concomitant: np.ndarray) -> np.ndarray:
        """Return the memberships (m, K) that the concomitant variables imply."""
        return softmax((concomitant @ self.logits).T)[0].T


@dataclass(frozen=True)
class MixtureMethod(Method):
    """Maximum likelihood for a Gaussian mixture of least-squares regressions."""

    equal_variance: bool = False

    def mixture(self, sample: Sample) -> Mixture:
        """Return the sample's likelihood, in double precision."""
        problem = self.problem(sample)
        space = problem.space
        if space.z.dtype != float:
            z = np.ones(space.z.shape)
            for run in chunks(*sample.x.shape):
                centred = sample.x[run] - space.x_origin
                z[run, 1:-1] = space.scaling.columns(centred) @ space.rotation
            z[:, -1:] = (sample.y - space.y_origin) / space.y_unit
            space = replace(space, z=z)
            objective = self._objective(sample, space)
            tuning, least = problem.tuning, problem.min_size
            problem = Problem(space, sample.w, sample.groups, objective, tuning, least)
        given = sample.concomitant
        gate = MembershipLogit.of(None if given is None else unit_gate(problem, given))
        small = 0.0
        if not self.min_size:
            half_share = sample.n_counted / (2 * self.n_clusters)
            small = float(np.clip(half_share, *_SMALL * problem.min_size))
        floor = _least_variance(space.z[sample.w > 0, -1], self.n_clusters > 1)
        floor *= space.scaling.mean_weight
        return Mixture(problem, gate, self.equal_variance, floor, small)

    def fit(
        self,
        sample: Sample,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None = None,
    ) -> MixtureFit:
        """Search for the highest likelihood, and fit each component exactly."""
        with one_blas_thread():
            mixture = self.mixture(sample)
            self.check_room(mixture.problem)
            if self.n_clusters == 1:
                return self._given(sample, mixture, np.zeros(len(sample), np.intp))
            fit = self._searched(sample, mixture, effort, rng, start)
            homes = self._homes(sample, fit, effort)
            if homes is None:
                return fit
            settle = replace(effort, n_starts=1, refine=0)
            settled = self._searched(sample, mixture, settle, rng, homes)
        assert fit.search is not None
        fit.search.trace[-1] = settled.criterion
        return replace(settled, search=fit.search)

    def _searched(
        self,
        sample: Sample,
        mixture: Mixture,
        effort: Effort,
        rng: np.random.Generator,
        start: np.ndarray | None,
    ) -> MixtureFit:
        run, report = search_mixture(mixture, effort, rng, start)
        logs = mixture.log_joint_at(run.theta)
        fit = self._exact(sample, mixture, run.theta, mixture.expect(logs).shares)
        report.trace[-1] = fit.criterion
        held, converged = fit.held or bool(run.held[0]), bool(run.converged[0])
        return replace(fit, search=report, held=held, converged=converged)

    def fit_partition(self, sample: Sample, labels: np.ndarray) -> MixtureFit:
        """Maximise the joint likelihood of the responses and the known labels."""
        with one_blas_thread():
            return self._given(sample, self.mixture(sample), labels)

    def _given(
        self, sample: Sample, mixture: Mixture, labels: np.ndarray
    ) -> MixtureFit:
        mixture = replace(mixture, small=0)
        known = mixture.problem.unit_labels(labels)[None]
        shares = mixture.problem.indicators(known).astype(float)
        theta = mixture.from_labels(known)
        gate, counted = mixture.split(theta)[2], mixture.problem.unit_sizes > 0
        if mixture.gate.width > 1 and self.n_clusters > 1:
            for _ in range(_GATE_STEPS):
                gate[:] = mixture.gate.improve(gate, shares * counted)
        return self._exact(sample, mixture, theta, shares, known)

    def _exact(
        self,
        sample: Sample,
        mixture: Mixture,
        theta: np.ndarray,
        shares: np.ndarray,
        known: np.ndarray | None = None,
    ) -> MixtureFit:
        """Take a last step of EM in the user's units, by orthogonal factorisation."""
        problem, space, count = mixture.problem, mixture.problem.space, self.n_clusters
        counted, intercept = problem.unit_sizes > 0, self.geometry.intercept
        planes = []
        for share in problem.per_row(shares[0]):
            part = replace(sample, weights=sample.w * share * (share > _NEGLIGIBLE))
            if not part.w.all():
                part = part.take(np.flatnonzero(part.w))
            planes.append(fit_cluster(part, self.local, 0.0, space.scaling, intercept))
        rows = shares[0] @ problem.unit_sizes
        ssr = np.concatenate([plane.ssr for plane in planes]) / space.y_unit**2
        variances = mixture.variances(ssr[None], rows[None])[0][0]
        theta = theta.copy()
        _, log_variance, gate = mixture.split(theta)
        log_variance[0, :, 0] = np.log(variances)
        gate[:] = mixture.gate.improve(gate, shares * counted)
        errors = np.stack([(p.predict(sample.x) - sample.y)[:, 0] for p in planes])
        logs = mixture.log_joint(theta, errors[None] / space.y_unit)
        if known is None:
            found = mixture.expect(logs)
        else:
            joint = np.sum(logs * shares * counted, axis=(1, 2))
            found = Expectation(shares, known, joint, np.zeros(1))
        if np.isinf(found.cost[0]):
            raise packing_error(problem)

        labels, posterior = problem.per_row(found.labels[0]), found.shares[0]
        sizes = problem.sizes(found.labels)[0]
        ties = self._first_rows(labels) if known is None else np.arange(count)
        order = np.lexsort((ties, -sizes))
        components = []
        for k in order:
            plane = replace(
                planes[k],
                ssr=np.array([(sample.w * (labels == k)) @ errors[k] ** 2]),
                df_resid=int(sizes[k]) - intercept - planes[k].df_model,
            )
            component = Component(
                **vars(plane),
                sigma=float(np.sqrt(variances[k]) * space.y_unit),
                rows=float(rows[k]),
                at_floor=bool(variances[k] <= mixture.floor),
            )
            components.append(component)
        n_params = count * (space.rank + intercept) + (count - 1) * mixture.gate.width
        n_params += 1 if self.equal_variance else count
        llf = float(found.llf[0]) + mixture.offset
        bic = -2 * llf + n_params * float(np.log(sample.n_counted))
        # Hurvich and Tsai's correction, for each set of rows that shares a variance.
        used, among = space.rank + intercept + 1, rows
        if self.equal_variance:
            used, among = count * (used - 1) + 1, rows.sum()
        chance = np.sum(2 * used * (used + 1) / np.maximum(among - used - 1, 1))
        doubt = -2 * float(xlogy(counted, posterior.max(axis=0)).sum())
        prior = np.exp(mixture.gate.log_prior(gate)[0])
        prior = np.broadcast_to(prior, posterior.shape)
        return MixtureFit(
            labels=np.argsort(order)[labels],
            clusters=tuple(components if known is None else (planes[k] for k in order)),
            scaling=space.scaling,
            criterion=-llf,
            min_size=problem.min_size,
            components=tuple(components),
            posterior=problem.per_row(posterior[order]).T,
            proportions=np.average(prior, axis=1, weights=counted)[order],
            logits=mixture.gate.basis @ (gate[0, order] - gate[0, order[0]]).T,
            theta=theta[:, order],
            criteria=Criteria(llf, 2 * (n_params - llf), bic, bic + doubt),
            n_params=int(n_params),
            score=bic + float(chance),
            held=bool(found.cost[0] > 0),
            converged=True,
        )


def _least_variance(y: np.ndarray, several: bool) -> float:
    """Return the variance below which a component would be fitting rounding."""
    values = np.unique(y)
    spread = np.median(np.abs(values - np.median(values))) or 1.0
    if not several:
        return float(1e-15 * spread) ** 2
    if 1 < len(values) <= len(y) / 4:  # rows that share a rounded value lie on a plane
        return float(max(np.median(np.diff(values)) ** 2 / 12, (1e-6 * spread) ** 2))
    return float(1e-6 * spread) ** 2
