"""The lifetime of people with given covariates, and of the whole population at onset."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from bayesresid.cohort import Cohort
from bayesresid.families.lifetime import Lifetime
from bayesresid.inference.gauss import codes
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.effects import KINDS, Target
from bayesresid.observation.factors import Factors
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import replicate_weights
from bayesresid.results.blend import Blend, log_survival_at_nodes
from bayesresid.results.cells import Cells
from bayesresid.results.ensemble import Ensemble

type Predictors = Mapping[str, np.ndarray]

#: From this many rows, those whose predictors agree to this are merged, if the draws leave their
#: differences less than this variance. The curve depends far less on the shape than on the rest.
_MERGE_FROM, _CELL, _AGREEMENT, _COARSER_FOR_SHAPE = 5000, 0.01, 1e-3, 6.0
#: Times of entry are summed at this many of their quantiles.
_ENTRIES = 24


def at_rows(predictors: Predictors, rows: np.ndarray | slice) -> Predictors:
    return {name: each[..., rows] for name, each in predictors.items()}


def for_profile(model: SurvivalModel, spec: ModelSpec, predictors: Predictors) -> Lifetime:
    """The lifetime at one column of each effect's predictors."""
    if not (predictors or spec.start):
        return model.lifetime
    ones = np.ones((len(model), 1))
    return _blend(model, spec, [_nodes(model, spec, predictors, ones, ones)])


def at_mean_covariates(model: SurvivalModel, spec: ModelSpec) -> Lifetime:
    return for_profile(model, spec, spec.mean_predictors)


