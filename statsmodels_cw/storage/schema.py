"""Format 2: the entries of a saved file, which docs/saving.md describes.

The keys written here are the format. A file names no class: where an entry has
several forms, its keys tell them apart. A key may be added if it has a default;
any other change needs a new format number and a migration.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..assign import Predictor, classifier, discriminant, features, neighbours, rules
from ..design import IndexLevel, data, encoder, estimable, factor, matrix, time
from ..design.objects import Named
from ..design.table import frame_beside
from ..engine import exact, fit, scaling
from ..engine.experts import choice as experts_choice
from ..engine.experts.method import ExpertsFit
from ..engine.mixture import fit as mixture
from ..engine.panel.fit import PanelFit, Surface
from ..engine.partition.effort import SearchReport
from ..evidence import domain, explanation, intervals, n_clusters
from ..families import family_record, read_family
from ..inference import base as inference
from ..inference.mixture import MixtureCovariance
from ..local import Components
from .codec import Writer
from .saved import FoldCalibration, Remains, Saved
from .trust import harmless

KEYS: dict[type, list[str]] = {}  # by the class that holds them today


class Entry(NamedTuple):
    """How a value becomes plain data, and back."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _record(forms: dict[Any, str], **inner: Entry) -> Entry:
    """Describe an object with these keys; later forms add theirs to the first's."""
    common, *others = forms.values()
    listed = [common, *(f"{common} {own}" for own in others)]
    keys = {cls: own.split() for cls, own in zip(forms, listed, strict=True) if cls}
    KEYS.update(keys)

    def convert(way: str, key: str, value: Any) -> Any:
        plain = value is None or key not in inner
        return value if plain else getattr(inner[key], way)(value)

    def write(value: Any) -> dict[str, Any]:
        own = keys[type(value)]
        return {key: convert("write", key, getattr(value, key)) for key in own}

    def read(entry: dict[str, Any]) -> Any:
        cls = min(
            (cls for cls, own in keys.items() if entry.keys() <= set(own)),
            key=lambda cls: len(keys[cls]),
        )
        return cls(**{key: convert("read", key, value) for key, value in entry.items()})

    return Entry(write, read)


def _each(entry: Entry, container: type = tuple) -> Entry:
    return Entry(
        lambda values: list(map(entry.write, values)),
        lambda values: container(map(entry.read, values)),
    )


def _by_key(entry: Entry) -> Entry:
    return Entry(
        lambda values: {key: entry.write(value) for key, value in values.items()},
        lambda values: {key: entry.read(value) for key, value in values.items()},
    )


# The data, and how new rows become its columns


def _write_named(named: Named) -> dict[str, Any]:
    if named.pickled is None:
        for name, value in harmless().items():
            if value is named.value:
                return {"name": name}
        writer = Writer()
        with suppress(TypeError):  # it cannot even be pickled
            writer.plain(named.value)
            if not writer.has_pickles:
                return {"value": named.value}
    state = named.__getstate__()
    return {"pickled": state["pickled"], "address": state.get("address", 0)}


def _read_named(entry: dict[str, Any]) -> Named:
    return Named(harmless()[entry["name"]]) if "name" in entry else Named(**entry)


_FACTOR = _record(
    {
        factor.Factor: """name code variables objects memory levels width row_by_row
            probe expected"""
    },
    variables=_each(_record({factor.Variable: "name kind lag labels"}), list),
    objects=_by_key(Entry(_write_named, _read_named)),
)
_SIDE = _record(
    {
        matrix.Design: """terms widths column_names factors constant_added by_position
            named"""
    },
    terms=_each(Entry(list, tuple), list),
    factors=_by_key(_FACTOR),
)
_SOURCE = Entry(
    lambda source: source.position if isinstance(source, IndexLevel) else source,
    lambda source: IndexLevel(source) if isinstance(source, int) else source,
)
_DATA = _record(
    {
        data.Names: """encoder response_names constant constant_value formula index
            n_given n_dropped shared response_lags group_dummies regularised""",
        data.Data: """y x positions frame outside weights groups time concomitant
            offset trials""",
        data.DataWithoutRows: "null_space",
    },
    encoder=_record(
        {
            encoder.Encoder: """predictors responses concomitant sources groups periods
                calendar past"""
        },
        predictors=_SIDE,
        responses=_SIDE,
        concomitant=_SIDE,
        sources=_by_key(_SOURCE),
        calendar=_record({time.Calendar: "periods ranked"}),
        past=_record({time.Series: "time groups values"}),
    ),
    null_space=_record({estimable.NullSpace: "columns lengths basis"}),
)


