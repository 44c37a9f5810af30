import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import statsmodels_cw as cw


def by_refitting(terms, frame, direction, criterion):
    """The same rules, with a statsmodels fit for every candidate."""

    def fit(model):
        formula = " + ".join(["y ~ 1", *sorted(model)])
        return smf.wls(formula, frame, weights=frame["w"]).fit()

    def inside(small, large):
        return set(small.split(":")) < set(large.split(":"))

    model, path = set() if direction == "forward" else set(terms), []
    while True:
        drops = [t for t in model if not any(inside(t, other) for other in model)]
        out = set(terms) - model
        adds = [t for t in out if not any(inside(other, t) for other in out)]
        drops, adds = drops * (direction != "forward"), adds * (direction != "backward")
        now, fits = fit(model), {t: fit(model ^ {t}) for t in drops + adds}
        if criterion == "f":
            gains = {t: now.compare_f_test(fits[t])[1] - 0.1 for t in drops}
            if max(gains.values(), default=0) <= 0:
                gains = {t: 0.05 - fits[t].compare_f_test(now)[1] for t in adds}
        else:
            gains = {
                t: getattr(now, criterion) - getattr(fits[t], criterion) for t in fits
            }
        if max(gains.values(), default=0) <= 0:
            return path, now
        path.append(max(gains, key=gains.get))
        model ^= {path[-1]}


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize("criterion", ["aic", "bic", "f"])
def test_matches_refitting(frame, direction, criterion):
    terms = ["a", "b", "c", "g", "h", "a:g", "g:h", "b:c", "c:h"]
    frame.loc["row 0", "c"] = np.nan
    path, expected = by_refitting(terms, frame[1:], direction, criterion)
    formula = "y ~ " + " + ".join(terms)
    chosen = cw.stepwise(formula, frame, direction, criterion, weights="w")
    assert path
    assert list(chosen.history["term"][1:]) == path
    last = chosen.history.iloc[-1][["aic", "bic", "df_resid"]].astype(float)
    assert_allclose(last, [expected.aic, expected.bic, expected.df_resid])
    assert_allclose(chosen.results.predict(frame), expected.predict(frame))


def test_a_dropped_term_can_return():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(25, 8)), columns=list("yabcdefg")).assign(
        w=1.0
    )
    for seed in range(200):
        data["y"] = np.random.default_rng(seed).normal(size=25)
        mixed = data.assign(
            a=data.b + data.c + data.a / 2, d=data.e - data.b + data.d / 2
        )
        history = cw.stepwise("y ~ . - w", mixed).history
        if "add" in set(history["action"]):
            break
    assert "add" in set(history["action"])
    path, _ = by_refitting(list("abcdefg"), mixed, "both", "aic")
    assert list(history["term"][1:]) == path


def test_levels_are_coded_afresh_without_an_intercept(frame):
    frame["y"] = 5 + 3 * (frame["h"] == "u") + frame["c"]
    chosen = cw.stepwise("y ~ 0 + g + h", frame, criterion="bic")
    assert chosen.terms == ["h"]
    assert_allclose(chosen.history["ssr"].iloc[-1], smf.ols("y ~ h", frame).fit().ssr)


def test_redundant_terms_and_exact_fits(frame):
    frame["total"] = frame["a"] + frame["b"]
    first = cw.stepwise("y ~ a + b + total", frame).history.loc[1]
    assert (first["term"], first["df"]) == ("total", 0)
    for criterion in "aic", "f":
        for direction in "forward", "both":
            chosen = cw.stepwise("total ~ a + c + b + g", frame, direction, criterion)
            assert chosen.terms == ["Intercept", "a", "b"]


def test_more_terms_than_rows():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("x")
    data["x0"] += 9 * data["x7"]
    chosen = cw.stepwise("x0 ~ .", data, "forward", "f", alpha_enter=0.001)
    assert chosen.terms == ["Intercept", "x7"]
    with pytest.raises(ValueError, match="direction='forward'"):
        cw.stepwise("x0 ~ .", data)


def test_sees_the_callers_functions_and_can_keep_nothing(frame):
    def half(values):
        return values / 2

    chosen = cw.stepwise("c ~ half(w)", frame, criterion="bic")
    assert chosen.terms == ["Intercept"]
    assert_allclose(chosen.results.params, frame["c"].mean())


def test_searched_cluster_gets_no_pvalue(frame):
    cluster = cw.clusterwise_ols("y ~ a + b + c", frame, n_clusters=2).fit().clusters[0]
    chosen = cw.stepwise(cluster, criterion="bic")
    rows = frame.loc[cluster.row_labels]
    assert chosen.terms == cw.stepwise("y ~ a + b + c", rows, criterion="bic").terms
    assert chosen.history["pvalue"].isna().all()
    with pytest.raises(cw.InvalidStatisticError, match="chosen to fit well"):
        _ = chosen.results
    with pytest.raises(cw.InvalidStatisticError, match="partial F"):
        cw.stepwise(cluster, criterion="f")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"direction": "up"}, "direction='up'"),
        ("y ~ a", {"criterion": "r2"}, "criterion='r2'"),
        ("y ~ a", {"alpha_enter": 0.2}, "cannot be the larger"),
        ("y ~ a", {"weights": np.arange(48)}, "weight zero"),
        ("y + b ~ a", {}, "one response"),
        ("c ~ 0 + w", {"criterion": "bic"}, "intercept"),
    ],
)
def test_refusals(frame, formula, options, message):
    with pytest.raises(ValueError, match=message):
        cw.stepwise(formula, frame, **options)


def test_an_empty_cell_does_not_cost_the_cube_of_a_year():
    data = pd.DataFrame({"t": np.arange(1980.0, 2020), "a": [0, 0, 0, 1, 1] * 8})
    data["b"] = [0, 1, 2, 0, 1] * 8
    noise = np.random.default_rng(0).normal(size=40) / 10
    data["y"] = ((data.t - 2000) / 10) ** 3 + 5 * data.a * data.b + noise
    found = cw.stepwise("y ~ t + I(t**2) + I(t**3) + C(a) * C(b)", data, "backward")
    assert "C(a):C(b)" in found.terms
    last = found.history.iloc[-1]
    assert found.results.ssr == pytest.approx(last["ssr"], rel=1e-6)
    assert found.results.df_resid == last["df_resid"]
