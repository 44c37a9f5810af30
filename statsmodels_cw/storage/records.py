"""The kinds of record in a saved file, and the classes that hold them today.

A file knows a record by its kind and its fields' names, never by a class or a
module. Classes may move, change name or gain fields that have defaults. Any other
change of fields needs a new format number, and `build` must then convert the old.
"""

from dataclasses import fields, is_dataclass
from typing import Any

from ..assign import discriminant, features, neighbours, predictor, rules
from ..design import (
    captured,
    coding,
    columns,
    data,
    encoder,
    expression,
    factor,
    matrix,
    syntax,
    variable,
)
from ..engine import exact, method, scaling
from ..engine.mixture import method as mixture
from ..engine.partition import search
from ..evidence import bic, choice
from ..local import Components
from ..report import tables

CLASSES: dict[str, Any] = {
    # The training rows, and how new rows become their columns
    "rows": data.Data,
    "encoder": encoder.RowEncoder,
    "columns": columns.Columns,
    "formula side": matrix.Recipe,
    "symbol": syntax.Symbol,
    "variable": variable.Variable,
    "factor": factor.Factor,
    "contrast": coding.Part,
    "expression": expression.Expression,
    "named object": captured.Captured,
    # The fit
    "fit": method.Fit,
    "equation": exact.LocalFit,
    "components": Components,
    "scaling": scaling.Scaling,
    "search": search.SearchReport,
    "choice": choice.Choice,
    "verdict": choice.Verdict,
    "mixture": mixture.MixtureFit,
    "mixture component": mixture.Component,
    "criteria": mixture.Criteria,
    "choice by BIC": bic.BicChoice,
    # Assignment
    "predictor": predictor.Predictor,
    "rule": rules.Rule,
    "features": features.Features,
    "lda": discriminant.Linear,
    "qda": discriminant.Quadratic,
    "knn": neighbours.Neighbours,
    "classifier": rules._Foreign,
    # A summary that outlives its rows
    "summary": tables.Report,
    "table": tables.Table,
}
KINDS = {cls: kind for kind, cls in CLASSES.items()}


def fields_of(record: Any) -> dict[str, Any]:
    """Return a record's fields by name."""
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    return record._asdict() if hasattr(record, "_asdict") else record.__getstate__()


def build(kind: str, values: dict[str, Any]) -> Any:
    """Return the record that has these fields."""
    cls = CLASSES[kind]
    if "level" in values:
        values["tuning_value"] = values.pop("level")
    if "group_column" in values:
        column, grouped = values.pop("group_column"), values["group_labels"] is not None
        values["sources"] = {"groups": column} if grouped else {}
    if is_dataclass(cls) or hasattr(cls, "_asdict"):
        return CLASSES[kind](**values)
    record = object.__new__(cls)
    vars(record).update(values)
    return record
