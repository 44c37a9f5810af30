"""Saving a fit, with or without its rows."""

import os
from typing import Any

from .fitted import Fitted


class Saving(Fitted):
    """Saving a fit, with or without its rows."""

    def _content(self) -> dict[str, Any]:
        """Return what a file needs; the rest is rebuilt, or resampled from the seed."""
        analysis = self._analysis
        return {
            "model": type(self.model).__name__,
            "options": self.model._options,
            "data": self._layout.data,
            "fit": analysis.fit,
            "predictor": analysis.predictor,
            "assign": analysis.rule,
            "seed": analysis.seed,
            "disp": analysis.disp,
            "choice": analysis.choice,
        }

    def save(self, path: str | os.PathLike[str], remove_data: bool = False) -> None:
        """Write the fit to a file, for `statsmodels_cw.load`.

        The file is replaced whole or not at all.

        Parameters
        ----------
        path : str or Path
            The file to write.
        remove_data : bool
            Leave the training rows out of the file, as `remove_data` does; these
            results keep theirs. Otherwise the file holds every column of the data.
        """
        from ..storage.archive import write

        write(self._remains() if remove_data else self._content(), path)

    def _remains(self) -> dict[str, Any]:
        from .remains import remains_of

        return remains_of(self)

    def remove_data(self) -> None:
        """Drop the training rows from these results.

        Coefficients and predictions still work. So do standard errors, the summary
        and prediction intervals, if they were computed before; the rest refuses.
        A nearest-neighbour rule must keep its neighbours, and a classifier of your
        own keeps what it keeps. The model that was fitted is left as it is, and
        these results no longer refer to it.
        """
        from .without_data import ResultsWithoutData

        slim = ResultsWithoutData(self._remains())
        self.__class__, self.__dict__ = ResultsWithoutData, vars(slim)
