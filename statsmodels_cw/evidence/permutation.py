"""Test whether more clusters lower the criterion by more than chance would."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..engine.method import Fit, Method, TooFewRowsError
from ..engine.partition.search import descend
from ..engine.partition.starts import MIX, mixed_starts
from ..engine.problem import Problem, Tuning, Variants
from ..engine.sample import Sample
from ..engine.tuning import FEW_ROWS
from ..local import OLS, PLS
from ..runtime.memory import chunks
from ..runtime.progress import Progress
from ..runtime.workers import run_tasks
from .null_model import Rebuilder, unrounded

N_PERMUTATIONS = 199
EVIDENCE_LEVEL = 0.05
MAX_ROWS = 1_500  # the test has power to spare on this many
_WILD = 10  # times the median residual: about seven standard deviations
_STARTS, _STEPS = len(MIX), 8


@dataclass(frozen=True)
class Drops:
    """The share of the criterion that the further clusters remove."""

    observed: float
    rebuilt: np.ndarray  # on each data set rebuilt without them
    n_clusters: int
    n_rows: int
    many_peaks: bool  # in the simpler fit's residuals

    @property
    def pvalue(self) -> float:
        """The permutation p-value."""
        as_large = np.sum(self.rebuilt >= self.observed - 1e-9)
        return float((1 + as_large) / (1 + len(self.rebuilt)))


def _drops(
    problem: Problem, labels: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the drop for each response in `y`, searching all with equal effort."""
    count, fewer = len(y), int(labels.max()) + 1
    small = problem.with_tuning(Tuning(problem.tuning.values[:fewer]))
    each = Variants(y=y, of_member=np.arange(count))
    before = descend(small, np.tile(labels, (count, 1)), each, _STEPS).criterion
    several = Variants(y=y, of_member=np.arange(count).repeat(_STARTS))
    starts = mixed_starts(problem, count * _STARTS, rng, several)
    if fewer > 1:  # in place of the random starts, share one cluster with the new ones
        for start in starts[1::_STARTS]:
            kept = (labels != rng.integers(fewer)) | (rng.random(len(labels)) < 0.5)
            new = fewer + start % (problem.n_clusters - fewer)
            start[:] = np.where(kept, labels, new)
    after = descend(problem, starts, several, _STEPS).criterion
    after = after.reshape(count, _STARTS).min(axis=1)
    # An exact fit leaves only rounding to remove.
    usable = np.isfinite(before + after) & (before > 1e-9 * problem.weights.sum())
    return 1 - np.divide(after, before, out=np.ones(count), where=usable)


def criterion_drops(
    method: Method,
    sample: Sample,
    simpler: Fit,
    n_permutations: int,
    rng: np.random.Generator,
    n_jobs: int | None = 1,
    disp: bool | None = False,
) -> Drops:
    """Compare `method` with a simpler fit, on the data and on data rebuilt from it.

    Every row of `sample` must have some weight.
    """
    plain = method.plain().with_clusters(method.n_clusters)
    problem = plain.problem(sample)
    plain.check_room(problem)
    rebuilder = Rebuilder(sample, simpler)
    y = np.empty((1 + n_permutations, *sample.y.shape), problem.space.z.dtype)
    y[0] = problem.space.responses(sample.y)
    for rebuilt in y[1:]:
        rebuilt[:] = problem.space.responses(rebuilder.draw(rng))

    labels = problem.unit_labels(simpler.labels)
    runs = chunks(len(y), _STARTS * problem.member_size, 2**20)
    seeds = rng.spawn(len(runs))
    tasks = [(problem, labels, y[run], s) for run, s in zip(runs, seeds, strict=True)]
    progress = Progress("Permuting", len(y), disp)
    drops = np.concatenate(run_tasks(_drops, tasks, n_jobs, progress))
    observed, many_peaks = float(drops[0]), rebuilder.many_peaks
    return Drops(observed, drops[1:], method.n_clusters, len(sample), many_peaks)


def one_regression(method: Method, sample: Sample) -> tuple[Sample, Fit]:
    """Return the rows to test and their best single fit.

    Wild rows too few to make a cluster are left out: they would drown the rest.
    """
    single = method.plain().with_clusters(1)
    if method.local.tuning_name:  # shrinkage would leave signal in the noise
        ample = len(sample) >= FEW_ROWS * (sample.x.shape[1] + 1)
        local, tuning = (OLS(), (0.0,)) if ample else (PLS(), None)
        single = replace(single, local=local, tuning=tuning)
    fit = single.fit_partition(sample, np.zeros(len(sample), np.intp))
    errors = (sample.y - fit.fitted(sample.x)) * fit.scaling.y_factor
    sizes = np.linalg.norm(errors, axis=1) * np.sqrt(sample.w)
    wild = sizes > _WILD * np.median(sizes)
    if not 0 < wild.sum() < min(sample.x.shape[1] + 3, len(sample) / 20):
        return sample, fit
    rest = sample.take(np.flatnonzero(~wild))
    return rest, single.fit_partition(rest, np.zeros(len(rest), np.intp))


def against_one_regression(
    method: Method,
    sample: Sample,
    n_permutations: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    disp: bool | None,
) -> Drops:
    """Test one regression against the method's clusters, or against a few."""
    part = sample.draw(max(MAX_ROWS, 20 * min(sample.x.shape[1], 500)), rng)
    method = method.for_share(len(part) / sample.n_counted)
    part, simpler = one_regression(method, unrounded(part, rng))

    def against(count: int) -> Drops:
        larger = method.with_clusters(count)
        return criterion_drops(larger, part, simpler, n_permutations, rng, n_jobs, disp)

    drops = against(max(2, method.n_clusters))
    # Two planes fit three parallel ones no better than they do noise.
    if drops.many_peaks and drops.pvalue > EVIDENCE_LEVEL and method.n_clusters == 1:
        with suppress(TooFewRowsError):
            more = (against(count) for count in (3, 4, 5))
            return next((d for d in more if d.pvalue <= EVIDENCE_LEVEL), drops)
    return drops
