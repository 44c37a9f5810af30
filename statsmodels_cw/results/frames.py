"""A fit as broom's data frames, and as a notebook's table."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..design import as_frame
from ..engine.method import TooFewRowsError
from ..evidence.folds import OutOfFold
from ..report.tables import Report, Table, number
from .components import InvalidStatisticError
from .fitted import Fitted

_LIKELIHOOD = {"logLik": "llf", "AIC": "aic", "BIC": "bic", "ICL": "icl"}
_INTERVALS = ("confidence", "prediction")
_TERMS_SHOWN = 20


def _alpha(conf_level: float) -> float:
    if not 0 < conf_level < 1:
        raise ValueError(f"conf_level={conf_level!r} must be between 0 and 1, as 0.95.")
    return round(1 - conf_level, 15)  # so that 0.95 gives exactly 0.05


def membership_tests(results: Any) -> np.ndarray:
    """Return the logit's estimates, errors and p-values, (terms, K - 1, 3)."""
    estimates = np.asarray(results.concomitant_params)[:, 1:]
    errors = np.asarray(results.concomitant_bse)[:, 1:]
    pvalues = 2 * stats.norm.sf(np.abs(estimates / errors))
    return np.stack([estimates, errors, pvalues], axis=2)


def rmse_by_response(held_out: OutOfFold) -> np.ndarray:
    """Return each response's cross-validated RMSE, in its own units."""
    return np.sqrt(np.average(held_out.errors**2, 0, held_out.weights))


