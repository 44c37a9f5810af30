"""Cross-validate every number of components from one fit for each fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engine.dependence import Split
from ..engine.exact import LocalFit
from ..engine.sample import Sample
from .folds import OutOfFold


def fewer_components(
    held_out: OutOfFold, sample: Sample, splits: Sequence[Split]
) -> list[OutOfFold]:
    """Return one regression's cross-validation with 0, 1, 2, ... components.

    Components are nested and their scores uncorrelated, so each adds its own term to
    the prediction. The list ends with the most components that every fold holds.
    """
    fits = [predictor.fit.clusters[0] for predictor in held_out.predictors]
    # A fold in which no predictor varies predicts its mean throughout.
    most = min((fit.root.shape[1] for fit in fits if fit.root.size), default=1)
    paths = [
        _path(fit, sample.take(train), sample.x[test], most)
        for fit, (train, test) in zip(fits, splits, strict=True)
    ]
    y, forecast = sample.y[held_out.rows], held_out.forecast
    return [
        replace(held_out, forecast=forecast._replace(mean=mean), errors=y - mean)
        for mean in np.concatenate(paths, axis=1)
    ]


def _path(fit: LocalFit, train: Sample, x: np.ndarray, most: int) -> np.ndarray:
    """Return the predictions (1 + most, m, q) of new rows, from no component on."""
    slopes = fit.unit_scores(train.x).T * train.w @ (train.y - fit.y_mean)
    terms = fit.unit_scores(x).T[:, :, None] * slopes[:, None, :]
    path = fit.y_mean + np.insert(terms, 0, 0, axis=0).cumsum(axis=0)
    return path[np.minimum(np.arange(most + 1), len(terms))]
