"""Tests of what stationary onsets imply: symmetry about entry, and a decreasing density."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, xlogy

from bayesresid.nonparametric.product_limit import ProductLimit, product_limit
from bayesresid.nonparametric.rows import Floats, Indices, censored_rows

_MAX_BINS = 24
_EVENTS_PER_BIN = 5


@dataclass(frozen=True)
class SymmetryTest:
    """A standard normal `statistic`, positive when forward times are the longer.

    That is the sign of onsets that have grown more frequent. `p_value` is two-sided.
    """

    statistic: float
    p_value: float


@dataclass(frozen=True)
class RiseTest:
    """The clearest rise: the density on the times `after` is `ratio` times that on `before`.

    With too few events to compare two periods, `p_value` is 1 and those three are NaN.
    """

    statistic: float
    p_value: float
    before: tuple[float, float]
    after: tuple[float, float]
    ratio: float


def backward_forward_test(
    backward: ArrayLike,
    time: ArrayLike,
    event: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    variance_of_total: Callable[[Floats], float] | None = None,
) -> SymmetryTest:
    """Test that the `backward` times and the right-censored forward `time` have one distribution.

    This is a log-rank score over its robust standard error, which sums each person's two score
    residuals before squaring, since the two times are dependent. Both times must be rounded
    alike. Weights are frequencies, unless a survey gives its `variance_of_total` of the residuals.

    Rounding hides how much of its last unit a censored row was at risk for. The score is taken
    with all of it and with none, and the statistic is the value between them nearest to zero.

    >>> times = np.arange(1.0, 41.0)
    >>> backward_forward_test(times[::-1] / 3, times, np.ones(40)).p_value < 0.001
    True
    """
    time, event, weight = censored_rows(time, event, weight)
    backward = np.asarray(backward, dtype=float)
    grid, index = np.unique(np.concatenate((backward, time)), return_inverse=True)
    at_backward, at_forward = np.split(index, 2)
    past = product_limit(backward, np.ones(time.size), weight)
    future = product_limit(time, event, weight)
    past_risk, future_risk = past.at_risk_at(grid), future.at_risk_at(grid)
    past_events = np.bincount(at_backward, weight, grid.size)
    future_events = np.bincount(at_forward, weight * event, grid.size)
    censored = np.bincount(at_forward, weight * ~event, grid.size)
    # The unit in which follow-up ends may be seen only in part, and is left out.
    compared = (past_risk > 0) & (grid < future.times[-1])

    def statistic(exposure: float) -> float:
        exposed = future_risk - (1 - exposure) * censored
        at_risk = np.where(compared, past_risk + exposed, np.inf)
        hazard = (past_events + future_events) / at_risk
        past_score, future_score = exposed / at_risk, -past_risk / at_risk
        residual = (past_score - np.cumsum(past_score * hazard))[at_backward]
        residual -= np.cumsum(future_score * hazard)[at_forward]
        last_unit = np.where(event, 1, (1 - exposure) * hazard[at_forward])
        residual += future_score[at_forward] * last_unit
        variance = variance_of_total(residual) if variance_of_total else weight @ residual**2
        return float(weight @ residual / np.sqrt(variance)) if variance > 1e-20 else 0.0

    z = float(np.median([statistic(0), 0.0, statistic(1)]))
    return SymmetryTest(z, float(2 * ndtr(-abs(z))))


def rising_density_test(
    time: ArrayLike,
    event: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    people: ArrayLike | None = None,
    axis: Callable[[Floats], Floats] = np.asarray,
    draws: int = 1999,
    random_seed: int | np.random.Generator | None = 0,
) -> RiseTest:
    """Test that the density of right-censored times never rises.

    The events are cut into at most 24 bins. For every two adjoining runs of bins, the signed root
    of a likelihood ratio compares their Kaplan–Meier mass per unit of time, and the statistic is
    the largest. Its Gaussian limit is simulated with every true difference zero, the worst case,
    so the test is conservative where the density falls.

    Bins are (a, b] between recorded times, so they hold whole units however times were rounded.
    Events at zero, whose unit may be a half, are in no bin; if times are known to be rounded
    down, add a unit to them all, for more power. Heaping at favourite values is a rise.

    Weights are frequencies, or sampling weights on any scale if each row's number of independent
    `people` is given. The density is per unit of `axis(time)`, which must increase.

    >>> rising = np.sqrt(np.linspace(0.01, 1, 200))
    >>> rising_density_test(rising, np.ones(200)).p_value < 0.01
    True
    """
    time, event, weight = censored_rows(time, event, weight)
    table = product_limit(time, event, weight)
    headcount = np.where(weight > 0, weight if people is None else people, 1.0)
    squares = product_limit(time, event, weight**2 / headcount)
    events = product_limit(time, event, headcount * (weight > 0)).events
    ends = _bin_ends(events * (table.times > 0))
    if ends.size < 2:
        return RiseTest(0.0, 1.0, (np.nan, np.nan), (np.nan, np.nan), np.nan)

    edges = np.append(0.0, table.times[ends])
    triples = np.array(list(combinations(range(edges.size), 3)))
    start, middle, stop = triples.T[:, :, None]
    bins, widths = np.arange(ends.size), np.diff(axis(edges))
    before, after = (start <= bins) & (bins < middle), (middle <= bins) & (bins < stop)

    def by_bin(values: Floats) -> Floats:
        return np.diff(np.cumsum(values * (table.times > 0))[ends], prepend=0.0)

    # Rounding hides the order of tied events and censorings. Earlier periods get the most mass
    # that any order allows and later ones the least, so that ties cannot make a rise.
    uncensored = product_limit(time, ~event, weight)
    least = 1 / uncensored.survival(table.times, "left")
    most = 1 / np.where(table.events > 0, uncensored.survival(table.times), 1)
    mass, variance = by_bin(table.events * least), by_bin(squares.events * least**2)
    density_before = before @ by_bin(table.events * most) / (before @ widths)
    ratio = after @ mass / (after @ widths) / density_before
    count_before, count_after = ((run @ mass) ** 2 / (run @ variance) for run in (before, after))
    z = _signed_root(count_before, count_after, ratio)

    contrasts = mass * (after / (after @ mass)[:, None] - before / (before @ mass)[:, None])
    contrasts /= np.sqrt(1 / count_before + 1 / count_after)[:, None]
    loadings = contrasts @ _log_mass_loadings(table, edges, mass**2 / variance)
    noise = np.random.default_rng(random_seed).standard_normal((draws, ends.size))
    blocks = np.array_split(noise, 1 + draws // 200)
    exceeding = sum(int(((block @ loadings.T).max(axis=1) >= z.max()).sum()) for block in blocks)

    a, b, c = edges[triples[z.argmax()]].tolist()
    p_value = (1 + exceeding) / (1 + draws)
    return RiseTest(float(z.max()), p_value, (a, b), (b, c), float(ratio[z.argmax()]))


def _bin_ends(events: Floats) -> Indices:
    """The last time in each of some bins that hold about equally many events."""
    running = np.cumsum(events)
    bins = int(min(_MAX_BINS, running[-1] // _EVENTS_PER_BIN))
    return np.unique(np.searchsorted(running, np.linspace(0, running[-1], bins + 1)[1:]))


def _signed_root(count_before: Floats, count_after: Floats, ratio: Floats) -> Floats:
    """The signed root of the deviance for two Poisson counts whose rates are in this ratio."""
    exposure_before, exposure_after = count_before, count_after / ratio
    pooled = (count_before + count_after) / (exposure_before + exposure_after)
    deviance = 2 * (xlogy(count_after, ratio / pooled) - xlogy(count_before, pooled))
    return np.sign(ratio - 1) * np.sqrt(deviance.clip(0))


def _log_mass_loadings(table: ProductLimit, edges: Floats, counts: Floats) -> Floats:
    """The errors of the bins' log masses, as a matrix on independent standard normals.

    A bin's mass is its hazard q times Π (1 − q) over the earlier bins, and the hazards' errors
    are independent, with Var log q = (1 − q) / count.
    """
    survival = table.survival(edges)
    surviving = (survival[1:] / survival[:-1]).clip(1e-12)
    carried = np.tril(np.ones((counts.size, counts.size)), -1) * (1 - surviving) / surviving
    return (np.eye(counts.size) - carried) * np.sqrt(surviving / counts)