class Frames(Fitted):
    """A fit as broom's data frames, and as a notebook's table."""

    def tidy(
        self: Any,
        conf_int: bool = False,
        conf_level: float = 0.95,
        *,
        membership: bool = False,
    ) -> pd.DataFrame:
        """Return a row for each cluster and term.

        Parameters
        ----------
        conf_int : bool
            Add ``conf.low`` and ``conf.high``.
        conf_level : float
            Their coverage.
        membership : bool
            Add a mixture's log-odds of each component against the first, and a column
            ``part``, which is ``"regression"`` or ``"membership"``.

        Returns
        -------
        DataFrame
            ``cluster``, ``term``, ``estimate``, ``std.error``, ``statistic`` and
            ``p.value``; with several responses, ``response`` too.
        """
        if membership and not hasattr(type(self), "concomitant_params"):
            raise InvalidStatisticError(
                "Only a mixture has a membership logit. Fit RegressionMixture with "
                "concomitant='~ z', or leave membership out."
            )
        alpha, frames = _alpha(conf_level), []
        for part in self._parts:
            columns = {
                "cluster": part.cluster,
                "response": part.model.endog_names,
                "term": self._layout.data.column_names,
                "estimate": np.asarray(part.params),
                "std.error": np.asarray(part.bse),
                "statistic": np.asarray(part.tvalues),
                "p.value": np.asarray(part.pvalues),
            }
            if conf_int:
                low, high = np.asarray(part.conf_int(alpha)).T
                columns |= {"conf.low": low, "conf.high": high}
            frames.append(pd.DataFrame(columns))
        frame = self._named_if_several(pd.concat(frames, ignore_index=True))
        if not membership:
            return frame
        logit = self._tidy_membership(alpha)[frame.columns]
        parts = frame.assign(part="regression"), logit.assign(part="membership")
        return pd.concat(parts, ignore_index=True)

    def _tidy_membership(self: Any, alpha: float) -> pd.DataFrame:
        estimates, errors, pvalues = membership_tests(self).T.reshape(3, -1)
        names, margins = (
            self._layout.data.concomitant_names,
            stats.norm.isf(alpha / 2) * errors,
        )
        columns = {
            "cluster": np.repeat(np.arange(1, self.n_clusters), len(names)),
            "term": np.tile(names, self.n_clusters - 1),
            "estimate": estimates,
            "std.error": errors,
            "statistic": estimates / errors,
            "p.value": pvalues,
            "conf.low": estimates - margins,
            "conf.high": estimates + margins,
        }
        return pd.DataFrame(columns)

    def _named_if_several(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame if self._layout.n_responses > 1 else frame.drop(columns="response")

    def glance(self: Any) -> pd.DataFrame:
        """Return the whole fit in one row, or in one for each response.

        Returns
        -------
        DataFrame
            ``n.clusters``, ``nobs``, the in-sample ``r.squared`` and ``deviance``
            (`ssr`), the cross-validated ``cv.r.squared`` and ``cv.rmse``,
            ``homogeneity.p.value`` and ``verdict``. A mixture adds ``logLik``, ``AIC``,
            ``BIC``, ``ICL`` and ``cv.log.score``. What the fit cannot give is NaN.
        """
        analysis = self._analysis
        rsquared = rmse = np.full(self._layout.n_responses, np.nan)
        log_score = np.nan
        with suppress(TooFewRowsError):
            held_out = analysis.validation.held_out()
            rsquared, rmse = held_out.rsquared, rmse_by_response(held_out)
            log_score = held_out.log_score
        tested = analysis.searched or self.n_clusters == 1
        columns = {
            "response": self._layout.data.response_names,
            "n.clusters": self.n_clusters,
            "nobs": self.nobs,
            "r.squared": np.atleast_1d(self.rsquared),
            "deviance": np.atleast_1d(self.ssr),
            "cv.r.squared": rsquared,
            "cv.rmse": rmse,
            "homogeneity.p.value": analysis.evidence.pvalue if tested else np.nan,
            "verdict": self.verdict if tested else None,
        }
        if hasattr(self, "icl"):
            columns |= {key: getattr(self, name) for key, name in _LIKELIHOOD.items()}
            columns["cv.log.score"] = log_score
        return self._named_if_several(pd.DataFrame(columns))

    def augment(
        self: Any,
        newdata: Any = None,
        interval: str | None = None,
        conf_level: float = 0.95,
        **options: Any,
    ) -> pd.DataFrame:
        """Return the rows, with what the fit says about each.

        Parameters
        ----------
        newdata : DataFrame, dict or array, optional
            Rows to predict from their predictors alone. By default the training
            rows, each in its own cluster.
        interval : {"confidence", "prediction"}, optional
            Add ``.lower`` and ``.upper`` for `newdata`.
        conf_level : float
            Their coverage.
        **options
            `method`, `groups` and the others, as in `predict`.

        Returns
        -------
        DataFrame
            The data's columns, ``.cluster``, ``.fitted`` and, for the training rows,
            ``.resid``. With components, ``.outside`` marks new rows beyond the limits
            of `distances`. Several responses give ``.fitted_y1`` and so on.
        """
        if interval not in (None, *_INTERVALS):
            raise ValueError(
                f"interval={interval!r} is unknown. Use 'confidence' or 'prediction'."
            )
        if newdata is None:
            if interval or options:
                raise ValueError(
                    f"{next(iter(options), 'interval')} applies to predictions. Pass "
                    "the rows to predict as newdata."
                )
            frame, clusters, outside = self._training_frame(), self.labels, None
            added = {".fitted": self.fittedvalues, ".resid": self.resid}
        else:
            added = {".fitted": self.predict(newdata, **options)}
            if interval:
                prediction = self.get_prediction(newdata, **options)
                obs = interval == "prediction"
                bounds = prediction.conf_int(obs, _alpha(conf_level))
                added |= {".lower": bounds[:, ::2], ".upper": bounds[:, 1::2]}
            options.pop("method", None)
            clusters = self.predict_cluster(newdata, **options)
            outside = self._outside(newdata, **options)
            frame = self._new_frame(newdata, options)
        columns = {".cluster": np.asarray(clusters)}
        responses = self._layout.data.response_names
        for key, values in added.items():
            by_response = np.asarray(values).reshape(len(frame), len(responses)).T
            names = [key] if len(responses) == 1 else [f"{key}_{r}" for r in responses]
            columns |= dict(zip(names, by_response, strict=True))
        if outside is not None:
            columns[".outside"] = outside
        kept = frame.loc[:, [name not in columns for name in frame.columns]]
        return pd.concat([kept, pd.DataFrame(columns, frame.index)], axis=1)

    def _new_frame(self, newdata: Any, options: dict[str, Any]) -> pd.DataFrame:
        """Return the user's columns, or for unnamed values the model's predictors."""
        if (frame := as_frame(newdata)) is not None:
            return frame
        request = self._layout.request(newdata, **options)
        x = request.filled(request.rows.x)
        return pd.DataFrame(x, request.index, self._layout.predictor_names)

    def _training_frame(self) -> pd.DataFrame:
        data, frame = self._layout.data, self._layout.data.frame
        index = data.positions if data.index is None else data.index
        if frame is None:
            x = self._layout.predictors(data.x)
            frame = pd.DataFrame(x, index, self._layout.predictor_names)
        if data.formula is not None:
            return frame
        responses = pd.DataFrame(data.y, frame.index, data.response_names)
        return pd.concat([responses, frame], axis=1)

    def _repr_html_(self: Any) -> str:
        """Show what costs nothing: the clusters' sizes and coefficients."""
        terms = self._layout.term_index()
        names = [": ".join(t) if isinstance(t, tuple) else t for t in terms]
        shown = zip(names[:_TERMS_SHOWN], np.asarray(self.params), strict=False)
        rows = [[name, *map(number, values)] for name, values in shown]
        header = ["cluster", *map(str, range(self.n_clusters))]
        note = "summary() adds standard errors, and says how far to trust the clusters."
        if len(names) > _TERMS_SHOWN:
            note = f"params has all {len(names):,} terms. {note}"
        return Report([Table(rows, header, repr(self)[1:-1])], [note]).as_html()
