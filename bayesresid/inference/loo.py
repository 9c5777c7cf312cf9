"""Leave-one-out predictive densities, by importance sampling or, where that fails, by refitting."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.optimize import brentq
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


@dataclass(frozen=True)
class Units:
    """What is left out in turn: one person of a node or, in a survey, one whole cluster."""

    rows: Rows
    nodes: Nodes | None = None
    #: In a survey, where each cluster's rows start, and where the last one's end.
    bounds: np.ndarray | None = None

    @classmethod
    def people(cls, data: Compressor, knots: tuple[float, ...] = ()) -> Self:
        panels = int(np.clip(np.sum(data.rows.weight) ** (1 / 3), 6, 24))
        nodes = data.nodes(panels, 3 if knots else 4, knots)
        return cls(nodes.rows, nodes=nodes)

    @classmethod
    def clusters(cls, rows: Rows, cluster: np.ndarray) -> Self:
        sizes = np.unique(cluster, return_counts=True)[1]
        return cls(rows[np.argsort(cluster, kind="stable")], bounds=np.r_[0, np.cumsum(sizes)])

    @property
    def counts(self) -> np.ndarray:
        """How many units each one stands for."""
        return self.rows.weight if self.bounds is None else np.ones(len(self.bounds) - 1)

    def log_likelihood(self, draws: SurvivalModel, units: slice) -> np.ndarray:
        bounds = None if self.bounds is None else self.bounds[units.start : units.stop + 1]
        rows = self.rows[units if bounds is None else slice(bounds[0], bounds[-1])]
        blocks = (draws[each].log_likelihood(rows) for each in blocks_of(len(draws), len(rows)))
        if bounds is not None:
            blocks = (np.add.reduceat(b * rows.weight, bounds[:-1] - bounds[0], 1) for b in blocks)
        return np.vstack(list(blocks))

    def without(self, unit: int) -> Rows:
        weight = self.rows.weight.copy()
        if self.bounds is None:
            weight[unit] = max(weight[unit] - 1, 0)
        else:
            weight[self.bounds[unit] : self.bounds[unit + 1]] = 0
        return self.rows.weighted(weight)

    def spread(self, values: np.ndarray, *, smooth: bool = True) -> np.ndarray:
        """One value for each row of the cohort, or for each cluster."""
        return values if self.nodes is None else self.nodes.spread(values, smooth=smooth)


@dataclass(frozen=True)
class Loo:
    """For each unit: the left-out log density, its Pareto k, and the in-sample log density."""

    elpd: np.ndarray
    pareto_k: np.ndarray
    in_sample: np.ndarray
    draws: int
    refits: int = 0


def importance_loo(
    log_likelihood: Callable[[slice, slice], np.ndarray], draws: int, units: int
) -> Loo:
    """PSIS on `log_likelihood(draws, units)`, a block of units at a time."""
    thinned = slice(0, draws, max(1, draws // max(_FEWEST_DRAWS, _BUDGET // units)))
    used = len(range(draws)[thinned])
    parts = []
    for start, stop in pairwise(np.linspace(0, units, -(-units // _RUN) + 1).astype(int)):
        run = log_likelihood(thinned, slice(start, stop))
        parts += [psis_loo(run[:, block]) for block in blocks_of(stop - start, used)]
    elpd, pareto_k, in_sample = np.hstack(parts)
    return Loo(elpd, pareto_k, in_sample, used)


def leave_one_out(
    posterior: Posterior, units: Units, options: nuts.Sampling, rng: np.random.Generator
) -> Loo:
    """PSIS-LOO, with an exact refit of each unit whose Pareto k is too high, the worst first."""
    loo = importance_loo(
        lambda draws, block: units.log_likelihood(posterior.draws[draws], block),
        len(posterior.draws),
        len(units.counts),
    )
    doubtful = np.flatnonzero(~(loo.pareto_k <= good_k(loo.draws)) & (units.counts > 0))
    doubtful = doubtful[np.argsort(-loo.pareto_k[doubtful])][:MAX_REFITS]
    shorter = replace(options, chains=min(options.chains, 2)).more_cautious(
        posterior.model.space.caution
    )
    for unit in doubtful.tolist():
        model = posterior.model.on(units.without(unit))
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
