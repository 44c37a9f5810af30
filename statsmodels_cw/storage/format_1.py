"""Open the files of release 0.1.0, whose records mirror the classes of that time."""

import datetime
import io
import pickle
import warnings
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ..assign import Predictor
from ..assign.classifier import Classifier
from ..assign.discriminant import Linear, Quadratic
from ..assign.features import Features
from ..assign.neighbours import Neighbours
from ..assign.rules import Rule
from ..design import probes
from ..design.data import Data, DataWithoutRows
from ..design.encoder import Encoder
from ..design.factor import Factor, Variable
from ..design.matrix import Design
from ..design.objects import Named
from ..design.values import as_index
from ..engine.exact import LocalFit
from ..engine.fit import Fit
from ..engine.mixture.fit import Component, Criteria, MixtureFit
from ..engine.partition.effort import SearchReport
from ..engine.scaling import Scaling
from ..evidence.n_clusters import Choice, Trial
from ..inference.base import Covariance
from ..local import Components
from ..report.equations import Equations
from ..report.tables import Report, Table
from .codec import Reader
from .saved import FoldCalibration, Remains, Saved
from .trust import harmless, require_harmless

_UNCHANGED: dict[str, Any] = {
    "fit": Fit,
    "components": Components,
    "scaling": Scaling,
    "search": SearchReport,
    "criteria": Criteria,
    "predictor": Predictor,
    "rule": Rule,
    "features": Features,
    "lda": Linear,
    "qda": Quadratic,
    "knn": Neighbours,
    "classifier": Classifier,
    "table": Table,
}
_KINDS = {"f": "number", "i": "integer", "u": "integer", "b": "boolean"}


class _Reader(Reader):
    """In format 1 every JSON object is ``{kind: content}``."""

    centred = True  # whether the equations have an intercept

    def value(self, plain: Any) -> Any:
        if not isinstance(plain, dict):
            return super().value(plain)
        ((kind, content),) = plain.items()
        if kind == "record":
            fields = {name: self.value(value) for name, value in content[1].items()}
            return self._record(content[0], fields)
        if kind == "pickle" and (cell := _named(*self.value(content))).pickled is None:
            return cell.value
        if kind == "timestamp":
            moment, zone = pd.Timestamp(content[0]), content[1]
            return moment if zone is None else self.build("zoned", [[moment], zone])[0]
        scalars = {
            "timedelta": pd.Timedelta,
            "period": pd.Period,
            "interval": pd.Interval,
        }
        return (
            scalars[kind](*self.value(content))
            if kind in scalars
            else self.build(kind, content)
        )

    def _record(self, kind: str, fields: dict[str, Any]) -> Any:
        if kind in _UNCHANGED:
            return _UNCHANGED[kind](**fields)
        if kind in ("equation", "mixture component"):
            fields |= {"tuning_value": fields.pop("level"), "centred": self.centred}
            return (LocalFit if kind == "equation" else Component)(**fields)
        if kind == "mixture":
            del fields["theta"]
            return MixtureFit(**fields)
        if kind == "summary":
            report = Report(fields["tables"], headline=fields["headline"])
            report.extra_txt = fields["extra_txt"]
            return report
        # A symbol is a dict's key, and needs only its name.
        return fields["name"] if kind == "symbol" else SimpleNamespace(**fields)


def migrate(document: Any, array: Callable[[int], np.ndarray], trusted: bool) -> Saved:
    """Return a format-1 document as today's saved fit."""
    reader, plain = _Reader(array, trusted), dict(zip(*document["dict"], strict=True))
    if "data" not in plain:
        reader.centred = plain["intercept"]
        return _without_rows({k: reader.value(v) for k, v in plain.items()}, trusted)
    rows = reader.value(plain.pop("data"))
    reader.centred = rows.constant is not None
    old = {key: reader.value(value) for key, value in plain.items()}
    names = (
        "response_names constant formula index n_given n_dropped y x positions frame"
    )
    fields = {
        n: getattr(rows, n)
        for n in f"{names} outside weights groups concomitant".split()
    }
    encoder = _encoder(rows.encoder, rows.response_names, trusted)
    value = 1.0 if rows.constant is None else float(rows.x[0, rows.constant])
    data = Data(
        encoder=replace(encoder, groups=rows.group_names),
        constant_value=value,
        **fields,
    )
    old |= {"data": data, "choice": old["choice"] and _choice(old["choice"])}
    return Saved(**old)


