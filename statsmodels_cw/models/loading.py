"""Rebuild a fit from its file."""

import os
from collections.abc import Iterator
from typing import Any

from ..results import ClusterwiseResults
from ..storage import archive
from .arguments import flag
from .base import ClusterwiseModel


def load(path: str | os.PathLike[str], trusted: bool = False) -> ClusterwiseResults:
    """Read a fit that `ClusterwiseResults.save` wrote, in this release or before.

    Parameters
    ----------
    path : str or Path
        The file.
    trusted : bool
        Let the file run any code. A fit needs this only if its formula calls a
        function of your own, or if `assign` was a scikit-learn classifier. Formulas
        of patsy's built-ins, NumPy's mathematical functions and constants do not.

    Returns
    -------
    ClusterwiseResults
        The same fit, with the same predictions.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import statsmodels_cw as cw
    >>> data = cw.datasets.load_cigarettes()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "fit.cw")
    ...     cw.clusterwise_ols("CO ~ np.log(TAR)", data, n_clusters=1).fit().save(path)
    ...     cw.load(path).nobs
    24
    """
    saved = archive.read(path, flag(trusted, "trusted"))
    for cls in _with_subclasses(ClusterwiseModel):
        if cls.__name__ == saved.model:
            return cls.restore(saved)
    raise ValueError(
        f"{path} holds a {saved.model}, which is unknown here. Import that class "
        "first, or upgrade statsmodels_cw."
    )


def _with_subclasses(cls: Any) -> Iterator[Any]:
    yield cls
    for child in cls.__subclasses__():
        yield from _with_subclasses(child)
