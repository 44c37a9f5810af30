"""The running example of Rakotomalala's course on multiple regression."""

from importlib.resources import files

import pandas as pd


def load_cigarettes() -> pd.DataFrame:
    """Load the tar, nicotine, weight and carbon monoxide of 24 cigarette brands.

    Returns
    -------
    DataFrame
        Indexed by brand. ``TAR``, ``NICOTINE`` and ``CO`` are in milligrams and
        ``WEIGHT`` is in grams.

    Notes
    -----
    The figures are those of Ricco Rakotomalala's course on multiple linear
    regression (Université Lumière Lyon 2). They come from the US Federal Trade
    Commission, by way of McIntyre (1994).

    Examples
    --------
    >>> load_cigarettes().shape
    (24, 4)
    """
    with files(__package__).joinpath("cigarettes.csv").open("rb") as file:
        return pd.read_csv(file, index_col="brand")