def _choice(old: Any) -> Choice:
    criteria = getattr(old, "criteria", [None] * len(old.verdicts))
    trials = (
        Trial(
            v.n_clusters,
            found._asdict() if found else {"score": v.score},
            v.kept,
            v.reason,
        )
        for v, found in zip(old.verdicts, criteria, strict=True)
    )
    return Choice(tuple(trials))


def _without_rows(old: dict[str, Any], trusted: bool) -> Saved:
    names, figures, fit = old["names"], old["values"], old["predictor"].fit
    constant, responses = names["constant"], names["response_names"]
    value = 1.0
    if constant is not None and (
        first := np.asarray(old["clusters"][0]["params"])[constant]
    ):
        value = fit.clusters[0].intercept[0] / first
    data = DataWithoutRows(
        encoder=_encoder(old["encoder"], responses, trusted),
        response_names=responses,
        constant=constant,
        constant_value=value,
        formula=names["formula"],
        index=pd.RangeIndex(0) if old["labelled"] else None,
        n_given=figures["nobs"],
        n_dropped=0,
        null_space=None,
    )
    options: dict[str, Any] = {"n_clusters": len(fit.clusters)}
    if old["model"] == "ClusterwiseRedundancy":  # its blocks' importance is a figure
        options["blocks"] = {
            "all": [n for j, n in enumerate(data.column_names) if j != constant]
        }
    del figures["search"]
    figures["equations"] = Equations(figures["equations"])
    share = old["n_validated"] / figures["nobs"]
    calibrations: dict[Any, Any] = {
        key: _calibration(kept, fit, share) for key, kept in old["calibrations"].items()
    }
    covariance = _covariance(old["clusters"], data) if "cov_type" in figures else None
    remains = Remains(figures, old["clusters"], covariance, calibrations=calibrations)
    return Saved(old["model"], options, data, fit, old["predictor"], remains=remains)


def _covariance(parts: list[dict[str, Any]], data: DataWithoutRows) -> Covariance:
    """Join the clusters' roots, which are in the design's order."""
    roots = [part.pop("covariance_root") for part in parts]
    width, count = max(root.shape[1] for root in roots), len(data.response_names)
    textbook = parts[0]["textbook"]  # its clusters are independent
    joint = np.zeros(
        (len(roots), len(roots[0]) + 1, width * (len(roots) if textbook else 1))
    )
    for i, root in enumerate(roots):
        joint[i, 1:, i * width * textbook :][:, : root.shape[1]] = root
    if data.constant is not None:
        joint[:, 0] = joint[:, data.constant + 1] * data.constant_value
        joint = np.delete(joint, data.constant + 1, axis=1)
    df = np.array([part["df_resid_inference"] for part in parts[::count]], float)
    return Covariance(
        joint.reshape(-1, count, *joint.shape[1:]), df, parts[0]["cov_type"], ""
    )


def _calibration(kept: dict[str, Any], fit: Fit, share: float) -> FoldCalibration:
    folds = tuple(fold.without_rows() for fold in kept["folds"] or ())
    fits = tuple(fold.fit for fold in folds) or (fit, fit)
    df = np.full((2, kept["scores"].shape[1]), np.inf)
    return FoldCalibration(
        kept["scores"], df, fits, np.empty(0), np.array(share), folds
    )


def _encoder(old: Any, responses: list[str], trusted: bool) -> Encoder:
    grouped = old.group_labels is not None
    membership = old.concomitant and _design(old.concomitant, trusted)
    if membership and membership.by_position:
        membership = membership.constant_first()
    plain = all(name.isidentifier() for name in responses)
    return Encoder(
        _design(old.predictors, trusted),
        Design.of_columns(responses, named=True) if plain else None,
        membership,
        {"groups": old.group_column} if grouped else {},
        as_index(old.group_labels) if grouped else None,
    )


def _design(old: Any, trusted: bool) -> Design:
    names = old.column_names
    if hasattr(old, "named"):  # no formula
        place = old.constant[0] if old.constant else None
        design = Design.of_columns(names, old.named, place)
        given = names[old.constant_added :]
        return replace(design, constant_added=old.constant_added, by_position=given)
    variables = {variable.name: _variable(variable) for variable in old.variables}
    terms = list(old.terms.values())
    crossed = {name for term in terms if len(term) > 1 for name in term}
    factors = {
        name: _factor(found, variables, trusted)
        for name, found in old.factors.items()
        if found.expression
        or name in crossed
        or variables[name].kind not in ("number", "integer")
    }
    # An intercept that was added left one factor with a column for each level.
    pure = [
        p for p in old.products if p and all(part.contrast is not None for part in p)
    ]
    full = bool(pure) and all(
        part.contrast.shape[0] == part.contrast.shape[1] for part in pure[0]
    )
    widths = [run.stop - run.start for run in old.slices.values()]
    return Design(terms, widths, names, factors, () in terms and full)


