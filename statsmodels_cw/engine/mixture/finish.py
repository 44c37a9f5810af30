"""Between a mixture's parameters on the working matrix and its reported fit."""

from dataclasses import replace

import numpy as np

from ..capacity import packing_error
from ..exact import LocalFit
from ..partition.fitting import first_rows
from ..sample import Sample
from ..scaling import fit_scaling
from ..specification import Specification
from ..working_matrix import WorkingMatrix
from .fit import Component, Criteria, MixtureFit, own_component
from .likelihood import Expectation, by_unit, exponents
from .steps import Mixture

_NEGLIGIBLE = 1e-12  # a membership that must not make a coefficient estimable
# Rows determine no coefficient if their own linear predictor has this standard error.
_UNDETERMINED = 10.0


def parameters_of(mixture: Mixture, fit: MixtureFit) -> np.ndarray:
    """Return the fit as the search holds it, (1, K, w); K is the fit's own."""
    sample, matrix, gate = mixture.sample, mixture.problem.matrix, mixture.gate
    theta = np.zeros((len(fit.components), mixture.gate_block.stop))
    z = matrix.z[:, 1 - matrix.intercept : -1]
    eta = (fit.predictions(sample.x)[..., 0] - matrix.y_origin) / matrix.y_unit
    coef = np.linalg.lstsq(z.T @ z, z.T @ eta, rcond=None)[0]
    theta[:, 1 - matrix.intercept : mixture.blocks[0].stop] = coef.T
    ancillary = fit.parameters(sample.take(slice(1)))[1:]
    for block, values in zip(mixture.blocks[1:], ancillary, strict=True):
        theta[:, block] = values
    values = np.ones((1, 1))
    if gate.width > 1:
        values = by_unit(mixture.problem, fit.concomitant_of(sample))
    to_gate = gate.z.T @ values / len(values)  # its columns are orthonormal
    if fit.inflation is not None and gate.width > 1:
        theta[:, mixture.blocks[-1]] = to_gate @ fit.inflation
    logits = to_gate @ fit.logits if gate.width > 1 else np.log(fit.proportions)[None]
    theta[:, mixture.gate_block] = logits.T - logits.mean(axis=1)
    theta[:, mixture.common] = theta[0, mixture.common]
    return theta[None]


def equations_of(matrix: WorkingMatrix, theta: np.ndarray) -> np.ndarray:
    """Return the coefficients of parameters (..., w) in the user's units."""
    coef = theta[..., : matrix.z.shape[1] - 1, None]
    return matrix.equations(coef[..., 0, :], coef[..., 1:, :])[..., 0]


def finish(spec: Specification, mixture: Mixture, theta: np.ndarray) -> MixtureFit:
    """Return the fit at a maximum (1, K, w), its components largest first."""
    problem, sample, family = mixture.problem, mixture.sample, mixture.family
    theta, gate, basis = theta.copy(), mixture.gate_block, mixture.gate.basis
    shares = mixture.expect(mixture.log_joint(theta)).shares
    exact = _least_squares if family.least_squares else _scored
    planes, separated = exact(spec, mixture, theta, shares)
    eta = np.stack([plane.predict(sample.x)[:, 0] for plane in planes])
    eta += 0.0 if sample.offset is None else sample.offset
    parameters = [eta, *mixture.parameters(theta[0])[1:]]
    prior = mixture.gate.log_prior(theta[..., gate])
    logs = mixture.by_units(family.log_density(mixture.response, *parameters)) + prior
    found = mixture.expect(logs)
    labels, order = _labels_and_order(mixture, logs, found)

    fitted = family.mean(mixture.response, *own_component(parameters, labels))
    ssr = np.bincount(labels, sample.w * (sample.y[:, 0] - fitted) ** 2)
    rows, sizes, components = mixture.rows_in(shares)[0], np.bincount(labels), []
    for k in order:
        df_resid = int(sizes[k]) - spec.geometry.intercept - planes[k].df_model
        own: dict = vars(planes[k]) | {"ssr": ssr[k, None], "df_resid": df_resid}
        own |= {"rows": float(rows[k]), "separated": bool(separated[k])}
        components.append(Component(**own, **_ancillary(mixture, theta[0, k])))
    textbook = family.least_squares and mixture.known is not None
    scaling = problem.matrix.scaling
    if problem.sample is not sample:
        scaling = fit_scaling(sample, spec.geometry)
    n_params = count_parameters(mixture)
    criteria = _criteria(found, n_params, len(sample))
    return MixtureFit(
        labels=np.argsort(order)[labels],
        clusters=tuple((planes[k] for k in order) if textbook else components),
        scaling=scaling,
        criterion=-criteria.llf,
        min_size=problem.min_size,
        components=tuple(components),
        posterior=problem.per_row(found.shares[0, order]).T,
        proportions=np.exp(prior[0, order]).mean(axis=1),
        logits=basis @ (theta[0, order, gate] - theta[0, order[0], gate]).T,
        criteria=criteria,
        n_params=n_params,
        score=criteria.bic + _small_sample_penalty(mixture, n_params, rows),
        held=bool(found.cost[0] > 0),
        converged=True,
        family=family,
        inflation=basis @ theta[0, 0, mixture.blocks[-1]] if family.inflated else None,
    )


