"""The one procedure behind "auto", `select`, the homogeneity test and the verdict.

Clusters must beat the best explanation of the rows as one population.
"""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from ..engine.method import Method
from ..engine.mixture.method import MixtureMethod
from ..engine.sample import Sample
from ..engine.scaling import Geometry
from ..local import OLS
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .explanation import Evidence, Explanation, compare
from .families import explain_family
from .groups import explain_groups
from .ladder import mixture_ladder
from .reduction import (
    continuous,
    distinct_rows,
    fits_exactly,
    single_responses,
    two_valued,
    with_few_predictors,
    without_gating_predictors,
    without_many_dummies,
)
from .rows import explain_rows

N_DRAWS = 199
MAX_ROWS = 5_000


def assess(
    method: Method, sample: Sample, seed: int, n_draws: int = N_DRAWS
) -> Evidence:
    """Return the evidence; the method's own number of clusters plays no part."""
    with one_blas_thread():
        return weigh_evidence(method, sample, Stream.PERMUTATION.rng(seed), n_draws)


def expects_continuous(method: Method) -> bool:
    """Return whether the method is least squares, which knows nothing of counts."""
    return not isinstance(method, MixtureMethod) or method.family.least_squares


def check_response(method: Method, sample: Sample) -> None:
    """Refuse to search for clusters that could only be the two values of a response."""
    searched = method.n_clusters > 1 and sample.groups is None
    if searched and expects_continuous(method) and two_valued(sample.counted().y):
        raise ValueError(
            f"The response has only two values, so n_clusters={method.n_clusters} "
            "would just sort the rows by them. Use RegressionMixture with "
            "family='binomial', or n_clusters=1."
        )


@singledispatch
def weigh_evidence(
    method: Method, sample: Sample, rng: np.random.Generator, n_draws: int
) -> Evidence:
    """Compare a line, a curve and mixtures of up to eight regressions."""
    part = distinct_rows(sample, MAX_ROWS, rng, with_rare=expects_continuous(method))
    part, p = without_gating_predictors(part), sample.x.shape[1]
    # Concomitant variables join the predictors, lest their omission make clusters.
    part = replace(part, x=part.covariates)
    shared = (*method.shared, *range(1 + p, 1 + part.x.shape[1]))
    mixture = MixtureMethod(OLS(), Geometry(), shared=shared)
    if isinstance(method, MixtureMethod) and not expects_continuous(method):
        mixture, rows = _reduced(replace(mixture, family=method.family), part)
        by_response = [explain_family(mixture, rows, rng)]
    else:
        by_response = _explain_responses(mixture, mixture.linearised(part), rng)
    found = [compare(each, len(part), n_draws, rng) for each in by_response]
    return max(found, key=lambda evidence: evidence.statistic)


def _reduced(mixture: MixtureMethod, sample: Sample) -> tuple[MixtureMethod, Sample]:
    """Return the rows on few predictors; only the user's own columns can be shared."""
    rows = with_few_predictors(sample)
    if rows.x.shape[1] < sample.x.shape[1]:
        mixture = replace(mixture, shared=())
    return mixture, rows


def _explain_responses(
    normal: MixtureMethod, sample: Sample, rng: np.random.Generator
) -> list[list[Explanation]]:
    """Return the explanations of each response, or of their leading combinations."""
    only_line = [[Explanation("single", 1, np.zeros(1), 0.0)]]
    if two_valued(sample.y) and sample.groups is None:
        return only_line
    normal, sample = _reduced(normal, sample)
    if fits_exactly(sample):
        return only_line
    sample = continuous(sample, rng)
    responses = single_responses(
        sample if normal.shared else without_many_dummies(sample)
    )
    if sample.groups is not None:
        return [explain_groups(rows, normal.shared, rng) for rows in responses]
    return [
        explain_rows(rows, normal.shared, mixture_ladder(normal, rows, rng)[1:])
        for rows in responses
    ]
