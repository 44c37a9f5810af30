"""Pick the assignment rule that predicts held-out rows best."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ..engine.dependence import renumber
from ..engine.fit import Fit
from ..engine.sample import Sample
from .discriminant import Linear, Quadratic
from .neighbours import Neighbours

_NEIGHBOUR_COUNTS = [1, 3, 7, 15, 31]
_ROWS = 3_000
_LABEL_WEIGHT = 0.25  # of misjudged membership, beside the error in the response
_APART = 0.97  # a rule that places this share of rows errs only where planes cross
# Standard errors by which a rule must beat fixed shares. Each pair of rows counts
# twice, once in each role, so this is 2.5 true ones.
_CLEAR_SCORE = 3.5


class Selection(NamedTuple):
    """The rule, and how far to follow it."""

    name: str
    n_neighbours: int
    shares: np.ndarray  # the probabilities that do best if every row gets the same
    trust: float  # the rule's part in the probabilities; the rest goes to `shares`


def select_rule(
    sample: Sample,
    features: np.ndarray,
    labels: np.ndarray,
    fit: Fit,
    shuffled: np.ndarray,
    all_rules: bool,
) -> Selection:
    """Compare all the rules, or only the numbers of neighbours, on shuffled rows."""
    count = len(fit.clusters)
    rows = shuffled[:_ROWS]
    dependence = sample.dependence
    # Folds take each cluster's rows in turn, so that none lacks a cluster.
    order = shuffled[np.lexsort((labels[shuffled], np.arange(len(shuffled)) >= _ROWS))]
    folds = dependence.folds(2 if len(rows) > 400 else 4, order)[rows]
    units = renumber(dependence.blocks[rows])
    if not np.ptp(folds):  # one block cannot be held out
        units = np.arange(len(rows))
        folds = units % 2
    sample, features, labels = sample.take(rows), features[rows], labels[rows]
    ks = [k for k in _NEIGHBOUR_COUNTS if k == 1 or k <= len(rows) / (2 * count)]
    candidates = [("lda", 0), ("qda", 0)] * all_rules + [("knn", k) for k in ks]
    found = np.empty((len(candidates), len(rows), count))
    for fold in np.unique(folds):
        test = folds == fold
        train = (features[~test], labels[~test], sample.w[~test])
        pooled = Linear.fit(*train, count)
        if all_rules:
            found[0, test] = pooled(features[test])
            found[1, test] = Quadratic.fit(pooled, *train)(features[test])
        neighbours = Neighbours.fit(pooled, *train, 0)
        found[-len(ks) :, test] = neighbours.for_each(features[test], ks)

    misses = _misses(sample, labels, fit)
    shares = _best_shares(misses)
    errors = shares @ misses
    gains = errors - (found.swapaxes(0, 1) @ misses).swapaxes(0, 1)
    trust = _trust(gains, errors, units) if all_rules else np.ones(len(candidates))
    losses = np.sum((errors - trust[:, None, None] * gains) ** 2, axis=2)
    apart = np.mean(found.argmax(axis=2) == labels, axis=1) >= _APART
    best = _simplest_good(losses, apart & (trust == 1) & all_rules, units)
    return Selection(*candidates[best], shares, float(trust[best]))


def _simplest_good(losses: np.ndarray, trusted: np.ndarray, units: np.ndarray) -> int:
    """Return the first candidate whose losses (candidates, n) are close to the least.

    Close is two rows' loss. A `trusted` rule yields only to a clear gain, since a
    few lucky rows can put nearest neighbours ahead.
    """
    totals = losses.sum(axis=1)
    gaps = losses - losses[totals.argmin()]
    centred = gaps - gaps.mean(axis=1, keepdims=True)
    errors = np.linalg.norm([np.bincount(units, gap) for gap in centred], axis=1)
    slack = np.maximum(2 * totals.min() / len(units), 2 * errors * trusted)
    return int(np.argmax(gaps.sum(axis=1) <= slack))


def _misses(sample: Sample, labels: np.ndarray, fit: Fit) -> np.ndarray:
    """Return (n, K, q + K): a row's errors in response and label, if sent to each."""
    choices = np.eye(len(fit.clusters))
    root = np.sqrt(sample.w / sample.w.mean())[:, None, None]
    on_y = (sample.y[:, None] - fit.means(sample)) * fit.scaling.y_factor * root
    on_label = (choices[labels, None] - choices) * root
    y_loss = np.sum((_best_shares(on_y) @ on_y) ** 2)
    label_loss = np.sum((choices[labels].mean(axis=0) @ on_label) ** 2)
    balance = np.sqrt(label_loss / (_LABEL_WEIGHT * y_loss)) if y_loss else 1.0
    return np.concatenate([on_y * balance, on_label], axis=2)


def _best_shares(misses: np.ndarray) -> np.ndarray:
    """Return the fixed probabilities with the least squared misses.

    Cluster sizes do worse: where planes cross, many rows are labelled by chance.
    """
    columns = misses.swapaxes(1, 2).reshape(-1, misses.shape[1])
    factor = np.linalg.qr(columns / (np.linalg.norm(columns) or 1.0), "r")
    system = np.vstack([factor, np.ones(misses.shape[1])])
    shares = nnls(system, np.eye(len(system))[-1], maxiter=1_000)[0]
    return shares / shares.sum()


def _trust(gains: np.ndarray, errors: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Regress the errors of fixed shares on each rule's corrections to them."""
    size = np.maximum(np.sum(gains**2, axis=(1, 2)), 1e-300)
    slope = np.einsum("enj,nj->e", gains, errors) / size
    scores = np.sum(gains * (errors - slope[:, None, None] * gains), axis=2)
    by_unit = np.stack([np.bincount(units, score) for score in scores])
    margin = _CLEAR_SCORE * np.sqrt(np.sum(by_unit**2, axis=1)) / size
    return np.where(slope <= margin, 0.0, np.where(slope > 0.9, 1.0, slope))
