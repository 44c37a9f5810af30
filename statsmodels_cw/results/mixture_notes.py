"""What a mixture's summary says about estimates on the edge of their range."""

import numpy as np

from ..engine.mixture.fit import MixtureFit
from ..engine.sample import Sample

_ALL_BUT, _NO_CHANCE = 0.98, 1e-7


def mixture_notes(fit: MixtureFit, sample: Sample) -> list[str]:
    """Return a sentence for each way in which the maximum is not an ordinary one."""
    notes, family = _on_zeros(fit, sample), fit.family
    if fit.held:
        notes.append(
            "A component would collapse onto a few rows. It is held at "
            f"{fit.min_size} rows or more, and its spread is kept from vanishing."
        )
    for k, part in enumerate(fit.components):
        if part.at_floor:
            notes.append(
                f"Cluster {k} fits its rows exactly, as on tied responses. Its "
                f"{family.scale_name} is only a lower bound, which then sets the "
                "likelihood and BIC."
            )
        if part.separated:
            notes.append(_on_separation(fit, k))
        shape = family.shape
        if shape and shape.lowest < shape.highest and part.estimable.any():
            for end, limit in (("lower", shape.lowest), ("upper", shape.highest)):
                if np.isclose(part.shape, limit, rtol=0.01, atol=0):
                    notes.append(
                        f"In cluster {k}, {shape.name} is at its {end} limit, "
                        f"{limit:g}. The standard errors take it as known."
                    )
    if fit.has_membership_model and fit.membership_model(sample).min() < _NO_CHANCE:
        notes.append(
            "The concomitant variables all but rule out a cluster for some rows "
            "(separation). A coefficient of the membership logit that does so is only "
            "known to be large, and its z test means nothing."
        )
    if not fit.converged:
        notes.append("The search stopped with the likelihood still rising slowly.")
    return notes


def _on_separation(fit: MixtureFit, k: int) -> str:
    part = fit.components[k]
    if part.estimable.any():
        return (
            f"Cluster {k} predicts some rows perfectly (separation), so some of its "
            "coefficients have no finite estimate. Those shown without a standard "
            "error are merely large."
        )
    return (
        f"Cluster {k} predicts all its rows perfectly, so its coefficients have no "
        "finite estimate."
    )


def _on_zeros(fit: MixtureFit, sample: Sample) -> list[str]:
    """Point to zero inflation, if a component stands in for it."""
    if fit.family.inflated or not fit.family.mass_at_zero:
        return []
    zeros = (sample.y[:, 0] == 0) @ fit.posterior / fit.posterior.sum(axis=0)
    if not zeros.min() < _ALL_BUT < zeros.max():
        return []
    return [
        f"Cluster {zeros.argmax()} holds almost nothing but zeros. zero_inflated=True, "
        "with one cluster fewer, says the same with fewer parameters."
    ]
