"""Saving a fit, with or without its rows."""

import os
import pickle
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

from ..assign import Predictor
from ..design.errors import InvalidStatisticError, rows_removed
from ..storage import archive
from ..storage.saved import Remains, Saved
from .analysis import Analysis
from .fitted import Fitted

# Lists of what stays, not of what goes, so that a new attribute cannot leak rows.
_OF_FIT = (
    *("nobs", "sizes", "ssr", "rsquared"),
    *("block_importance", "equations", "selection"),
)
_OF_CLUSTER = (
    *("nobs", "df_model", "k_constant", "rsquared", "rsquared_adj"),
    *("explained_variance", "correlations"),
)
# Where scikit-learn's neighbours, support vectors and Gaussian processes keep rows.
_ROWS_OF_CLASSIFIERS = (b"_fit_X", b"support_vectors_", b"X_train_")


class AnalysisWithoutRows(Analysis):
    """An analysis that knows only what it learnt before its rows were removed."""

    def __init__(self, **known: Any) -> None:
        vars(self).update(known)

    @property
    def sample(self) -> Any:  # type: ignore[override]
        """Refuse."""
        raise rows_removed()


@dataclass(frozen=True)
class _ModelNames:
    """All that is left of a cluster's statsmodels model."""

    endog_names: str
    exog_names: list[str]

    def __getattr__(self, name: str) -> Any:
        raise rows_removed()


class Saving(Fitted):
    """Saving a fit, with or without its rows."""

    _remains: Remains | None = None

    def save(self, path: str | os.PathLike[str], remove_data: bool = False) -> None:
        """Write the fit to a file, for `statsmodels_cw.load`.

        The file is replaced whole or not at all.

        Parameters
        ----------
        path : str or Path
            The file to write.
        remove_data : bool
            Leave the training rows out of the file, as `remove_data` does; these
            results keep theirs. Otherwise the file holds the rows of the columns
            that the model uses.
        """
        whole = self._layout.has_rows and not remove_data
        archive.write(self._saved() if whole else self._without_rows(), path)

    def remove_data(self) -> None:
        """Drop the training rows from these results.

        Coefficients and predictions still work. So do standard errors, the summary,
        the table and prediction intervals, if computed before; the rest refuses.
        A nearest-neighbour rule keeps means of five rows or more in place of its
        rows, with a warning. The model that was fitted is left as it is, and these
        results no longer refer to it.
        """
        restored = type(self.model).restore(self._without_rows())
        vars(self).clear()
        vars(self).update(vars(restored))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._remains is None:
            return super().__reduce_ex__(protocol)
        return type(self.model).restore, (self._saved(),)

    def _saved(self) -> Saved:
        analysis = self._analysis
        return Saved(
            model=type(self.model).__name__,
            options=self.model.options,
            data=self._layout.data,
            fit=analysis.fit,
            predictor=analysis.predictor,
            assign=analysis.rule,
            seed=analysis.seed,
            disp=analysis.disp,
            penalty=getattr(analysis.method, "alpha", None),
            request=analysis.covariance_request,
            choice=analysis.choice,
            remains=self._remains,
        )

    def _without_rows(self) -> Saved:
        saved = self._saved()
        predictor = _predictor_without_rows(saved.predictor)
        if saved.remains is not None:
            return replace(saved, predictor=predictor)
        return replace(
            saved,
            data=saved.data.without_rows(),
            fit=saved.fit.without_rows(),
            predictor=predictor,
            assign=saved.assign if isinstance(saved.assign, str) else "auto",
            request=replace(saved.request, groups=None),
            remains=self._what_remains(),
        )

    def _what_remains(self: Any) -> Remains:
        """Collect what is known or costs little; nothing is resampled for it."""
        analysis = self._analysis
        if analysis.textbook and analysis.covariance_request.kind != "bootstrap":
            _figures(self, ["bse"])
        known = vars(analysis)
        validated = analysis.validation.made if "validation" in known else {}
        for key in list(validated):
            self._calibration(*key)
        names, of_cluster = list(_OF_FIT), list(_OF_CLUSTER)
        has_verdict = analysis.searched or self.n_clusters == 1
        if validated and ("evidence" in known or not has_verdict):
            names += ["glance", "summary"]
        # Only table() fits the pooled regression, and one cluster is its own.
        single = self.n_clusters == 1 and validated and "covariance" in known
        if single or "_pooled" in vars(self):
            names.append("table")
        if "covariance" in known:
            of_cluster += ["summary", "fvalue", "f_pvalue"]
        figures = _figures(self, names)
        return Remains(
            figures,
            [_figures(part, of_cluster) for part in self._parts],
            known.get("covariance"),
            known.get("evidence") or (analysis.choice and analysis.choice.evidence),
            analysis.domain,
            dict(self._calibrations),
        )

    def _adopt(self: Any, remains: Remains) -> None:
        """Take over what was learnt from the rows, on results that have none."""
        self._remains = remains
        for name in ("covariance", "evidence"):
            if (value := getattr(remains, name)) is not None:
                setattr(self._analysis, name, value)
        self._analysis.domain = remains.domain
        self._calibrations = dict(remains.calibrations)
        self._keep(remains.figures)
        data = self._layout.data
        responses = cycle(data.response_names)
        for part, figures in zip(self._parts, remains.cluster_figures, strict=True):
            names = _ModelNames(next(responses), data.column_names)
            part._keep(figures | {"model": names})


def _figures(source: Any, names: Iterable[str]) -> dict[str, Any]:
    found = {}
    for name in names:
        with suppress(AttributeError, InvalidStatisticError):  # another kind of model's
            value = getattr(source, name)
            found[name] = value() if callable(value) else value
    return found


def _predictor_without_rows(predictor: Predictor) -> Predictor:
    if predictor.keeps_rows:
        warnings.warn(
            "The nearest-neighbour rule's rows are replaced by means of five rows or "
            "more, so predictions may shift a little. Fit with assign='lda' or 'qda' "
            "to keep them exactly.",
            stacklevel=4,
        )
    estimator = getattr(predictor.rule.classify, "estimator", None)
    with suppress(pickle.PickleError, AttributeError, TypeError):
        if any(name in pickle.dumps(estimator) for name in _ROWS_OF_CLASSIFIERS):
            raise ValueError(
                f"The classifier {type(estimator).__name__} predicts from training "
                "rows that it keeps, so they cannot be removed. Fit with another "
                "assign, such as 'knn'."
            )
    return predictor.without_rows()
