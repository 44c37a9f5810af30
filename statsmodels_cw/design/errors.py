"""The refusal of a statistic."""


class InvalidStatisticError(ValueError, AttributeError):
    """A statistic does not hold for this fit; the message gives the reason.

    It is also an ``AttributeError``, so that ``hasattr`` says no.
    """


def rows_removed(what: str = "This") -> InvalidStatisticError:
    """Explain that `what` needs rows that are gone."""
    return InvalidStatisticError(
        f"{what} needs the training rows, which remove_data() dropped. Standard "
        "errors, summary(), table() and get_prediction() are kept only if they were "
        "computed before, with the same arguments. Fit again, or load a file saved "
        "with the data."
    )
