"""Hand some of a formula's terms to one of statsmodels' own models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import patsy
from patsy.builtins import C

from .data import Data
from .expression import Outcome
from .factor import Factor
from .matrix import Recipe
from .messages import listing
from .syntax import Terms, expand, parse, patsy_code, symbols_of
from .table import Table, as_new_table
from .variable import Variable, read_new


@dataclass(frozen=True)
class Subformula:
    """A smaller model on the same rows.

    Attributes
    ----------
    formula : str
        The model, as patsy would read it.
    endog, exog : Series, DataFrame
        Its response and its columns, under their plain names.
    design_info : patsy.DesignInfo
        What statsmodels needs in order to predict from a new frame.
    frame : DataFrame
        The rows used.
    """

    formula: str
    endog: pd.Series
    exog: pd.DataFrame
    design_info: patsy.DesignInfo
    frame: pd.DataFrame

    def model(self, model_class: Any, **options: Any) -> Any:
        """Build a statsmodels model, such as ``OLS``, as its ``from_formula`` would."""
        from statsmodels import __version__

        key = "design_info" if __version__.startswith("0.14.") else "model_spec"
        options |= {"formula": self.formula, key: self.design_info}
        model = model_class(self.endog, self.exog, **options)
        model.formula, model.data.frame = self.formula, self.frame
        return model


def subformula(data: Data, terms: Sequence[str]) -> Subformula:
    """Keep some terms of a formula, on the same rows.

    ``subformula(data, ["x1", "C(g)"]).model(OLS).fit()`` gives ordinary statsmodels
    results, which predict from a new frame. Qualitative terms are coded afresh, as
    patsy would code the smaller formula.

    Parameters
    ----------
    data : Data
        From `from_formula`, with one response.
    terms : sequence of str
        Keys of ``data.terms``. The intercept, if there is one, is always kept.

    Returns
    -------
    Subformula
    """
    recipe = _recipe(data)
    if unknown := [name for name in terms if name not in recipe.terms]:
        raise ValueError(
            f"The model has no term {listing(unknown)}. It has {listing(recipe.terms)}."
        )
    intercept = [()] if () in recipe.terms.values() else []
    chosen = list(dict.fromkeys([*intercept, *(recipe.terms[name] for name in terms)]))
    info, matrix = _build(data, chosen)
    (name,) = data.response_names
    names = Table(data.frame, data.outside).names
    (left,) = expand(parse(data.formula or "")[0], names, [], intercept=False)
    response = ":".join(map(patsy_code, left))
    right = [":".join(map(patsy_code, term)) for term in chosen if term]
    right = (right or ["1"]) if intercept else ["0", *right]
    return Subformula(
        f"{response} ~ {' + '.join(right)}",
        pd.Series(data.y[:, 0], data.index, name=name, copy=True),
        pd.DataFrame(matrix, data.index, info.column_names),
        info,
        data.frame,
    )


def term_columns(data: Data, term: str) -> np.ndarray:
    """Return columns that span a formula's term, whichever others are in the model.

    The design's own will not do: patsy omits the levels that earlier terms cover.
    """
    if term not in data.qualitative_terms:
        return data.x[:, data.terms[term]]
    return _build(data, [_recipe(data).terms[term]])[1]


def _recipe(data: Data) -> Recipe:
    recipe = data.encoder.predictors
    if not isinstance(recipe, Recipe) or data.frame is None or data.y.shape[1] != 1:
        raise ValueError("Choosing among terms needs a formula with one response.")
    return recipe


def _build(data: Data, chosen: Terms) -> tuple[patsy.DesignInfo, np.ndarray]:
    recipe = _recipe(data)
    table = Table(data.frame, data.outside)
    variables = {variable.name: variable for variable in recipe.variables}
    bridges = {
        symbol: _Bridge(recipe.factors[symbol], variables, table)
        for symbol in symbols_of(chosen)
    }
    termlist = [patsy.Term([bridges[symbol] for symbol in term]) for term in chosen]
    (info,) = patsy.design_matrix_builders(
        [termlist], lambda: iter([table]), patsy.EvalEnvironment([])
    )
    matrix = np.ones((len(data.y), len(info.column_names)))
    if bridges:
        matrix = np.asarray(patsy.build_design_matrices([info], table)[0])
    return info, matrix


class _Bridge:
    """A learnt factor behind patsy's factor protocol."""

    origin = None

    def __init__(
        self, factor: Factor, variables: dict[str, Variable], training: Table
    ) -> None:
        self.factor, self.training = factor, training
        self.variables = [variables[name] for name in factor.inputs]
        found = training.read(factor.inputs)
        inputs = [found[name] for name in factor.inputs]
        replay = factor.expression.replay if factor.expression else None
        outcome = replay(inputs) if replay else Outcome(inputs[0])
        self.coded, self.contrast = factor.coded(outcome.values), outcome.contrast

    def name(self) -> str:
        return self.factor.name

    def memorize_passes_needed(self, state: Any, env: Any) -> int:
        return 0

    def eval(self, state: Any, data: Any) -> Any:
        coded, levels = self.coded, self.factor.levels
        if data is not self.training:
            wanted = {variable.name for variable in self.variables}
            matrices = {variable.name for variable in self.variables if variable.shape}
            table = as_new_table(data, wanted, matrices)
            coded = self.factor.encode(read_new(self.variables, table))
        if levels is None:
            return coded.astype(float)
        labels = np.fromiter([*levels, None], dtype=object)
        return C(labels[coded], self.contrast, levels)
