"""What is learnt about a mixture on first use."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from ..engine.mixture.em import Mixture, climb
from ..engine.mixture.method import MixtureFit, MixtureMethod
from ..engine.mixture.search import HEAT_CYCLES, ROUGH
from ..engine.partition.search import Effort
from ..engine.partition.starts import mixed_starts
from ..engine.scaling import reciprocal
from ..runtime.memory import chunks
from ..runtime.progress import Progress
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread, run_tasks
from .bootstrap import (
    MAX_ROWS,
    N_REPLICATES,
    STABILITY_REPLICATES,
    Replicates,
    label_stability,
    match_clusters,
)
from .covariance import Covariance
from .information import Roots, observed_roots

_STARTS = 4  # for each replicate: the fit, and fresh ones
# A rival fit is this near in log-likelihood, and this many standard errors away.
_NEAR, _MOVED = 6.0, 0.75
_SHARED_LEVEL = 0.01  # of the test that a group's errors go together


def _labels(mixture: Mixture, theta: np.ndarray) -> np.ndarray:
    return mixture.expect(mixture.log_joint_at(theta)).labels


def _replicate(
    mixture: Mixture, theta: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the parameters of `count` replicates, matched to the fit's.

    Units get exponential weights, not counts: a component would collapse onto the
    copies of a few rows.
    """
    problem, each = mixture.problem, np.arange(count)
    weights = rng.exponential(size=(count, problem.n_units))
    fresh = mixture.from_labels(mixed_starts(problem, count * (_STARTS - 1), rng))
    starts = np.concatenate([theta.repeat(count, axis=0), fresh])
    counts = np.tile(weights, (_STARTS, 1))
    runs = climb(mixture, starts, HEAT_CYCLES, ROUGH, counts=counts)
    best = mixture.merit(runs).reshape(_STARTS, count).argmax(axis=0) * count + each
    leaders = runs.theta[best]
    found = climb(mixture, leaders, 2 * HEAT_CYCLES, ROUGH, counts=weights).theta
    own = _labels(mixture, theta)[0]
    return found[each[:, None], match_clusters(problem, _labels(mixture, found), own)]


