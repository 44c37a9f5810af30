"""What earlier rows say about a row, where rows are ordered in time."""

import numpy as np

from ..engine.dependence import renumber


def past_errors(errors: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Return for each row the mean errors of the two periods before it.

    A period with several rows adds the mean error of the rows before, which stands
    for a shock that they share.
    """
    periods = renumber(time)
    sizes = np.bincount(periods)
    means = np.r_[0, 0, np.bincount(periods, errors) / sizes]
    columns = [means[periods + 1], means[periods]]
    if sizes.max() > 1:
        order = np.argsort(periods, kind="stable")
        firsts = (sizes.cumsum() - sizes)[periods[order]]
        totals, places = np.r_[0, errors[order].cumsum()], np.arange(len(order))
        earlier = (totals[places] - totals[firsts]) / (places - firsts + 1)
        columns.append(earlier[np.argsort(order)])
    return np.column_stack(columns)


def switching_prior(posterior: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Return the memberships (K, n) that a Markov chain gives from the row before."""
    order = np.argsort(time, kind="stable")
    ordered = posterior[:, order]
    moves = ordered[:, 1:] @ ordered[:, :-1].T + 1e-3
    following = moves / moves.sum(axis=0) @ ordered[:, :-1]
    return np.c_[posterior.mean(axis=1), following][:, np.argsort(order)]
