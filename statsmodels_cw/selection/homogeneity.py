"""The test for more than one regression."""

from dataclasses import dataclass

import numpy as np

from ..evidence.permutation import N_PERMUTATIONS, against_one_regression
from ..models import ClusterwiseModel
from ..models.arguments import whole_number
from ..report.tables import Displayed, Report, Table, fixed
from ..runtime.seeds import Stream
from ..runtime.workers import one_blas_thread
from .validation import check_model


@dataclass(frozen=True, repr=False)
class HomogeneityTest(Displayed):
    """The test of one regression against several.

    Attributes
    ----------
    statistic : float
        The share of one regression's squared residuals that the clusters remove.
    pvalue : float
        How often data rebuilt from one regression does as well.
    null_statistics : ndarray
        The statistic on each rebuilt data set.
    n_clusters : int
        The alternative.
    nobs : int
        The rows used: on large data a random part, and without a few wild ones.
    """

    statistic: float
    pvalue: float
    null_statistics: np.ndarray
    n_clusters: int
    nobs: int

    def summary(self) -> Report:
        """Return the test as a table."""
        left = [
            ("Drop in squared residuals", fixed(self.statistic)),
            ("  by chance alone", fixed(self.null_statistics.mean())),
            ("p-value", fixed(self.pvalue)),
        ]
        right = [
            ("No. Observations", str(self.nobs)),
            ("No. Permutations", str(len(self.null_statistics))),
        ]
        title = f"Homogeneity Test: One Regression against {self.n_clusters}"
        note = "Curvature, or some kinds of unequal variance, can also give a small p."
        return Report([Table.of_facts(left, right, title)], [note])


def homogeneity_test(
    model: ClusterwiseModel,
    n_permutations: int = N_PERMUTATIONS,
    seed: int = 0,
    *,
    n_jobs: int | None = None,
    disp: bool | None = None,
) -> HomogeneityTest:
    """Test one linear regression against several.

    Clusters always lower the squared residuals. The test compares that drop with
    the drop on data rebuilt from one regression and its permuted residuals,
    searching each with the same effort.

    Parameters
    ----------
    model : ClusterwiseModel
        The alternative is its `n_clusters`, or 2 if that is 1 or ``"auto"``: then up
        to 5 are tried if the residuals have several clear peaks.
    n_permutations : int
        The smallest possible p-value is ``1 / (1 + n_permutations)``.
    seed, n_jobs, disp
        As in ``fit``.

    Returns
    -------
    HomogeneityTest
        With `statistic` and `pvalue`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> model = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes())
    >>> cw.homogeneity_test(model).pvalue > 0.05
    True
    """
    check_model(model)
    count = whole_number(n_permutations, "n_permutations")
    rng = Stream.PERMUTATION.rng(whole_number(seed, "seed", 0))
    model._check_data()
    with one_blas_thread():
        drops = against_one_regression(
            model._method(), model._sample, count, rng, n_jobs, disp
        )
    return HomogeneityTest(
        drops.observed, drops.pvalue, drops.rebuilt, drops.n_clusters, drops.n_rows
    )
