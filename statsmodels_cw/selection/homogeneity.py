"""The test of one linear regression."""

from dataclasses import dataclass

import numpy as np

from ..evidence.verdict import N_DRAWS, assess
from ..models import ClusterwiseModel
from ..models.arguments import whole_number
from ..report.tables import Displayed, Report, Table, fixed
from ..results.verdict import finding
from .validation import check_model


@dataclass(frozen=True, repr=False)
class HomogeneityTest(Displayed):
    """The test of one linear regression against a curve or several regressions.

    Attributes
    ----------
    statistic : float
        How much lower the best alternative's BIC is than one regression's.
    pvalue : float
        At most 0.05 unless the verdict is ``"single"``.
    null_statistics : ndarray
        Draws of the statistic under one regression.
    verdict : {"single", "piecewise", "latent"}
        As in the results.
    n_clusters : int
        The number of regressions found: one unless the verdict is ``"latent"``.
    nobs : int
        The rows used: on large data a random part, and one of each set of copies.
    finding : str
        The verdict, in a sentence.
    """

    statistic: float
    pvalue: float
    null_statistics: np.ndarray
    verdict: str
    n_clusters: int
    nobs: int
    finding: str

    def summary(self) -> Report:
        """Return the test as a table."""
        left = [("Statistic", fixed(self.statistic)), ("p-value", fixed(self.pvalue))]
        right = [
            ("No. Observations", str(self.nobs)),
            ("No. Permutations", str(len(self.null_statistics))),
        ]
        table = Table.of_facts(left, right, "Homogeneity Test")
        return Report([table], headline=self.finding)


def homogeneity_test(
    model: ClusterwiseModel,
    n_permutations: int = N_DRAWS,
    seed: int = 0,
    *,
    n_jobs: int | None = None,
    disp: bool | None = None,
) -> HomogeneityTest:
    """Test one linear regression against a curve or up to eight regressions.

    That regression's errors may be skewed, heavy- or light-tailed, of unequal
    variance, and dependent within `groups` or over `time`. It is the test behind
    ``n_clusters="auto"`` and the results' `verdict`.

    Parameters
    ----------
    model : ClusterwiseModel
        It gives the rows. Its `n_clusters` plays no part.
    n_permutations : int
        The smallest possible p-value is ``1 / (1 + n_permutations)``.
    seed : int
        As in ``fit``; the same seed gives the p-value of the fit's summary.
    n_jobs, disp
        As in ``fit``.

    Returns
    -------
    HomogeneityTest
        With `statistic`, `pvalue` and `verdict`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> model = cw.clusterwise_ols("CO ~ .", cw.datasets.load_cigarettes())
    >>> cw.homogeneity_test(model).verdict
    'single'
    """
    check_model(model)
    count = whole_number(n_permutations, "n_permutations")
    seed = whole_number(seed, "seed", 0)
    model.check_data()
    found = assess(model.method(), model.sample, seed, count)
    return HomogeneityTest(
        found.statistic,
        found.pvalue,
        found.null_statistics,
        found.verdict,
        found.n_clusters,
        found.n_rows,
        finding(found),
    )
