"""Which of the user's rows are meant, and which values belong to them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from .messages import listing
from .values import Values, tidy


@dataclass(frozen=True)
class IndexLevel:
    """A level of the data's index, by position, where a column's name may stand."""

    position: int


@dataclass(frozen=True)
class Rows:
    """Some of the user's rows."""

    n_given: int
    positions: np.ndarray
    index: pd.Index | None  # the labels of these rows
    whole: bool = False  # every row, in order
    given_index: pd.Index | None = None  # the labels of all the rows, if known

    @classmethod
    def every(cls, n_given: int, index: pd.Index | None) -> Self:
        """Take all the rows."""
        labels = None if index is None else index.copy()
        return cls(n_given, np.arange(n_given), labels, whole=True, given_index=labels)

    def __len__(self) -> int:
        return len(self.positions)

    def narrow(self, chosen: np.ndarray) -> "Rows":
        """Keep the rows that a mask or a list of positions picks."""
        if chosen.dtype == bool and chosen.all():
            return self
        index = None if self.index is None else self.index[chosen]
        return replace(self, positions=self.positions[chosen], index=index, whole=False)

    def select(self, subset: Any) -> "Rows":
        """Apply `subset`, a mask or index labels as for ``DataFrame.loc``."""
        if subset is None:
            return self
        if callable(subset):
            raise TypeError("subset must be a mask or labels. Pass subset(data).")
        subset = tidy(subset) if hasattr(subset, "to_pandas") else subset
        if is_list_like(subset) and infer_dtype(subset, skipna=True) == "boolean":
            mask = pd.array(self.pair(subset, "subset"), dtype="boolean")
            return self.narrow(mask.to_numpy(dtype=bool, na_value=False))
        try:
            chosen = pd.Series(self.positions, self.index).loc[subset]
        except (KeyError, TypeError, IndexError) as error:
            raise ValueError(
                "subset must be a mask with one True or False for each row, or labels "
                f"of the data's index; these were not found: {error}"
            ) from None
        return self.narrow(np.atleast_1d(chosen))

    def take(self, values: Values) -> Values:
        """Cut a variable of the user's data down to these rows."""
        return values if self.whole else values[self.positions]

    def pair(self, values: Any, name: str) -> Any:
        """Give each of these rows its value: by label if both have labels."""
        labelled = isinstance(values, pd.Series | pd.DataFrame)
        if labelled and self.index is not None:
            return self._pair_by_label(values, self.index, name)
        values = values if labelled else tidy(values)
        if values.ndim and len(values) == self.n_given:
            return self.take(values.iloc if labelled and not self.whole else values)
        if values.ndim and len(values) == len(self):
            return values
        got = f"{len(values):,}" if values.ndim else "a single value"
        raise ValueError(
            f"{name} needs one value for each of the {self.n_given:,} rows, but has "
            f"{got}."
        )

    def vector(self, values: Any, name: str) -> Values:
        """Give each of these rows its one value."""
        found = tidy(self.pair(values, name))
        if found.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"{name} needs one value for each row, but has shape {found.shape}."
            )
        return found if found.ndim == 1 else found[:, 0]

    def _pair_by_label(self, values: Any, index: pd.Index, name: str) -> Any:
        if values.index.equals(index):
            return values
        if len(values) == self.n_given and values.index[self.positions].equals(index):
            return values.iloc[self.positions]
        given = index if self.given_index is None else self.given_index
        if not (values.index.is_unique and given.is_unique):
            problem = "labels are repeated"
        elif values.index.nlevels != index.nlevels:
            problem = "the number of levels differs"
        else:
            places = values.index.get_indexer(index)
            if (places >= 0).all():
                return values.iloc[places]
            problem = f"it lacks the labels {listing(index[places < 0].tolist(), 3)}"
        raise ValueError(
            f"The index of {name} does not match the data's: {problem}. Give both the "
            "same index, or pass .to_numpy() to pair the rows by position."
        )
