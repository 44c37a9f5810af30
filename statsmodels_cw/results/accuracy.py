"""Predictions against measured values: the figures of a calibration report."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..report.row_plots import plot_predicted
from ..report.tables import Displayed, Report, Table, counted, fixed, number
from .variables import pick

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = {
    "nobs": ("rows", "{:,.0f}".format),
    "rmsep": ("RMSEP", number),
    "bias": ("bias", number),
    "sep": ("SEP", number),
    "slope": ("slope", fixed),
    "rsquared": ("R-squared", fixed),
    "rpd": ("RPD", fixed),
}


def response_position(names: list[str], response: Any) -> int:
    """Return the place of the response that is named; by default the first."""
    if response is None:
        return 0
    places = {name: j for j, name in enumerate(names)}
    return pick(places, [response], "response")[str(response)]


def _figures(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> list[float]:
    """Return one response's row of the table, from the rows that have both values."""
    known = ~np.isnan(y + predicted) & (weights > 0)
    y, errors, n = y[known], (predicted - y)[known], int(known.sum())
    if not n:
        return [0, *[np.nan] * (len(_COLUMNS) - 1)]
    shares = weights[known] / weights[known].sum()
    mse, bias, centred = shares @ errors**2, shares @ errors, y - shares @ y
    variance = shares @ centred**2 if np.ptp(y) else np.nan
    scatter = shares @ (errors - bias) ** 2 if n > 1 else np.nan
    sep = np.sqrt(scatter * n / max(n - 1, 1))
    slope = 1 + shares @ (centred * errors) / variance
    rpd = np.sqrt(variance / scatter) if scatter else np.inf
    return [n, np.sqrt(mse), bias, sep, slope, 1 - mse / variance, rpd]


def _figure(name: str) -> property:
    def get(self: Accuracy) -> Any:
        column = self.table[name]
        return column.item() if len(column) == 1 else column

    return property(get, doc=f"``table[{name!r}]``; a number if there is one response.")


class Accuracy(Displayed):
    """How close predictions come to measured values.

    With e = predicted - measured, `rmsep` is the root of the mean of e², `bias` the
    mean of e, and `sep` its standard deviation. `slope` is that of the regression of
    predicted on measured, `rsquared` is 1 - rmsep² / var(measured), and `rpd` is
    sd(measured) / sep. Rows that lack either value are left out.
    """

    def __init__(
        self,
        measured: np.ndarray,
        predicted: np.ndarray,
        names: list[str],
        *,
        weights: np.ndarray | None = None,
        outside: np.ndarray | None = None,
    ) -> None:
        self._measured, self._predicted, self._names = measured, predicted, names
        self._weights = np.ones(len(measured)) if weights is None else weights
        self._outside = np.zeros(len(measured), bool) if outside is None else outside

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row of figures for each response."""
        pairs = zip(self._measured.T, self._predicted.T, strict=True)
        rows = [_figures(y, predicted, self._weights) for y, predicted in pairs]
        index = pd.Index(self._names, name="response")
        return pd.DataFrame(rows, index, list(_COLUMNS))

    nobs, rmsep, bias, sep, slope, rsquared, rpd = map(_figure, _COLUMNS)

    def summary(self) -> Report:
        """Return the figures as a table."""
        rows = [
            [str(name), *(show(row[key]) for key, (_, show) in _COLUMNS.items())]
            for name, row in self.table.iterrows()
        ]
        header = ["", *(title for title, _ in _COLUMNS.values())]
        notes = ["bias is the mean of predicted - measured; RPD is sd(measured) / SEP."]
        if self._outside.any():
            notes.append(
                f"These figures include {counted(self._outside.sum(), 'row')} outside "
                "the calibration's limits. See distances()."
            )
        return Report([Table(rows, header, "Predicted against Measured")], notes)

    def plot(self, response: Any = None, *, ax: Any = None) -> Figure:
        """Draw predicted against measured values, with the line of equality.

        Parameters
        ----------
        response : str, optional
            One of several responses; by default the first.
        ax : Axes, optional

        Returns
        -------
        Figure
        """
        j = response_position(self._names, response)
        name = self._names[j]
        y, predicted = self._measured[:, j], self._predicted[:, j]
        rows = ~np.isnan(y + predicted) & (self._weights > 0)
        if not rows.any():
            raise ValueError(f"No row has both a measured and a predicted {name!r}.")
        figures = self.table.iloc[j]
        lines = [
            f"{_COLUMNS[key][0]} {figures[key]:.3g}"
            for key in ("rmsep", "bias", "slope", "rpd")
        ]
        return plot_predicted(
            y[rows], predicted[rows], self._outside[rows], name, lines, ax
        )


def paired(measured: Any, predicted: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return both as (m, q) arrays; pandas objects are matched by their labels."""
    if all(isinstance(v, pd.Series | pd.DataFrame) for v in (measured, predicted)):
        if not measured.index.equals(predicted.index):
            if not (
                measured.index.is_unique and predicted.index.isin(measured.index).all()
            ):
                raise ValueError(
                    "The measured and predicted values have different row labels. Give "
                    "them one index, or pass an array to match them by position."
                )
            measured = measured.loc[predicted.index]
        if measured.ndim == predicted.ndim == 2 and set(predicted) <= set(measured):
            measured = measured[predicted.columns]
    y, values = (
        pd.DataFrame(np.asarray(v)).astype("Float64").to_numpy(float, na_value=np.nan)
        for v in (measured, predicted)
    )
    if y.shape != values.shape:
        raise ValueError(
            f"There are {y.shape[0]} x {y.shape[1]} measured values, but "
            f"{values.shape[0]} x {values.shape[1]} predictions. Give one for each."
        )
    if np.isinf(y).any() or np.isinf(values).any():
        raise ValueError("A measured or predicted value is infinite. Set it to NaN.")
    return y, values


def accuracy(measured: Any, predicted: Any) -> Accuracy:
    """Compare any model's predictions with measured values: RMSEP, bias, slope, RPD.

    Parameters
    ----------
    measured, predicted : array_like
        A value for each row, or a column for each response. Two pandas objects are
        matched by their labels.

    Returns
    -------
    Accuracy
        With `table`, `summary()` and `plot()`.

    Examples
    --------
    >>> import statsmodels_cw as cw
    >>> cw.accuracy([1, 2, 3, 4], [1.5, 2.5, 3.5, 4.5]).bias
    0.5
    """
    y, values = paired(measured, predicted)
    names = [f"y{j + 1}" for j in range(y.shape[1])] if y.shape[1] > 1 else ["y"]
    for given in (measured, predicted):  # the last, since `paired` follows its order
        if isinstance(given, pd.DataFrame):
            names = list(map(str, given.columns))
        elif isinstance(given, pd.Series) and given.name is not None:
            names = [str(given.name)]
    return Accuracy(y, values, names)
