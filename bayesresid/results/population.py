"""The lifetime of people with given covariates, and of the whole population at onset."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bayesresid.cohort import Cohort, Design
from bayesresid.families.lifetime import RESIDUAL, SURVIVAL, Lifetime
from bayesresid.numerics.arrays import Array, log, log1mexp
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.resample import replicate_weights
from bayesresid.observation.rows import Rows
from bayesresid.observation.sample import Sample

_BINS = 24
#: From this many rows, those within a cell of this width in log time, and in log odds of cure, are
#: merged, if the draws leave their differences less than this variance.
_MERGE_FROM, _CELL, _AGREEMENT = 5000, 0.01, 1e-3


class Blend(Lifetime):
    """A batch of lifetimes, each stretched by several factors and mixed, and partly cured.

    `log_stretch` and `shares` have the axes (draw, 1, node), and `cured` has (draw, 1). If
    `at_onset` the cured are part of the curve, which then levels off. `log_mean` is always that
    of the susceptible.
    """

    def __init__(
        self, base: Lifetime, log_stretch: Array, shares: Array, cured: Array, at_onset: bool
    ) -> None:
        self.base, self.log_stretch, self.shares = base, log_stretch, shares
        self.cured, self.at_onset, self.parameters = cured, at_onset, {}

    @cached_property
    def _masses(self) -> np.ndarray:
        return self.shares * np.exp(self.log_stretch)

    @cached_property
    def log_mean(self) -> Array:  # type: ignore[override]
        return self.base.log_mean + np.log(self._masses.sum(-1))

    @property
    def susceptible(self) -> "Blend":
        return Blend(self.base, self.log_stretch, self.shares, self.cured, at_onset=False)

    def log_term(self, term: Array, log_time: Array) -> Array:
        shifted = np.atleast_1d(log_time)[..., None] - self.log_stretch
        terms = self.base.log_term(term, shifted.reshape(len(shifted), -1)).reshape(shifted.shape)
        shares = (
            self._masses / self._masses.sum(-1, keepdims=True) if term == RESIDUAL else self.shares
        )
        top = np.maximum(terms.max(-1), -1e300)
        value = top + log((np.exp(terms - top[..., None]) * shares).sum(-1))
        if not self.at_onset or term == RESIDUAL:
            return value
        value = value + np.log1p(-self.cured)
        return np.logaddexp(value, log(self.cured)) if term == SURVIVAL else value

    def restricted_mean(self, time: Array) -> Array:
        area = super().restricted_mean(time)
        return self.cured * time + (1 - self.cured) * area if self.at_onset else area


def cured_share(model: SurvivalModel, cure_predictors: Any) -> np.ndarray:
    if model.cure is None:
        return np.zeros((len(model), 1))
    return expit(-model.logit_susceptible(cure_predictors))


def for_profile(
    model: SurvivalModel, sample: Sample, predictors: Any, cure_predictors: Any
) -> Lifetime:
    """The lifetime at one column of each matrix."""
    if not model.effects:
        return model.lifetime
    log_stretch = np.zeros((len(model), 1)) + model.log_stretch(predictors)
    nodes, cured = log_stretch[..., None], cured_share(model, cure_predictors)
    return Blend(model.lifetime, nodes, np.ones_like(nodes), cured, sample.cure_at_onset)


def at_mean_covariates(model: SurvivalModel, sample: Sample) -> Lifetime:
    centre = {
        name: np.eye(each.shape[-1], 1) * (name == "cure") for name, each in model.effects.items()
    }
    return for_profile(model, sample, centre.get("coefficients"), centre.get("cure"))


def for_population(
    model: SurvivalModel, sample: Sample, rng: np.random.Generator | None
) -> Lifetime:
    """The rows' lifetimes averaged, each weighted by the inverse of its chance to be sampled.

    With `rng`, each draw also reweights the rows, which carries their own sampling error.
    """
    if not sample.has_covariates:
        return at_mean_covariates(model, sample)
    cohort, rows = _merge_alike(model, sample.cohort, sample.rows)
    blocks = [
        _average_rows(model[each], cohort, rows, rng) for each in blocks_of(len(model), len(rows))
    ]
    log_stretch, shares, cured = (
        np.concatenate(each)[:, None] for each in zip(*blocks, strict=True)
    )
    return Blend(model.lifetime, log_stretch, shares, cured, sample.cure_at_onset)


def _merge_alike(model: SurvivalModel, cohort: Cohort, rows: Rows) -> tuple[Cohort, Rows]:
    """Fewer rows, where the draws agree so well that many rows have one lifetime in all of them."""
    if len(cohort) < _MERGE_FROM or len(model) < 2:
        return cohort, rows
    pairs = {"predictors": model.coefficients, "cure_predictors": model.cure}
    matrices = {name: getattr(rows, name) for name, slopes in pairs.items() if slopes is not None}
    keys = [cohort.design, cohort.truncation, rows.cutoff_term, cohort.cluster]
    for name, matrix in matrices.items():
        slopes = pairs[name][:, 0]
        if np.sum(np.cov(slopes.T) * np.cov(matrix)) > _AGREEMENT:
            return cohort, rows
        keys.append(np.round(slopes.mean(0) @ matrix / _CELL))
    columns = pd.DataFrame(dict(enumerate(key for key in keys if key is not None)))
    cell = columns.groupby(list(columns), sort=False).ngroup().to_numpy()
    first, mass = np.unique(cell, return_index=True)[1], np.bincount(cell, cohort.weight)
    means = {
        name: np.array([np.bincount(cell, cohort.weight * column) for column in matrix]) / mass
        for name, matrix in matrices.items()
    }
    counts = np.bincount(cell, cohort.counts)
    weights = None if cohort.weights is None else mass / counts
    return cohort.take(first).replace(counts=counts, weights=weights), replace(rows[first], **means)


def _average_rows(
    model: SurvivalModel, cohort: Cohort, rows: Rows, rng: np.random.Generator | None
) -> tuple[np.ndarray, ...]:
    sampled = (
        cohort.weight if rng is None else replicate_weights(cohort, len(model), rng, bayesian=True)
    )
    log_stretch = np.broadcast_to(model.log_stretch(rows.predictors), (len(model), len(cohort)))
    cured = cured_share(model, rows.cure_predictors)
    weight = np.broadcast_to(sampled * (1 - cured), log_stretch.shape).copy()
    overall_cured = np.clip(1 - weight.sum(-1) / sampled.sum(-1), 0, 1) * (model.cure is not None)

    prevalent = cohort.design != Design.INCIDENT
    inverse_chance = np.exp(-log_stretch * prevalent)
    if rows.log_cutoff is not None:
        inverse_chance /= np.exp(log1mexp(model.log_term(rows, rows.cutoff_term, rows.log_cutoff)))
    weight *= inverse_chance
    if prevalent.any() and not prevalent.all():  # each design estimates the population on its own
        for part in (prevalent, ~prevalent):
            weight[:, part] *= cohort.weight[part].sum() / weight[:, part].sum(-1, keepdims=True)
    return (*_two_points_a_bin(log_stretch, weight), overall_cured)


def _two_points_a_bin(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each draw, nodes and shares that keep the mass, mean and variance within each bin."""
    low, span = values.min(-1, keepdims=True), np.ptp(values, axis=-1, keepdims=True)
    above = values - low
    bins = (above * (_BINS / (span * (1 + 1e-9) + 1e-300))).astype(np.intp)
    bins += _BINS * np.arange(len(values))[:, None]
    moments = []
    for _ in range(3):
        moments.append(
            np.bincount(bins.ravel(), weight.ravel(), len(values) * _BINS).reshape(-1, _BINS)
        )
        weight = weight * above
    mass = moments[0]
    mean, square = (each / np.maximum(mass, 1e-300) for each in moments[1:])
    sd = np.sqrt(np.maximum(square - mean**2, 0))
    return low + np.hstack([mean - sd, mean + sd]), np.hstack([mass, mass]) / (
        2 * mass.sum(-1, keepdims=True)
    )