@dataclass
class MixtureCovariance(Covariance):
    """Inference from the observed information, or by resampling where that fails."""

    method: MixtureMethod
    fit: MixtureFit

    @cached_property
    def supported(self) -> bool:
        """Whether BIC prefers the fit to one regression, and to a component fewer."""
        count = self.method.n_clusters
        if not self.searched:
            return True
        effort = Effort(n_jobs=self.n_jobs, disp=self.disp)
        simpler = (
            self.method.with_clusters(fewer).fit(
                self.sample, effort, Stream.SEARCH.rng(self.seed)
            )
            for fewer in sorted({1, count - 1})
        )
        return all(self.fit.score < fit.score for fit in simpler)

    @cached_property
    def _roots(self) -> Roots | None:
        with one_blas_thread():
            mixture = self.method.mixture(self.sample)
            intercept = self.method.geometry.intercept
            return observed_roots(mixture, self.sample, self.fit, intercept)

    def _has_rival(self, roots: Roots) -> bool:
        """Return whether one common variance fits almost as well, with other planes.

        Then a component has likely narrowed by chance, and so has its peak.
        """
        if self.method.equal_variance or not self.searched:
            return False
        rival = replace(self.method, equal_variance=True).fit(
            self.sample,
            Effort(n_starts=1, disp=self.disp),
            Stream.SEARCH.rng(self.seed),
            self.fit.labels,
        )
        if rival.criterion - self.fit.criterion > _NEAR * (len(rival.clusters) - 1):
            return False
        for own, root in zip(self.fit.clusters, roots.equations, strict=True):
            gaps = [(own.coefficients - c.coefficients)[:, 0] for c in rival.clusters]
            errors = np.linalg.norm(root, axis=1)
            if np.any(np.abs(gaps) * reciprocal(errors) > _MOVED, axis=1).all():
                return True
        return False

    def _groups_share_errors(self) -> bool:
        """Return whether groups have levels or slopes of their own in a component."""
        sample, labels = self.sample, self.fit.labels
        if sample.groups is None:
            return False
        parts, units, root = self.fit.components, sample.units, np.sqrt(sample.w)
        sigma = np.array([part.sigma for part in parts])[labels]
        errors = (sample.y - self.fit.fitted(sample.x))[:, 0] * root / sigma
        centred = sample.x - np.stack([part.x_mean for part in parts])[labels]
        pvalues = []
        for column in (root, *(centred.T * root)):
            squares = np.bincount(units, column**2)
            statistic = np.bincount(units, column * errors) ** 2 @ reciprocal(squares)
            pvalues.append(chdtrc(np.count_nonzero(squares), statistic))
        return bool(np.nanmin(pvalues) * len(pvalues) < _SHARED_LEVEL)

    @cached_property
    def _doubt(self) -> str:
        """Why the observed information would mislead, if it would."""
        if not self.supported:
            return "BIC prefers fewer components"
        if self.fit.held:
            return "the fit lies on a bound"
        if self._groups_share_errors():
            return "the rows of a group share their errors"
        if self._roots is None:
            return "the likelihood is flat in some direction"
        if self._has_rival(self._roots):
            return "equal variances fit almost as well, with other coefficients"
        return ""

    @property
    def information(self) -> Roots | None:
        """The inverse of the observed information, where it can be trusted."""
        return None if self._doubt else self._roots

    @property
    def _informed(self) -> Roots | None:
        return self.information if self.searched else None

    @property
    def cov_type(self) -> str:
        """The kind of standard errors, in a word."""
        return "information" if self._informed else super().cov_type

    @property
    def inference_note(self) -> str:
        """Where the standard errors come from, and why."""
        if not self.searched:
            return super().inference_note
        text = "Standard errors come from the observed information."
        if self._doubt:
            text = (
                f"{super().inference_note} The observed information would mislead "
                f"here: {self._doubt}."
            )
        if self.fit.held:
            text += (
                " A component would collapse onto a few rows: it is held at "
                f"{self.fit.min_size} rows or more, with a variance that cannot vanish."
            )
        if any(component.at_floor for component in self.fit.components):
            text += (
                " A component fits its rows exactly, as on tied responses. Its sigma "
                "is only a lower bound, which then sets the likelihood and BIC."
            )
        if not self.fit.converged:
            text += " EM stopped with the likelihood still creeping up."
        return text

    def inference_df(self, k: int) -> float:
        """Return the degrees of freedom of a component's t and F tests."""
        if not self._informed:
            return super().inference_df(k)
        component = self.fit.components[k]
        used = component.df_model + self.method.geometry.intercept
        # The likelihood's variance is short by a share used / rows. To first order,
        # this many degrees of freedom widen a 95% interval by just that much.
        return max(1.0, (component.rows - used) / (1 + used / 2.42))

    def covariance_root(self, k: int, response: int) -> np.ndarray:
        """Return F with F F' the covariance of a component's intercept and slopes."""
        if roots := self._informed:
            return roots.equations[k]
        return super().covariance_root(k, response)

    def covariance_between(self, a: int, b: int, response: int) -> np.ndarray:
        """Return, term by term, the covariance of two components' coefficients."""
        if roots := self._informed:
            return np.sum(roots.equations[a] * roots.equations[b], axis=1)
        return super().covariance_between(a, b, response)

    @property
    def logit_errors(self) -> np.ndarray:
        """The standard errors of `fit.logits`; NaN without the information."""
        if self.information is None:
            return np.full(self.fit.logits.shape, np.nan)
        return np.linalg.norm(self.information.logits, axis=2).T

    @cached_property
    def replicates(self) -> Replicates:
        """The bootstrap, with EM run again from several starts."""
        with one_blas_thread():
            return self._bootstrap(Stream.BOOTSTRAP.rng(self.seed))

    def _bootstrap(self, rng: np.random.Generator) -> Replicates:
        whole, theta = self.method.mixture(self.sample), self.fit.theta
        space = whole.problem.space
        part, _ = whole.draw(max(MAX_ROWS, 40 * theta.size), rng)
        runs = chunks(N_REPLICATES, _STARTS * part.problem.member_size)
        tasks = [
            (part, theta, run.stop - run.start, seed)
            for run, seed in zip(runs, rng.spawn(len(runs)), strict=True)
        ]
        progress = Progress("Resampling", N_REPLICATES, self.disp)
        found = np.concatenate(run_tasks(_replicate, tasks, self.n_jobs, progress))
        shown = found
        if part is not whole:
            # Where the information fails, errors need not shrink as rows are added.
            # So only the labels' stability is scaled to the full size.
            share = part.problem.n_units / whole.problem.n_units
            moves = (found - found.mean(axis=0)) * np.sqrt(share)
            shown = theta + moves[:STABILITY_REPLICATES]
        runs = chunks(len(shown), whole.problem.member_size)
        labels = np.concatenate([_labels(whole, shown[run]) for run in runs])
        coef = whole.split(np.concatenate([theta, found]))[0][..., None]
        equations = space.equations(coef[:, :, 0], coef[:, :, 1:])
        own = whole.problem.unit_labels(self.fit.labels)
        stability = label_stability(whole.problem, own, labels)
        return Replicates(equations[1:] - equations[0], *stability)
