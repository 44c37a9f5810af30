"""A fit's profile, members and equations."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..design.values import is_numeric
from ..engine.scaling import mean_and_sd, reciprocal
from ..report.equations import Equations, equation
from . import variables
from .analysis import Analysis
from .fitted import Fitted

MAX_LEVELS = 20  # a column with more is an identifier, or a date


def _indicators(name: str, values: Any, most: float) -> dict[str, np.ndarray]:
    """Return a column of numbers itself, or else an indicator for each level."""
    if is_numeric(values):
        return {name: values.astype(float)}
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = pd.Series(values).map(str, na_action="ignore")  # lists have no hash
    codes, levels = pd.factorize(values, sort=True)
    if len(levels) > most:
        return {}
    return {
        f"{name}[{level}]": np.where(codes < 0, np.nan, codes == j)
        for j, level in enumerate(levels)
    }


def cluster_means(
    analysis: Analysis, columns: dict[str, Any], every_level: bool
) -> pd.DataFrame:
    """Return the clusters' means, then "all", "sd", "separation" and "rank"."""
    labels, weights = analysis.fit.labels, analysis.sample.w
    n_clusters = analysis.method.n_clusters
    most = np.inf if every_level else min(MAX_LEVELS, len(labels) / 2)
    rows: dict[str, list[float]] = {}
    for name, column in columns.items():
        found = {}
        for key, values in _indicators(name, column, most).items():
            known = np.isfinite(values) & (weights > 0)
            if not known.any():
                continue
            x, w, own = values[known], weights[known], labels[known]
            (mean,), (sd,) = mean_and_sd(x[:, None], w)
            totals = np.bincount(own, w, n_clusters)
            gaps = np.bincount(own, w * (x - mean), n_clusters) * reciprocal(totals)
            between = totals @ gaps**2 / (w @ (x - mean) ** 2) if sd else 0.0
            sums = np.bincount(own, w * x, n_clusters)
            means = sums / np.where(totals > 0, totals, np.nan)
            found[key] = [*means, mean, sd, round(between, 12)]
        rank = max((row[-1] for row in found.values()), default=0)
        rows |= {key: [*row, rank] for key, row in found.items()}
    names = [*range(n_clusters), "all", "sd", "separation", "rank"]
    return pd.DataFrame(list(rows.values()), list(rows), names, dtype=float)


class Descriptions(Fitted):
    """A fit's profile, members and equations."""

    _linear_scale = ""  # the link, if the coefficients act on another scale than y

    def profile(self, columns: Any = None) -> pd.DataFrame:
        """Describe the clusters: the means of numbers and the shares of levels.

        It describes and does not test: the search made the clusters differ.

        Parameters
        ----------
        columns : str or list of str, optional
            By default the responses, the predictors and every other column of the
            data, but for those with over 20 levels, such as identifiers.

        Returns
        -------
        DataFrame
            A row for each number and each level, the most telling variable first.
            The columns are the clusters, ``"all"`` rows, and ``"separation"``: the
            share of the variance that lies between clusters. Means are weighted, and
            skip missing values.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.simulate()
        >>> res = cw.clusterwise_ols("y ~ x1", data, n_clusters=2).fit()
        >>> res.profile(["x2", "y"]).columns.tolist()
        [0, 1, 'all', 'separation']
        """
        layout = self._layout
        if columns is None:
            chosen = variables.responses(layout) | variables.predictors(layout)
            chosen |= variables.given_columns(layout)
        else:
            chosen = variables.named(layout, columns, "columns")
        table = cluster_means(self._analysis, chosen, every_level=columns is not None)
        table = table.sort_values("rank", ascending=False, kind="stable")
        return table.drop(columns=["sd", "rank"]).rename_axis(columns="cluster")

    def members(self) -> pd.Series:
        """List each cluster's groups or entities, or else its rows.

        In a mixture, each goes to its likeliest component.

        Returns
        -------
        Series
            By cluster, a list of labels; of positions, if arrays came in.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.load_cigarettes()
        >>> res = cw.clusterwise_ols("CO ~ TAR", data).fit_partition(data.TAR < 5)
        >>> res.members()[1]
        ['Carlton', 'Now', 'SalemUltra']
        """
        data, analysis = self._layout.data, self._analysis
        names = pd.Index(data.positions) if data.index is None else data.index
        if data.group_names is not None:
            names = data.group_names
        units = np.arange(len(data.y)) if data.groups is None else data.groups
        clusters = pd.RangeIndex(analysis.method.n_clusters, name="cluster")
        found = [
            names[np.unique(units[analysis.rows_of(k)])].tolist() for k in clusters
        ]
        return pd.Series(found, clusters, name="members")

    def equations(self, digits: int = 6) -> Equations:
        """Write each cluster's equation, in the original units.

        Parameters
        ----------
        digits : int
            Each coefficient gets as many digits as it needs for the text to give
            the cluster's prediction, for any row in the range of the data, to within
            ``10**-digits`` standard deviations of the cluster's response.

        Returns
        -------
        tuple of str
            One for each cluster, with a line for each response. It prints as lines.
            With a link function, the left side is the link of the mean. Censoring and
            extra zeros come after the equation.

        Examples
        --------
        >>> import statsmodels_cw as cw
        >>> data = cw.datasets.load_cigarettes()
        >>> cw.clusterwise_ols("CO ~ TAR", data, n_clusters=1).fit().equations(2)
        cluster 0: CO = 1.41 + 0.928 * TAR
        """
        if not isinstance(digits, Integral) or not 0 <= digits <= 17:
            raise ValueError(f"digits={digits!r} must be a whole number from 0 to 17.")
        data, sample, fit = self._layout.data, self._analysis.sample, self._analysis.fit
        given = variables.given_columns(self._layout)

        def quoted(name: str) -> str:  # or "2 * 1100" would read as a product
            raw = data.formula is None or name in given
            name = name.replace("\n", " ")
            return f"`{name}`" if raw and not name.isidentifier() else name

        def left(response: str) -> str:
            link = self._linear_scale
            text = f"{link}(E[{quoted(response)}])" if link else quoted(response)
            return text + " - offset" * (sample.offset is not None)

        names = ["", *map(quoted, self._layout.predictor_names)]
        reach = np.r_[1, np.maximum(sample.x.max(axis=0), -sample.x.min(axis=0))]
        overall = mean_and_sd(sample.y, sample.w)[1]
        texts = []
        for k, cluster in enumerate(fit.clusters):
            inside = self._analysis.rows_of(k)
            own = overall
            if len(inside):  # a penalised equation may lead in no row
                own = mean_and_sd(sample.y[inside], sample.w[inside])[1]
            tolerances = np.where(own > 0, own, overall) / 10 ** int(digits)
            coefficients = cluster.coefficients.T
            if self._linear_scale:  # it has no units
                tolerances[:] = 0.1 ** int(digits)
            lines = [
                equation(left(response), coefficients[j], names, reach, tolerances[j])
                for j, response in enumerate(data.response_names)
            ]
            texts.append("\n".join(lines))
        return Equations(texts)
