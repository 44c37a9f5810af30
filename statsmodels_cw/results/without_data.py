"""Results after ``remove_data``: the usual code, on stand-ins that hold no rows."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from ..report.equations import Equations
from ..report.tables import Report
from .cluster import ClusterResults
from .clusterwise import ClusterwiseResults
from .components import InvalidStatisticError
from .layout import Layout


def _refusal(what: str = "This") -> InvalidStatisticError:
    return InvalidStatisticError(
        f"{what} needs the training rows, which remove_data() dropped. Standard "
        "errors, summary() and get_prediction() are kept only if they were computed "
        "before, with the same arguments. Fit again, or load a file saved "
        "with the data."
    )


class RemovedData:
    """Has the attributes that it is given, and refuses all others."""

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        raise _refusal()

    def __len__(self) -> int:
        raise _refusal()

    def __repr__(self) -> str:
        return "<data removed>"


class _Figures:
    """Serves copies of the figures that were kept."""

    _values: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        # Python also comes here when a property refuses, for want of rows.
        return self._kept(name)

    def _kept(self, name: str) -> Any:
        if name not in vars(self).get("_values", ()):
            raise _refusal(name)
        return deepcopy(self._values[name])

    def summary(self, alpha: float = 0.05, max_terms: int | None = None) -> Report:
        """Return the summary, if one was made while the rows were there."""
        if (alpha, max_terms) != (0.05, None):
            raise _refusal("A summary with these arguments")
        return self._kept("summary")


class ClusterWithoutData(_Figures):
    """One cluster's coefficients, and their inference if it was computed."""

    def __init__(self, layout: Layout, fit: Any, j: int, values: dict) -> None:
        self._layout, self._response, self._values = layout, j, values
        self._fit = fit.clusters[values["cluster"]]
        self._coef = np.asarray(values["params"])
        names = layout.data.column_names
        self._names = layout.axis(names)
        self.model = RemovedData(
            endog_names=layout.data.response_names[j], exog_names=names
        )

    conf_int: Any = ClusterResults.conf_int
    predict: Any = ClusterResults.predict
    _by_term: Any = ClusterResults._by_term

    def cov_params(self) -> Any:
        """Return the covariance of the coefficients."""
        root = self._kept("covariance_root")
        return self._by_term(root @ root.T)

    def __repr__(self) -> str:
        return f"<ClusterResults: cluster {self.cluster}, data removed>"


class _Analysis(RemovedData):
    def held_out(self, how: str = "weighted", by_row: bool = False) -> RemovedData:
        if (how, by_row) not in self.calibrations:
            raise _refusal("get_prediction")
        kept = self.calibrations[how, by_row]
        scores = kept["scores"]

        def unknown(rows: Any, method: str) -> np.ndarray:
            return np.full((len(rows), scores.shape[1]), np.nan)

        folds = kept["folds"] or [RemovedData(predict=unknown)] * 2
        return RemovedData(scores=scores, predictors=folds)


class ResultsWithoutData(_Figures, ClusterwiseResults):
    """A fit that still predicts, but has no training rows; see `remove_data`."""

    def __init__(self, remains: dict[str, Any]) -> None:
        self._source, self._values = remains, remains["values"]
        names, fit = remains["names"], remains["predictor"].fit
        index = pd.Index([]) if remains["labelled"] else None
        data: Any = RemovedData(**names, index=index, encoder=remains["encoder"])
        geometry = RemovedData(intercept=remains["intercept"])
        analysis: Any = RemovedData(
            method=RemovedData(n_clusters=len(fit.clusters), geometry=geometry),
            sample=RemovedData(n_counted=self._values["nobs"]),
            fit=RemovedData(clusters=fit.clusters, scaling=fit.scaling),
            predictor=remains["predictor"],
            textbook=remains["textbook"],
            validation=_Analysis(
                rows=range(remains["n_validated"]), calibrations=remains["calibrations"]
            ),
        )
        model = RemovedData(
            formula=data.formula, exog_names=data.column_names, endog=None, exog=None
        )
        super().__init__(model, Layout(data), analysis)
        responses = data.response_names
        parts = [
            ClusterWithoutData(self._layout, fit, i % len(responses), values)
            for i, values in enumerate(remains["clusters"])
        ]
        self.clusters = list(parts)
        if (q := len(responses)) > 1:
            self.clusters = [
                dict(zip(responses, parts[first : first + q], strict=True))
                for first in range(0, len(parts), q)
            ]

    def glance(self) -> pd.DataFrame:
        """Return the fit's figures, if they were computed while the rows were there."""
        return self._kept("glance")

    def equations(self, digits: int = 6) -> Equations:
        """Return the equations, with the default digits."""
        if digits != 6:
            raise _refusal("Choosing the digits")
        return Equations(self._kept("equations"))

    def _content(self) -> dict[str, Any]:
        return self._source

    _remains = _content

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source,)

    def __repr__(self) -> str:
        sizes = ", ".join(map(str, self.sizes))
        return f"<{self._source['model']} results: clusters of {sizes} rows (no data)>"