def _write_data(value: Any) -> dict[str, Any]:
    """Keep only the frame's columns that the model reads, and none of them twice."""
    entry = _DATA.write(value)
    if (frame := entry.get("frame")) is not None:
        table = value.table
        names = value.encoder.variables & table.places.keys()
        used = np.array(sorted(map(table.place, names)), int)
        in_x = value.encoder.predictors.copies(table)[used]
        own = frame.iloc[:, used[in_x < 0]]
        entry["frame"] = {"columns": frame.columns[used], "in_x": in_x, "others": own}
    return entry


def _read_data(entry: dict[str, Any]) -> Any:
    value = _DATA.read(entry)
    if (stored := entry.get("frame")) is None:
        return value
    return replace(value, frame=frame_beside(value.x, **stored))


# The estimates

_EQUATIONS = _each(
    _record(
        {
            exact.LocalFit: """intercept slopes tuning_value weight x_mean y_mean root
                df_model ssr df_resid estimable components centred shared_root""",
            mixture.Component: "sigma rows at_floor shape separated",
        },
        components=_record({Components: "rotations loadings weights covariances"}),
    )
)
_SCALING = _record(
    {
        scaling.Scaling: """x_mean x_sd factor basis y_mean y_sd y_factor variance
            mean_weight"""
    }
)
_SURFACE = _record({Surface: "coefficients entity_effects time_effects"})
_FIT = _record(
    {
        fit.Fit: "labels clusters scaling criterion min_size search names",
        mixture.MixtureFit: """components posterior proportions logits criteria n_params
            score held converged family inflation""",
        ExpertsFit: "logits shares",
        PanelFit: """surface alternative entity_labels observed effect_variances
            corrected df_resid within_squares row_effects""",
    },
    clusters=_EQUATIONS,
    components=_EQUATIONS,
    scaling=_SCALING,
    search=_record({SearchReport: "starts trace n_steps n_rows"}),
    criteria=_record({mixture.Criteria: "llf aic bic icl"}),
    surface=_SURFACE,
    alternative=_SURFACE,
    family=Entry(family_record, read_family),
)

# How a new row finds its cluster

_PREDICTOR = _record(
    {Predictor: "fit rule shares_of_group"},
    fit=_FIT,
    rule=_record(
        {rules.Rule: "name features classify priors trust"},
        features=_record({features.Features: "mean axes"}),
        classify=_record(
            {
                None: "",
                discriminant.Linear: "whitening means log_priors",
                discriminant.Quadratic: "whitenings means offsets",
                neighbours.Neighbours: "whitening points votes k aggregated",
                classifier.Classifier: "estimator n_clusters",
            }
        ),
    ),
)

# The choice of K, and what outlives the rows

_EVIDENCE = _record(
    {
        explanation.Evidence: """verdict n_clusters statistic null_statistics pvalue
            n_rows features figures"""
    }
)
_TRIAL = _record(
    {
        None: "n_clusters",
        n_clusters.Trial: "figures kept reason",
        experts_choice.Trial: "alpha rmse",
    }
)
_REMAINS = _record(
    {Remains: "figures cluster_figures covariance evidence domain calibrations"},
    covariance=_record(
        {
            inference.Covariance: """root df cov_type note use_t logit_root wishart_df
                shared_df mixture separate""",
            MixtureCovariance: "ancillary_roots",
        },
        mixture=_record({inference.MixtureEstimate: "coefficients errors"}),
    ),
    evidence=_EVIDENCE,
    domain=_record(
        {domain.Domain: "clusters scaling held_out"},
        clusters=_EQUATIONS,
        scaling=_SCALING,
    ),
    calibrations=_by_key(
        _record(
            {
                intervals.Calibration: "scores score_df fits matches variance_factors",
                FoldCalibration: "predictors",
            },
            fits=_each(_FIT),
            predictors=_each(_PREDICTOR),
        )
    ),
)

SAVED = _record(
    {
        Saved: """model options data fit predictor assign seed disp penalty request
            choice remains"""
    },
    data=Entry(_write_data, _read_data),
    fit=_FIT,
    predictor=_PREDICTOR,
    request=_record(
        {
            inference.CovarianceRequest: """kind groups lag_weights use_correction
                df_correction use_t"""
        }
    ),
    choice=_record(
        {
            None: "trials",
            n_clusters.Choice: "evidence",
            experts_choice.ExpertsChoice: "chosen",
        },
        trials=_each(_TRIAL),
        chosen=_TRIAL,
        evidence=_EVIDENCE,
    ),
    remains=_REMAINS,
)
