"""Rebuild a fit from its file."""

import os
from collections.abc import Iterator
from typing import Any

from ..models.base import ClusterwiseModel
from ..results import ClusterwiseResults


def load(path: str | os.PathLike[str]) -> ClusterwiseResults:
    """Read a fit that `ClusterwiseResults.save` wrote, in this release or before.

    Load only files that you trust. A formula is Python code, and a file may hold a
    pickled classifier.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    ClusterwiseResults
        The same fit, with the same predictions.
    """
    from ..results.without_data import ResultsWithoutData
    from .archive import read

    saved = read(path)
    if "data" not in saved:
        return ResultsWithoutData(saved)
    name = saved["model"]
    cls = next((cls for cls in _family(ClusterwiseModel) if cls.__name__ == name), None)
    if cls is None:
        raise ValueError(
            f"{path} holds a {name}, which is unknown here. Import that class first, "
            "or upgrade statsmodels_cw."
        )
    model, fit = cls(saved["data"], None, **saved["options"]), saved["fit"]
    method = model._method(len(fit.clusters))
    options = {key: saved[key] for key in ("seed", "disp", "choice")}
    results = model._results(method, fit, rule=saved["assign"], **options)
    results._analysis.predictor = saved["predictor"]
    return results


def _family(cls: Any) -> Iterator[Any]:
    yield cls
    for child in cls.__subclasses__():
        yield from _family(child)
