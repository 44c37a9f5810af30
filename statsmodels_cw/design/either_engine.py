"""patsy's record of a formula, readable when statsmodels is set to use formulaic.

statsmodels' ``anova_lm`` and ``t_test_pairwise`` ask the record in the words of the
engine that is set, whichever made it.
"""

from types import SimpleNamespace
from typing import Any, Self

import patsy


class _Term(patsy.Term):
    __hash__ = patsy.Term.__hash__

    def __str__(self) -> str:
        return self.name()

    def __eq__(self, other: object) -> bool:
        # formulaic's intercept is the term "1".
        return super().__eq__(other) or (not self.factors and str(other) == "1")


class EitherEngine(patsy.DesignInfo):
    """A `DesignInfo` that also has what statsmodels reads of a ``ModelSpec``."""

    structure = ()
    get_slice = patsy.DesignInfo.slice

    def __init__(self, info: patsy.DesignInfo) -> None:
        codings = info.term_codings
        terms = type(codings)((_Term(t.factors), own) for t, own in codings.items())
        super().__init__(info.column_names, info.factor_infos, terms)

    @property
    def model_spec(self) -> Self:
        """The record itself."""
        return self

    @property
    def encoder_state(self) -> dict[Any, Any]:
        """Each factor's levels."""
        infos = self.factor_infos.items()
        return {f: (info.type, {"categories": info.categories}) for f, info in infos}

    @property
    def factor_contrasts(self) -> dict[Any, Any]:
        """The coding of each qualitative main effect."""
        return {
            factor: SimpleNamespace(get_coding_matrix=lambda c=coding, **_: c.matrix)
            for term, parts in self.term_codings.items()
            if len(term.factors) == 1 and parts
            for factor, coding in parts[0].contrast_matrices.items()
        }
