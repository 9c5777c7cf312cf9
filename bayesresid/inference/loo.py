"""Leave-one-out predictive densities, by importance sampling or, where that fails, by refitting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import expit

from bayesresid.inference import nuts
from bayesresid.inference.compress import Compressor, Nodes
from bayesresid.inference.posterior import Posterior, watcher
from bayesresid.inference.psis import good_k, psis_loo
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows

MAX_REFITS = 12
#: With more units than this allows at all draws, one unit moves the posterior so little that
#: fewer draws do.
_BUDGET = 10_000_000
_FEWEST_DRAWS = 400
#: Units are evaluated in runs of up to this many, which is enough for the kernel to tabulate.
_RUN = 5000
#: Log ratios within this range have no tail to smooth. Among very many units, some would seem to.
_NARROW = 0.5


@dataclass(frozen=True)
class Units:
    """What is left out in turn: one person of a node or, in a survey, one whole cluster."""

    nodes: Nodes
    #: In a survey, the weight that each cluster puts on each node.
    clusters: csr_array | None = None

    @classmethod
    def of(cls, data: Compressor, knots: tuple[float, ...], cluster: np.ndarray | None) -> Self:
        panels = int(np.clip(np.sum(data.rows.weight) ** (1 / 3), 6, 24))
        nodes = data.nodes(panels, 3 if knots else 4, knots)
        if cluster is None:
            return cls(nodes)
        places = np.unique(cluster, return_inverse=True)[1], np.arange(len(cluster))
        return cls(nodes, csr_array((data.rows.weight, places)) @ nodes.interpolation)

    @property
    def counts(self) -> np.ndarray:
        """How many units each one stands for."""
        return self.nodes.rows.weight if self.clusters is None else np.ones(self.clusters.shape[0])

    def log_likelihood(self, draws: SurvivalModel, units: slice) -> np.ndarray:
        rows = self.nodes.rows
        if self.clusters is None:
            return np.vstack(list(_by_block(draws, rows[units])))
        used = np.unique(self.clusters[units].indices)
        weights = self.clusters[units][:, used].T
        return np.vstack([each @ weights for each in _by_block(draws, rows[used])])

    def without(self, unit: int) -> Rows:
        weight = self.nodes.rows.weight.copy()
        if self.clusters is None:
            weight[unit] = max(weight[unit] - 1, 0)
        else:
            weight -= self.clusters[[unit]].toarray()[0]
        return self.nodes.rows.weighted(np.where(np.abs(weight) < 1e-9, 0.0, weight))

    def spread(self, loo: "Loo") -> tuple[np.ndarray, np.ndarray]:
        """The ELPD and the Pareto k of each row of the cohort, or of each cluster."""
        if self.clusters is not None:
            return loo.elpd, loo.pareto_k
        return self.nodes.interpolation @ loo.elpd, self.nodes.largest(loo.pareto_k)


def _by_block(draws: SurvivalModel, rows: Rows) -> Iterator[np.ndarray]:
    return (draws[each].log_likelihood(rows) for each in blocks_of(len(draws), len(rows)))


@dataclass(frozen=True)
class Loo:
    """For each unit: the left-out log density, its Pareto k, and the in-sample log density."""

    elpd: np.ndarray
    pareto_k: np.ndarray
    in_sample: np.ndarray
    draws: int
    refits: int = 0


def importance_loo(
    log_likelihood: Callable[[slice, slice], np.ndarray], draws: int, units: int, cores: int | None
) -> Loo:
    """PSIS on `log_likelihood(draws, units)`, a run of units at a time."""
    thinned = slice(0, draws, max(1, draws // max(_FEWEST_DRAWS, _BUDGET // units)))
    used, runs = len(range(draws)[thinned]), -(-units // _RUN)

    def score(start: int, stop: int) -> np.ndarray:
        values = log_likelihood(thinned, slice(start, stop))
        blocks = blocks_of(stop - start, used)
        return np.hstack([_score(values[:, block], _NARROW * (runs > 1)) for block in blocks])

    bounds = pairwise(np.linspace(0, units, runs + 1).astype(int))
    threads = Parallel(cores or -1 if runs > 1 else 1, backend="threading")
    elpd, pareto_k, in_sample = np.hstack(threads(delayed(score)(*each) for each in bounds))
    return Loo(elpd, pareto_k, in_sample, used)


def _score(log_likelihood: np.ndarray, narrow: float) -> np.ndarray:
    """As `psis_loo`. A unit whose ratios are `narrow` is not smoothed, and has a Pareto k of 0."""
    top = log_likelihood.max(0)
    wide = ~(log_likelihood.min(0) > top - narrow)
    if wide.all():
        return psis_loo(log_likelihood)
    with np.errstate(all="ignore"):  # in the wide units alone
        relative = np.exp(log_likelihood - top)
        elpd, in_sample = top - np.log((1 / relative).mean(0)), top + np.log(relative.mean(0))
    scores = np.array([elpd, np.zeros(len(top)), in_sample])
    scores[:, wide] = psis_loo(log_likelihood[:, wide])
    return scores


def leave_one_out(
    posterior: Posterior, units: Units, options: nuts.Sampling, rng: np.random.Generator
) -> Loo:
    """PSIS-LOO, with an exact refit of each unit whose Pareto k is too high, the worst first."""
    loo = importance_loo(
        lambda draws, block: units.log_likelihood(posterior.draws[draws], block),
        len(posterior.draws),
        len(units.counts),
        options.cores,
    )
    doubtful = np.flatnonzero(~(loo.pareto_k <= good_k(loo.draws)) & (units.counts > 0))
    doubtful = doubtful[np.argsort(-loo.pareto_k[doubtful])][:MAX_REFITS]
    shorter = replace(options, chains=min(options.chains, 2)).more_cautious(
        posterior.model.space.caution
    )
    for unit in doubtful.tolist():
        model = posterior.on(units.without(unit))
        density = model.density().viewed(posterior.whitened.origin, posterior.whitened.basis)
        points = nuts.sample(density, shorter, rng, watcher(model)).points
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
