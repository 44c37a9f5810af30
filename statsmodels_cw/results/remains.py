"""What is worth keeping of a fit when its rows go."""

from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from ..assign.neighbours import Neighbours
from .analysis import Analysis
from .cluster import ClusterResults

# Lists of what stays, not of what goes, so that a new attribute cannot leak rows.
_OF_FIT = (
    *("nobs", "sizes", "n_components", "alpha", "criterion", "search", "selection"),
    *("params", "ssr", "rsquared", "coefficient_function", "block_importance"),
    "cluster_names",
)
_OF_MIXTURE = (
    *("llf", "aic", "bic", "icl", "n_params", "converged", "held", "proportions"),
    *("sigma", "concomitant_params"),
)
_OF_CLUSTER = (
    *("cluster", "nobs", "params", "estimable", "df_model", "df_resid", "scale", "ssr"),
    *("rsquared", "rsquared_adj", "searched", "textbook", "n_components", "x_weights"),
    *("x_loadings", "vip", "explained_variance", "correlations"),
)
_OF_INFERENCE = ("bse", "tvalues", "pvalues", "cov_type", "df_resid_inference")
_OF_DATA = ("response_names", "column_names", "constant", "formula")


def remains_of(results: Any) -> dict[str, Any]:
    """Collect the figures, names and rules of `results`, as far as they are known."""
    analysis, data = results._analysis, results._layout.data
    inferred = analysis.textbook or any("_root" in vars(p) for p in results._parts)
    values = _attributes(results, _OF_FIT + _OF_MIXTURE * hasattr(results, "icl"))
    values["equations"] = list(results.equations())
    if inferred:
        values |= _attributes(results, ["cov_type", "concomitant_bse"])
    if "homogeneity" in vars(analysis) or "single" in vars(analysis.validation):
        values["glance"] = results.glance()
        if inferred:
            values["summary"] = results.summary()
    encoder = deepcopy(data.encoder)
    return {
        "model": type(results.model).__name__,
        "values": values,
        "clusters": [_of_cluster(part, inferred) for part in results._parts],
        "names": _attributes(data, _OF_DATA),
        "labelled": data.index is not None,
        "encoder": encoder,
        "predictor": analysis.predictor,
        "intercept": analysis.method.geometry.intercept,
        "textbook": analysis.textbook,
        "n_validated": len(analysis.validation.rows),
        "calibrations": _calibrations(analysis),
    }


def _attributes(source: Any, names: Iterable[str]) -> dict[str, Any]:
    found = {}
    for name in names:
        with suppress(AttributeError):  # it belongs to another kind of model
            found[name] = getattr(source, name)
    return found


def _of_cluster(part: ClusterResults, inferred: bool) -> dict[str, Any]:
    values = _attributes(part, _OF_CLUSTER)
    if inferred:
        values |= _attributes(part, _OF_INFERENCE)
        values |= {"covariance_root": part._root, "summary": part.summary()}
    return values


def _calibrations(analysis: Analysis) -> dict[tuple[str, bool], dict[str, Any]]:
    """Return the sorted held-out errors and the folds' models, for intervals."""

    def has_rows(predictor: Any) -> bool:
        return isinstance(predictor.rule.classify, Neighbours)

    found = {}
    for key, held_out in analysis.validation.made.items():
        folds: Any = held_out.predictors
        if any(map(has_rows, folds)) and not has_rows(analysis.predictor):
            folds = None  # the standard error of the mean is not worth keeping rows for
        found[key] = {"scores": held_out.scores, "folds": folds}
    return found