@dataclass(frozen=True)
class Population:
    """The cohort's rows, which stand for new cases once each is weighted by its chance to be here.

    Their curves are taken at the predictors `assigned`, which a standardised contrast changes.
    """

    spec: ModelSpec
    cohort: Cohort
    sampled: Factors
    assigned: Predictors

    @classmethod
    def of(cls, spec: ModelSpec, assigned: Predictors | None = None) -> Self:
        sampled = spec.rows.sampled.within(nodes=16)
        return cls(spec, spec.cohort, sampled, sampled.covariates if assigned is None else assigned)

    def without_noise(self, draws: Ensemble[SurvivalModel]) -> Self:
        """With predictors shrunk until their effects vary no more than the true ones do.

        The estimate of a slope is noisy, and its draws scatter about that estimate. Both would
        count as differences between people, which a prevalent design turns into a lower median.
        """

        def shrink(predictors: Predictors) -> Predictors:
            shrunk = dict(predictors)
            for name in predictors.keys() & {"time", "shape"}:
                slopes = draws.gather(lambda model, name=name: model.effects[name][:, 0])  # type: ignore[misc]
                share = self.cohort.weight / self.cohort.weight.sum()
                centre = predictors[name] @ share[:, None]
                deviations = predictors[name] - centre
                covariance = (deviations * share) @ deviations.T
                signal = float(slopes.mean(0) @ covariance @ slopes.mean(0))
                noise = float(np.sum(np.cov(slopes.T) * covariance))
                kept = np.sqrt(max(signal - noise, 0) / max(signal + noise, 1e-300))
                shrunk[name] = centre + kept * deviations
            return shrunk

        sampled = replace(self.sampled, covariates=shrink(self.sampled.covariates))
        return replace(self, sampled=sampled, assigned=shrink(self.assigned))

    def lifetime(self, model: SurvivalModel, rng: np.random.Generator | None) -> Lifetime:
        """With `rng`, each draw also reweights the rows, which carries their own sampling error."""
        fewer = self.merged(model)
        parts = [model[each] for each in blocks_of(len(model), len(fewer.cohort))]
        nodes = [_nodes(x, self.spec, fewer.assigned, *fewer.weights(x, rng)) for x in parts]
        return _blend(model, self.spec, nodes)

    def merged(self, model: SurvivalModel) -> Self:
        """Fewer rows, where the draws agree so well that many rows have one lifetime in all."""
        cohort, sampled = self.cohort, self.sampled
        if len(cohort) < _MERGE_FROM or len(model) < 2:
            return self
        keys: list[Any] = [cohort.scheme, cohort.start, cohort.truncation]
        keys += [each for each in (cohort.stratum, cohort.cluster) if each is not None]
        if cohort.any("given_entry"):
            keys.append(_entry_ranks(cohort))
        for name, matrix in (*sampled.covariates.items(), *self.assigned.items()):
            if matrix.ndim == 1:
                keys.append(matrix)
                continue
            slopes = model.effects[name][:, 0]
            coarser = _COARSER_FOR_SHAPE if KINDS[name].target == Target.SHAPE else 1.0
            if np.sum(np.cov(slopes.T) * np.cov(matrix)) > _AGREEMENT * coarser**2:
                keys += list(matrix)
            else:
                keys.append(np.round(slopes.mean(0) @ matrix / (_CELL * coarser)))
        cell = codes(*keys)
        first, mass = np.unique(cell, return_index=True)[1], np.bincount(cell, cohort.weight)

        def mean(column: np.ndarray) -> np.ndarray:
            return np.bincount(cell, self.cohort.weight * column) / mass

        def means(predictors: Predictors) -> Predictors:
            return {
                name: each[first] if each.ndim == 1 else np.array(list(map(mean, each)))
                for name, each in predictors.items()
            }

        counts = np.bincount(cell, cohort.counts)
        weights = None if cohort.weights is None else mass / counts
        cohort = cohort.take(first).replace(
            counts=counts, weights=weights, before=mean(cohort.before)
        )
        sampled = replace(sampled[first], covariates=means(sampled.covariates))
        return replace(self, cohort=cohort, sampled=sampled, assigned=means(self.assigned))

    def weights(
        self, model: SurvivalModel, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows' weights among new cases, and among those who were sampled."""
        cohort, sampled = self.cohort, np.empty((len(model), len(self.cohort)))
        sampled[:] = (
            cohort.weight
            if rng is None
            else replicate_weights(cohort, len(model), rng, bayesian=True)
        )
        weight, late = sampled.copy(), cohort.trait("given_entry")
        prevalent = cohort.trait("needs_onset_rate")
        for rows in (late, prevalent, ~late & ~prevalent):
            if not rows.any():
                continue
            own = weight[:, rows]
            if rows is late:
                own = own / self._chance_to_enter(model, rows, own)
            else:
                log_chance = model.log_chances(self.sampled[rows])
                own = own * np.exp(log_chance.min(-1, keepdims=True) - log_chance)
            # Each design estimates the population on its own.
            weight[:, rows] = own * cohort.weight[rows].sum() / own.sum(-1, keepdims=True)
        return weight, sampled

    def _chance_to_enter(
        self, model: SurvivalModel, rows: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        """Each row's chance to live to a time of entry, which is taken to be the same for everyone.

        The entries' own distribution is unknown, so the two are found in turn, each from the other.
        """
        cohort, predictors = self.cohort.take(rows), self.sampled[rows].covariates
        stretch, spread, background = _predictors(model, predictors, weight.shape)
        cells, rank = Cells.of(stretch, spread), _entry_ranks(cohort)
        entering = np.bincount(rank, cohort.weight)
        entries = np.bincount(rank, cohort.weight * cohort.entry_time) / entering
        centres = [None if x is None else cells.means(x, weight) for x in (stretch, spread)]
        times = np.r_[self.spec.start, entries]
        logs = log_survival_at_nodes(model.lifetime, centres[0], centres[1], times)
        if self.spec.has_cure:
            cured = cells.means(background, weight)[:, None]
            logs = np.log(cured + (1 - cured) * np.exp(logs))
        alive, people = np.exp(logs[:, 1:] - logs[:, :1]) + 1e-12, cells.sums(weight)
        chance = np.ones(people.shape)
        for _ in range(20):
            share = entering / np.einsum("dec,dc->de", alive, people / chance)
            chance = np.einsum("de,dec->dc", share, alive)
        return np.take_along_axis(chance, cells.cell, 1)


def _entry_ranks(cohort: Cohort) -> np.ndarray:
    edges = np.quantile(cohort.entry_time, np.arange(1, _ENTRIES) / _ENTRIES)
    return codes(np.searchsorted(edges, cohort.entry_time))


def _predictors(model: SurvivalModel, predictors: Predictors, shape: Any) -> tuple[Any, ...]:
    """For each draw and row: the log factor on time or hazard, the spread, and the background."""
    stretch, hazard, spread, logit = (
        model.predictor(target, predictors)
        for target in (Target.TIME, Target.HAZARD, Target.SHAPE, Target.BACKGROUND)
    )
    first = next(each for each in (stretch, hazard, np.zeros(shape)) if each is not None)
    return first, spread, np.zeros(shape) if logit is None else expit(logit)


def _nodes(
    model: SurvivalModel,
    spec: ModelSpec,
    predictors: Predictors,
    weight: np.ndarray,
    sampled: np.ndarray,
) -> tuple[Any, ...]:
    """The arguments of a `Blend` of rows with these weights, for a block of draws."""
    stretch, spread, background = _predictors(model, predictors, weight.shape)
    if spec.start and spec.has_cure:
        reached = np.exp(log_survival_at_nodes(model.lifetime, stretch, spread, spec.start)[:, 0])
        background = background / (background + (1 - background) * reached)
    among = weight if spec.cure_at_onset else sampled
    overall = (among * background).sum(-1) / among.sum(-1)
    if weight.shape[1] == 1:
        return stretch, spread, np.ones(weight.shape), overall
    return *Cells.of(stretch, spread).nodes(stretch, spread, weight * (1 - background)), overall


def _blend(model: SurvivalModel, spec: ModelSpec, blocks: list[tuple[Any, ...]]) -> Blend:
    stretch, spread, shares, background = (
        None if each[0] is None else np.concatenate(each)[:, None]
        for each in zip(*blocks, strict=True)
    )
    base: Any = model.lifetime
    if spec.acts_on(Target.HAZARD):
        base, shares = base.proportional(stretch, shares), np.ones((len(model), 1, 1))
        stretch = 0 * shares
    return Blend(base, stretch, spread, shares, background, spec.cure_at_onset, spec.start)