def _labels_and_order(
    mixture: Mixture, logs: np.ndarray, found: Expectation
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' labels, and the components from the largest down."""
    problem, searched = mixture.problem, mixture.known is None
    of_units = mixture.labels(logs) if searched else found.shares.argmax(axis=1)
    labels = problem.per_row(of_units[0])
    sizes = np.bincount(labels, minlength=problem.n_clusters)
    if np.isinf(found.cost[0]) or not sizes.all():
        raise packing_error(problem)
    ties = first_rows(labels) if searched else np.arange(len(sizes))
    return labels, np.lexsort((ties, -sizes))


def _criteria(found: Expectation, n_params: int, n_rows: int) -> Criteria:
    llf = float(found.by_unit.sum())
    bic = -2 * llf + n_params * float(np.log(n_rows))
    doubt = -2 * float(np.log(found.shares.max(axis=1)).sum())
    return Criteria(llf, 2 * (n_params - llf), bic, bic + doubt)


def count_parameters(mixture: Mixture) -> int:
    """Return the number of free parameters."""
    places, matrix = mixture.places, mixture.problem.matrix
    redundant = len(places) * (matrix.z.shape[1] - 2 - matrix.rank)
    return len(np.unique(places[places >= 0])) - redundant


def _small_sample_penalty(mixture: Mixture, n_params: int, rows: np.ndarray) -> float:
    """Return Hurvich and Tsai's (1989) term for each set of rows with one scale."""
    used = n_params - (len(rows) - 1) * mixture.gate.width
    first = slice(mixture.gate_block.start)
    own = np.sum(~mixture.common[first] & (mixture.places[0, first] >= 0))
    if mixture.equal:
        own, rows = used, rows.sum(keepdims=True)
    else:  # the common parameters are divided as the rows are
        own = own + (used - len(rows) * own) * rows / rows.sum()
    return float(np.sum(2 * own * (own + 1) / np.maximum(rows - own - 1, 1)))


def _ancillary(mixture: Mixture, theta: np.ndarray) -> dict:
    """Return a component's scale and shape, as `Component` has them."""
    family, first = mixture.family, mixture.blocks[0].stop
    scaled = bool(family.scale_name)
    return {
        "sigma": float(np.exp(theta[first])) if scaled else np.nan,
        "at_floor": scaled and bool(theta[first] <= mixture.floor),
        "shape": float(np.exp(theta[first + scaled])) if family.shape else np.nan,
    }


def _weighted(rows: Sample, weights: np.ndarray, kept: np.ndarray) -> Sample:
    part = Sample(rows.x, rows.y, weights)
    return part if kept.all() or not kept.any() else part.take(np.flatnonzero(kept))


def _least_squares(
    spec: Specification, mixture: Mixture, theta: np.ndarray, shares: np.ndarray
) -> tuple[list[LocalFit], np.ndarray]:
    """As `_scored`, by a last, exact step of EM, whose scales go into `theta`."""
    problem, scale = mixture.problem, mixture.blocks[1].start
    linear, rows = problem.sample, mixture.rows_in(shares)
    parts = [
        _weighted(linear, linear.w * share, share > _NEGLIGIBLE)
        for share in problem.per_row(shares[0])
    ]
    precisions = np.exp(2 * (theta[0, :, scale].min() - theta[0, :, scale]))
    tuning = np.zeros(len(parts))
    planes = spec.fit_clusters(parts, tuning, problem.matrix.scaling, precisions)
    unit = problem.matrix.y_unit * np.sqrt(problem.matrix.scaling.mean_weight)
    ssr = np.concatenate([plane.ssr for plane in planes])[None] / unit**2
    theta[..., scale] = mixture.log_scales(ssr, rows) + np.log(unit)
    theta[:] = mixture.clip(theta)
    mixture.keep_wide(theta, rows)
    return planes, np.zeros(len(planes), bool)


def _scored(
    spec: Specification, mixture: Mixture, theta: np.ndarray, shares: np.ndarray
) -> tuple[list[LocalFit], np.ndarray]:
    """Return the equations under the last working weights, and which are separated."""
    problem, family, matrix = mixture.problem, mixture.family, mixture.problem.matrix
    memberships, linear = problem.per_row(shares[0]), problem.sample
    working = family.working(mixture.response, *mixture.parameters(theta[0]))[0]
    weights = memberships * working.weight + 1e-300
    if (powers := exponents(family, mixture.sample)) is not None:
        weights *= powers

    def factorise(kept: np.ndarray) -> list[LocalFit]:
        parts = [_weighted(linear, *pair) for pair in zip(weights, kept, strict=True)]
        return spec.fit_clusters(parts, np.zeros(len(parts)), matrix.scaling)

    present = memberships > _NEGLIGIBLE
    planes = factorise(present)
    unit = matrix.y_unit if family.scale_name else max(matrix.y_unit, 1.0)
    most = (_UNDETERMINED * unit) ** 2
    lost = present & (weights * most < 1)  # no other row can have so large an error
    for plane, own in zip(planes, lost, strict=True):
        root = plane.own_root
        if plane.shared_root is not None:
            root = np.hstack([root, plane.shared_root])
        own[own] = np.sum((root[0] + linear.x[own] @ root[1:]) ** 2, axis=1) > most
    estimable = np.array([plane.estimable for plane in planes])
    left = estimable
    if lost.any():
        left = np.array([plane.estimable for plane in factorise(present & ~lost)])
        left &= np.any(present & ~lost, axis=1, keepdims=True)
    separated = np.any(left < estimable, axis=1) & np.any(lost & (memberships > 0.5), 1)
    equations = equations_of(matrix, theta[0])[..., None]
    planes = [
        replace(plane, intercept=coef[0], slopes=coef[1:], estimable=known)
        for plane, coef, known in zip(planes, equations, left, strict=True)
    ]
    return planes, separated
