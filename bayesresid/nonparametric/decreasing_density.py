"""Denby and Vardi's maximum-likelihood estimate of a decreasing density, with M → ∞."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from scipy.optimize import isotonic_regression, nnls

from bayesresid.errors import DataError
from bayesresid.nonparametric.rows import Floats, Indices, freeze_arrays, row_weights, tail_sums
from bayesresid.nonparametric.uniform_mixture import MixtureRows

# A Newton step is cubic in the atoms. A sample of n has about n^(1/3) of them, but a table of
# expected counts can have one a row, and is left to EM steps, which are linear.
_NEWTON_ATOMS = 600
_MAX_STEPS = 2000


@dataclass(frozen=True, eq=False)
class DecreasingDensity:
    """A step density, `heights[j]` on (`edges[j]`, `edges[j + 1]`], and the mass left for ∞.

    `log_likelihood` has no penalty in it. No decreasing density beats this one's objective,
    penalty included, by more than `gap`.
    """

    edges: Floats
    heights: Floats
    mass_at_infinity: float
    log_likelihood: float
    gap: float

    def __post_init__(self) -> None:
        freeze_arrays(self)


def default_penalty(scale: float, n: float) -> float:
    """α = 0.8 scale n^(−2/3), which removes the spike at zero; `scale` is total time / events.

    >>> round(default_penalty(scale=10, n=1000), 3)
    0.08
    """
    return 0.8 * scale * n ** (-2 / 3)


def decreasing_density(
    lower: ArrayLike,
    upper: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    penalty: float = 0.0,
    tolerance: float = 1e-8,
) -> DecreasingDensity:
    """Maximise Σ wᵢ log Lᵢ(f) − n α f(0+) over decreasing densities f, where n = Σ wᵢ.

    A row is an exact time (`lower == upper > 0`), a right-censored one (`upper == inf`) or the
    interval [lower, upper). `penalty` is Woodroofe and Sun's α, in units of time.

    The objective is concave in the mixing distribution of f = ∫ Uniform(0, θ) dP(θ), so its
    steepest slope towards any one θ bounds the shortfall. The search stops when that bound,
    `gap`, is under `tolerance`, or when rounding error (1e-14 n or more) keeps it from falling.

    >>> fit = decreasing_density([1, 3, 4, 4], [1, 3, 4, np.inf])
    >>> fit.edges.tolist(), fit.heights.round(3).tolist(), round(fit.mass_at_infinity, 3)
    ([0.0, 1.0, 4.0], [0.25, 0.167], 0.25)
    """
    rows = _checked_rows(lower, upper, weight)
    if not 0 <= penalty < np.inf:
        raise DataError(f"`penalty` is {penalty}. Give a finite number, zero or more.")
    if rows.grid.size == 0:
        return DecreasingDensity(np.zeros(1), np.zeros(0), 1.0, 0.0, 0.0)

    n = rows.weight.sum()
    cost = np.append(n * penalty / rows.grid, 0.0)
    mass = _concave_kaplan_meier(rows, penalty)
    previous_gap = np.inf
    for steps_left in range(_MAX_STEPS, -1, -1):
        atoms = mass[:-1].nonzero()[0]
        support = np.concatenate((atoms, [rows.grid.size]))
        likelihood = rows.likelihood(atoms, mass[support])
        gradient = rows.gradient(likelihood)
        slope = gradient - cost
        slope -= slope[support] @ mass[support]
        gap = slope.max()
        if gap <= tolerance or previous_gap <= gap < 1e-11 * n or not steps_left:
            break
        previous_gap = gap
        if atoms.size <= _NEWTON_ATOMS:
            mass = _newton_step(rows, mass, atoms, likelihood, slope, cost)
        else:
            mass = _em_step(rows, mass, gradient, penalty)

    return DecreasingDensity(
        edges=np.append(0.0, rows.grid[atoms]),
        heights=tail_sums(mass[atoms] / rows.grid[atoms]),
        mass_at_infinity=float(mass[-1]),
        log_likelihood=float(rows.weight @ np.log(likelihood)),
        gap=max(float(gap), 0.0),
    )


def _checked_rows(lower: ArrayLike, upper: ArrayLike, weight: ArrayLike | None) -> MixtureRows:
    lower, upper = np.asarray(lower, dtype=float), np.asarray(upper, dtype=float)
    weight = row_weights(weight, lower.size)
    kept = weight > 0
    if not upper[kept].all():
        raise DataError(
            "An exact time of 0 makes the likelihood unbounded. "
            "Give it as the interval from 0 to the resolution of the data."
        )
    return MixtureRows.merged(lower[kept], upper[kept], weight[kept])


def _concave_kaplan_meier(rows: MixtureRows, penalty: float) -> Floats:
    """A close start: Kaplan–Meier's masses, intervals at their upper ends, made decreasing."""
    size = rows.grid.size + 1
    events = np.bincount(rows.last, rows.weight, size)
    censored = np.bincount(rows.first[rows.censored], rows.weight[rows.censored], size)
    events[-1] = 0
    at_risk = tail_sums(events + np.append(censored[1:], 0.0))[:-1]
    hazard = np.append(events[:-1] / at_risk, 1.0)
    cell_mass = hazard * np.append(1.0, np.cumprod(1 - hazard[:-1]))
    # EM cannot revive an empty atom at ∞, which may be needed even if the last time is an event.
    cell_mass[-1] += 1e-3 * rows.weight[rows.censored].sum() / rows.weight.sum() / size
    return _grenander(rows.grid, np.maximum(cell_mass, 1e-200), penalty)