def _variable(old: Any) -> Variable:
    kind = "matrix" if old.shape else _KINDS.get(old.kind, "label")
    return Variable(old.name, kind, 0, old.labels or old.categories)


def _factor(old: Any, variables: dict[str, Variable], trusted: bool) -> Factor:
    code = old.expression
    if code is None:
        return Factor(
            old.name, None, [variables[old.name]], levels=old.levels, width=old.width
        )
    objects = {kept.name: _named(kept.pickled or b"") for kept in code.captured}
    inputs = [variables[name] for name in code.inputs]
    factor = Factor(
        old.name, code.code, inputs, objects, code.memory, old.levels, old.width
    )
    if not trusted:
        require_harmless(factor)
    own = any(named.pickled is not None for named in objects.values())
    if not code.probe:  # it went with the rows, and left its verdict
        factor.row_by_row = code.row_by_row
        if own:
            warnings.warn(
                f"{old.name!r} uses a function of your own, and a file of this age "
                "without rows cannot show whether it has changed. Check a known "
                "prediction, or fit again.",
                stacklevel=2,
            )
        return factor
    # The old probe is made of training rows, so it is used once and replaced.
    expected = [probes.plain(value) for value in code.expected]
    try:
        same = probes.agree(
            probes.outputs(factor.program(), code.probe, False), expected
        )
    except ValueError:  # the function is not defined here
        same = False
    factor.row_by_row = same or own
    if own:
        factor.probe = [probes.made_up(values) for values in code.probe]
        factor.expected = ["unknown"] * len(factor.probe[0])
        if same:
            factor.expected = probes.outputs(factor.program(), factor.probe)
    return factor


def _named(pickled: bytes) -> Named:
    """Read modules, NumPy's functions and constants without running the pickle."""
    try:
        return Named(_interpreted(_Inert(io.BytesIO(pickled)).load()))
    except (
        pickle.UnpicklingError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
    ):
        return Named(pickled=pickled)


class _Call:
    """Stands for whatever a pickle names, and notes what is done with it."""

    name = ""
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Inert(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return type("Call", (_Call,), {"name": f"{module.partition('.')[0]}.{name}"})


def _interpreted(value: Any) -> Any:
    if isinstance(value, type):  # a function or a class, by name
        return harmless()[value.name.replace("scipy.", "scipy.special.")]  # type: ignore[attr-defined]
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(_interpreted, value))
    if type(value) is dict:
        return dict(_interpreted(list(value.items())))
    if not isinstance(value, _Call):
        return value
    if value.name == "numpy._reconstruct":
        _, shape, dtype, fortran, cells = _interpreted(value.state)
        flat = (
            np.array(cells, object) if dtype.hasobject else np.frombuffer(cells, dtype)
        )
        return flat.reshape(
            shape, order="F" if fortran and not dtype.hasobject else "C"
        )
    if value.name == "patsy.stateful_transform":
        known = {
            getattr(f, "__patsy_stateful_transform__", None): f
            for f in harmless().values()
        }
        return {f"patsy.{cls.__name__}": f for cls, f in known.items() if cls}[
            value.arguments[0].name
        ]
    return _PICKLED[value.name](*_interpreted(value.arguments))


_PICKLED: dict[str, Callable[..., Any]] = {
    "importlib.import_module": lambda name: harmless()[name],
    "numpy._ufunc_reconstruct": lambda _, name: harmless()[f"numpy.{name}"],
    "numpy.dtype": lambda code, *_: np.dtype(code),
    "numpy.scalar": lambda dtype, raw: np.frombuffer(raw, dtype)[0],
    "decimal.Decimal": Decimal,
    "datetime.time": datetime.time,
    "datetime.timedelta": datetime.timedelta,
    "builtins.range": range,
    "builtins.slice": slice,
    "pandas.Index": pd.Index,
    "pandas.Series": pd.Series,
    "pandas.DataFrame": pd.DataFrame,
}
