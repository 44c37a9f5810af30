"""Between the engine's arrays and the user's names: pandas in, pandas out."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tools.sm_exceptions import EstimationWarning

from ..design import Data
from ..design.errors import rows_removed
from ..design.estimable import NullSpace
from ..design.messages import listing
from ..engine.sample import Sample


def labelled(
    values: np.ndarray, index: pd.Index | None, columns: Any = None, name: Any = None
) -> Any:
    """Return a Series or a frame on `index`, or the array if there is no index."""
    if index is None:
        return values.copy()
    if values.ndim == 1:
        return pd.Series(values, index, name=name, copy=True)
    return pd.DataFrame(values, index, columns, copy=True)


def check_alpha(alpha: float) -> None:
    """Refuse a significance level that is not a probability."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha={alpha!r} must be between 0 and 1: 0.05 gives 95%.")


def estimable(
    x: np.ndarray, null_space: NullSpace | None, names: list[str]
) -> np.ndarray:
    """Mark the new rows whose prediction is determined, and warn of the others."""
    if null_space is None:
        return np.ones(len(x), bool)
    outside, columns = null_space.outside(x)
    if outside.any():
        warnings.warn(
            f"{outside.sum():,} of the {len(x):,} rows cannot be estimated, and get "
            "NaN: no training row has their combination of levels or values, so the "
            f"coefficients of {listing([names[j] for j in columns], 6)} do not "
            "determine a prediction.",
            EstimationWarning,
            stacklevel=5,
        )
    return ~outside


@dataclass(frozen=True)
class Request:
    """Rows to predict."""

    rows: Sample  # the complete ones
    complete: np.ndarray
    index: pd.Index | None

    def filled(self, values: np.ndarray) -> np.ndarray:
        """Return one row for each row asked about, NaN where it was incomplete."""
        if self.complete.all():
            return values
        result = np.full((len(self.complete), *values.shape[1:]), np.nan)
        result[self.complete] = values
        return result


@dataclass(frozen=True)
class Layout:
    """The training data's names and shapes."""

    data: Data

    @property
    def n_responses(self) -> int:
        """The number of responses."""
        return len(self.data.response_names)

    @property
    def has_rows(self) -> bool:
        """Whether the training rows are there, as they are until ``remove_data``."""
        return isinstance(self.data, Data)

    def by_row(self, values: np.ndarray, columns: Any = None, name: Any = None) -> Any:
        """Label values that have a row for each training row."""
        if not self.has_rows:
            raise rows_removed()
        return labelled(values, self.data.index, columns, name)

    @cached_property
    def has_constant(self) -> bool:
        """Whether a column is constant, or some add up to one, as all levels do."""
        if self.data.constant is not None:
            return True
        x = self.data.x
        if x.shape[1] >= len(x):
            return False
        rows = x[:: max(1, len(x) // (1_000 + 10 * x.shape[1]))]
        combination = np.linalg.lstsq(rows, np.ones(len(rows)), rcond=None)[0]
        return bool(np.allclose(rows @ combination, 1, rtol=0, atol=1e-11))

    @property
    def predictor_names(self) -> list[str]:
        """The columns' names, without the constant."""
        constant = self.data.constant
        return [name for j, name in enumerate(self.data.column_names) if j != constant]

    def axis(self, labels: Any, name: str | None = None) -> pd.Index | None:
        """Return an index, or None if the user works with arrays."""
        return None if self.data.index is None else pd.Index(labels, name=name)

    def predictors(self, x: np.ndarray) -> np.ndarray:
        """Return design rows without the constant."""
        constant = self.data.constant
        if constant is None:
            return x
        return x[:, 1:] if constant == 0 else np.delete(x, constant, 1)

    def in_design_order(self, values: np.ndarray, rescale: bool = True) -> np.ndarray:
        """Return values for (intercept, slopes), on axis 0, by design column."""
        constant = self.data.constant
        if constant is None:
            return values[1:]
        intercept = values[0] / self.data.constant_value if rescale else values[0]
        return np.insert(values[1:], constant, intercept, axis=0)

    def sample(self) -> Sample:
        """Return the training rows for the engine."""
        data = self.data
        x = self.predictors(data.x)
        beside = (data.concomitant, data.time, data.offset, data.trials)
        return Sample(x, data.y, data.weights, data.groups, *beside)

    @property
    def shared(self) -> tuple[int, ...]:
        """The shared coefficients, as the engine counts them: 0 is the intercept."""
        count = len(self.predictor_names) + 1
        places = self.in_design_order(np.arange(count), rescale=False)
        return tuple(sorted(places[list(self.data.shared)].tolist()))

    def request(
        self, exog: Any, groups: Any = None, concomitant: Any = None, **beside: Any
    ) -> Request:
        """Read rows to predict; None stands for the training rows.

        `beside` may give the rows' ``time``, ``offset`` and ``exposure``.
        """
        if exog is None:
            rows = self.sample().without_response()
            return Request(rows, np.ones(len(rows), bool), self.data.index)
        new = self.data.encoder.encode(exog, groups, concomitant, **beside)
        complete = new.complete & estimable(
            new.x, self.data.null_space, self.data.column_names
        )
        x, no_response = self.predictors(new.x), np.empty((len(new.x), 0))
        rows = Sample(
            x, no_response, None, new.groups, new.concomitant, new.time, new.offset
        )
        if not complete.all():
            rows = rows.take(np.flatnonzero(complete))
        return Request(rows, complete, new.index)

    def responses(self, new: Any) -> np.ndarray:
        """Return the responses of new rows, (m, q), NaN where they are missing."""
        y = self.data.encoder.encode_responses(new)
        if y.shape[1] == self.n_responses:
            return y
        with np.errstate(invalid="ignore"):  # successes and failures
            return y[:, :1] / y.sum(axis=1, keepdims=True)

    def by_response(self, values: np.ndarray, index: pd.Index | None) -> Any:
        """Label values (m, q); a single response gives one dimension."""
        names = self.data.response_names
        if len(names) == 1:
            return labelled(values[:, 0], index, name=names[0])
        return labelled(values, index, names)

    def per_response(self, values: np.ndarray) -> Any:
        """Label one figure for each response; a single one is a number."""
        if len(values) == 1:
            return float(values[0])
        return labelled(values, self.axis(self.data.response_names, "response"))

    def term_index(self) -> pd.Index:
        """Return the coefficients' names, under each response if there are several."""
        if self.n_responses == 1:
            return pd.Index(self.data.column_names)
        levels = [self.data.response_names, self.data.column_names]
        return pd.MultiIndex.from_product(levels, names=["response", "term"])