def _grenander(grid: Floats, cell_mass: Floats, penalty: float) -> Floats:
    """The mixture whose density is the isotonic fit to the masses between points of the grid.

    The penalty on f(0+) acts as extra width in the first cell.
    """
    widths = np.diff(grid, prepend=-penalty)
    heights = isotonic_regression(cell_mass[:-1] / widths, weights=widths, increasing=False).x
    mass = np.append(-np.diff(heights, append=0.0) * grid, 0.0)
    at_infinity = cell_mass[-1] / cell_mass.sum()
    mass *= (1 - at_infinity) / mass.sum()
    mass[-1] = at_infinity
    return mass


def _em_step(rows: MixtureRows, mass: Floats, gradient: Floats, penalty: float) -> Floats:
    """Share each row among the cells that it may lie in, and refit the density to the shares."""
    heights = tail_sums(mass[:-1] / rows.grid)
    expected = heights * np.diff(gradient[:-1] * rows.grid, prepend=0.0)
    cell_mass = np.append(expected.clip(0), mass[-1] * gradient[-1])
    # The Lagrange multiplier of the total mass is n times this, and the penalty takes the rest.
    multiplier = max(1 - penalty * heights[0], 1e-6)
    updated = _grenander(rows.grid, cell_mass, penalty / multiplier)
    updated[-1] = min(cell_mass[-1] / (multiplier * cell_mass.sum()), 1 - 1e-12)
    updated[:-1] *= (1 - updated[-1]) / updated[:-1].sum()
    return updated


def _newton_step(
    rows: MixtureRows, mass: Floats, atoms: Indices, likelihood: Floats, slope: Floats, cost: Floats
) -> Floats:
    """Add the steepest θ between each two atoms, and climb the quadratic model over them all."""
    support = _with_peaks(atoms, slope)
    atoms, current, ascent = support[:-1], mass[support], slope[support]
    # The constant holds the total mass near 1; the ridge separates atoms that the data cannot.
    information = rows.information(atoms, likelihood) + 10 * rows.weight.sum()
    scale = np.sqrt(information.diagonal())
    information /= scale[:, None] * scale
    root = _ridged_cholesky(information)
    target = root @ (current * scale) + lapack.dtrtrs(root, ascent / scale, trans=1)[0]
    proposal = nnls(root, target, maxiter=30 * support.size)[0] / scale
    direction = proposal / proposal.sum() - current

    change = rows.likelihood(atoms, direction) / likelihood
    # A row whose likelihood collapsed would win it back only one doubling a step.
    step = 0.9 / max(-change.min(), 0.9)
    largest, promised, charged = np.abs(change).max(), ascent @ direction, cost[support] @ direction
    # Small changes skip the test: the model is then exact enough, and rounding hides the gain.
    while step * largest > 0.1:
        if rows.weight @ np.log1p(step * change) - step * charged >= 0.1 * step * promised:
            break
        step /= 2
    updated = np.zeros(mass.size)
    updated[support] = current + step * direction
    return updated


def _with_peaks(atoms: Indices, slope: Floats) -> Indices:
    """The atoms, the point of greatest positive slope from each to the next, and ∞."""
    starts = np.concatenate(([0], atoms, [slope.size]))
    peaks = np.maximum.reduceat(slope, starts[:-1]).repeat(starts[1:] - starts[:-1])
    chosen = (slope == peaks) & (slope > 0)
    # Of a run of equal slopes, one is enough.
    chosen[1:] &= ~chosen[:-1]
    chosen[atoms] = chosen[-1] = True
    return chosen.nonzero()[0]


def _ridged_cholesky(correlation: Floats) -> Floats:
    """The upper factor, after the least ridge that rounding error allows."""
    for ridge in (1e-13, 1e-10, 1e-7, 1e-4):
        root, failed = lapack.dpotrf(correlation + ridge * np.eye(len(correlation)))
        if not failed:
            return root
    raise DataError("The times or weights span too many orders of magnitude. Look for outliers.")
