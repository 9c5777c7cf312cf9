"""Leave-one-out predictive densities, by importance sampling or, where that fails, by refitting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import expit

from bayesresid.cohort import Cohort
from bayesresid.inference import nuts
from bayesresid.inference.gauss import Line, Nodes, codes
from bayesresid.inference.merging import Coordinates, covariate_rows, placed
from bayesresid.inference.posterior import Posterior
from bayesresid.inference.psis import good_k, psis_loo
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows
from bayesresid.observation.survey import SurveyDesign

MAX_REFITS = 12
#: With more units than this allows at all draws, one unit moves the posterior so little that
#: fewer draws do.
_BUDGET = 800_000
#: Unless onsets are steady, each unit at each draw is an integral.
_DRAWS_WITH_A_RATE = 1000
#: Of more units than this, only the most influential and a random sample are smoothed.
_MOST_SMOOTHED, _INFLUENTIAL, _SAMPLED = 1500, 300, 700
#: The longest and shortest rows of a kind are where leave-one-out fails, so they stay themselves.
_EXTREMES = (1, 4)
_RUN = 20_000

#: The log-likelihood at some draws (a slice or their numbers) of some units.
type Pointwise = Callable[[Any, Any], np.ndarray]


@dataclass(frozen=True)
class Loo:
    """For each unit: the left-out log density, its Pareto k, and the in-sample log density."""

    elpd: np.ndarray
    pareto_k: np.ndarray
    in_sample: np.ndarray
    draws: int
    refits: int = 0
    #: The error in the total that comes from smoothing only some of the units.
    subsampling_se: float = 0.0


@dataclass(frozen=True)
class Units:
    """What is left out in turn: one person of a node or, in a survey, one sampling unit."""

    nodes: Nodes
    #: The nodes as rows. Constants are left out of their log-likelihood, and put back by `spread`.
    rows: Rows
    #: How many alike each unit stands for.
    counts: np.ndarray
    log_constant: np.ndarray
    #: In a survey, the weight that each unit puts on each node.
    clusters: csr_array | None = None

    @classmethod
    def of(cls, rows: Rows, cohort: Cohort, knots: tuple[float, ...]) -> Self:
        at, sampled = Coordinates.of(rows.seen), rows.sampled
        others = (sampled.law, sampled.lower, sampled.upper, *covariate_rows(sampled))
        line = Line(at.position, rows.weight, codes(at.kind, at.breadth, *others))
        panels = int(np.clip(cohort.size ** (1 / 3), 6, 24))
        nodes = line.nodes(panels, 3 if knots else 4, np.log(knots), _EXTREMES)
        like = rows[nodes.like].weighted(nodes.weight)
        seen = placed(like.seen, nodes.position, at.breadth[nodes.like], nodes.weight)
        fewer = Rows(seen, like.sampled, np.zeros(len(like)))
        if not cohort.is_survey:
            return cls(nodes, fewer, nodes.weight, rows.log_constant)
        design = SurveyDesign.of(cohort)
        weights = csr_array((design.weight, (design.unit, np.arange(len(rows)))))
        counts = design.copies[: weights.shape[0]]
        return cls(nodes, fewer, counts, weights @ rows.log_constant, weights @ nodes.interpolation)

    def log_likelihood(self, draws: SurvivalModel, units: Any) -> np.ndarray:
        if self.clusters is None:
            return draws.log_likelihood(self.rows[units])
        used = np.unique(self.clusters[units].indices)
        rows, weights = self.rows[used], self.clusters[units][:, used].T
        blocks = blocks_of(len(draws), len(used))
        return np.vstack([draws[each].log_likelihood(rows) @ weights for each in blocks])

    def without(self, unit: int) -> Rows:
        weight = self.rows.weight.copy()
        if self.clusters is None:
            weight[unit] = max(weight[unit] - 1, 0)
        else:
            weight -= self.clusters[[unit]].toarray()[0]
        return self.rows.weighted(np.where(np.abs(weight) < 1e-9, 0.0, weight))

    def spread(self, loo: Loo) -> tuple[np.ndarray, np.ndarray]:
        """The ELPD and the Pareto k of each row of the cohort, or of each cluster."""
        if self.clusters is not None:
            return loo.elpd + self.log_constant, loo.pareto_k
        elpd = self.nodes.interpolation @ loo.elpd + self.log_constant
        return elpd, self.nodes.largest(loo.pareto_k)


def importance_loo(
    log_likelihood: Pointwise,
    totals: np.ndarray,
    counts: np.ndarray,
    cores: int | None,
    most_draws: int = _BUDGET,
) -> Loo:
    """PSIS on `log_likelihood(draws, units)`, whose sum over the units at each draw is `totals`."""
    if len(counts) <= _MOST_SMOOTHED:
        thinned = slice(
            0, len(totals), max(1, len(totals) // min(_BUDGET // len(counts), most_draws))
        )
        values = log_likelihood(thinned, slice(None))
        elpd, pareto_k, in_sample = psis_loo(values)
        return Loo(elpd, pareto_k, in_sample, len(values))
    return _subsampled_loo(log_likelihood, totals, counts, cores)


def _subsampled_loo(
    log_likelihood: Pointwise, totals: np.ndarray, counts: np.ndarray, cores: int | None
) -> Loo:
    """Among very many units, one's ELPD is its mean log-likelihood less half of the variance.

    A few draws give each unit's mean, and `totals` gives what they miss in the sum. The variance
    comes from a sample of the units, and the most influential are smoothed one by one.
    """
    few = np.linspace(0, len(totals) - 1, np.clip(_BUDGET // len(counts), 3, 64)).astype(int)

    def moments(start: int) -> np.ndarray:
        values = np.maximum(log_likelihood(few, slice(start, start + _RUN)), -1e100)
        return np.array([values.mean(0), np.ptp(values, axis=0)])

    threads = Parallel(cores or -1 if len(counts) > _RUN else 1, backend="threading")
    mean, influence = np.hstack(threads(map(delayed(moments), range(0, len(counts), _RUN))))
    rest, chosen = np.split(np.argpartition(influence, -_INFLUENTIAL), [-_INFLUENTIAL])
    people = counts[rest].sum()
    sample = np.random.default_rng(0).choice(rest, _SAMPLED, p=counts[rest] / people)
    thinned = slice(0, len(totals), max(1, len(totals) // 500))
    values = log_likelihood(thinned, np.r_[chosen, sample])
    own, halves = values[:, :_INFLUENTIAL], values[:, _INFLUENTIAL:].var(0, ddof=1) / 2

    missed = totals[thinned].mean() - totals[few].mean()
    missed -= counts[chosen] @ (np.maximum(own, -1e100).mean(0) - mean[chosen])
    mean += missed / people
    scores = np.array([mean - halves.mean(), np.zeros(len(mean)), mean + halves.mean()])
    scores[:, chosen] = psis_loo(own)
    error = people * halves.std() / np.sqrt(_SAMPLED)
    return Loo(scores[0], scores[1], scores[2], len(values), subsampling_se=float(error))


def leave_one_out(
    posterior: Posterior, units: Units, options: nuts.Sampling, rng: np.random.Generator
) -> Loo:
    """PSIS-LOO, with an exact refit of each unit whose Pareto k is too high, the worst first."""
    model = posterior.approximation.model
    units = replace(units, rows=units.rows.within(nodes=posterior.approximation.onset_nodes))
    loo = importance_loo(
        lambda draws, block: units.log_likelihood(posterior.draws[draws], block),
        posterior.trace.statistics["lp"].ravel() - posterior.log_prior,
        units.counts,
        options.cores,
        _BUDGET if model.factors.setting.onset_rate is None else _DRAWS_WITH_A_RATE,
    )
    doubtful = np.flatnonzero(~(loo.pareto_k <= good_k(loo.draws)) & (units.counts > 0))
    doubtful = doubtful[np.argsort(-loo.pareto_k[doubtful])][:MAX_REFITS]
    # The bridge borrows the main run's draws, so a short run is enough, and needs no second try.
    shorter = replace(options, chains=2, draws=min(options.draws, 200), tune=min(options.tune, 60))
    shorter = shorter.more_cautious(model.caution)
    for unit in doubtful.tolist():
        density = posterior.density_on(units.without(unit).factors)
        points = nuts.sample(density, shorter, rng, lambda x: x[:, -1:], attempts=1).points
        without, including = (
            units.log_likelihood(draws, slice(unit, unit + 1)).ravel()
            for draws in (model.at(points), posterior.draws)
        )
        loo.elpd[unit] = _bridge(without, including)
        loo.pareto_k[unit] = 0.0  # as ArviZ marks an exact refit
    return replace(loo, refits=len(doubtful))


def _bridge(without: np.ndarray, including: np.ndarray) -> float:
    """A unit's left-out log density, from its log-likelihood at the draws of both posteriors.

    The refit alone seldom reaches the draws that explain an outlier, and would come out too low.
    Meng and Wong's bridge is the constant at which the pooled draws divide as they were drawn.
    """
    pooled = np.clip(np.r_[without, including], -1e6, 1e6) + np.log(len(including) / len(without))

    def surplus(log_density: float) -> float:
        return expit(pooled - log_density).sum() - len(including)

    return brentq(surplus, pooled.min() - 40, pooled.max() + 40, maxiter=500)
