"""The likelihood of a mixture of Uniform(0, θ) densities, with its derivatives in O(n).

Every decreasing density is such a mixture. Under one component a row has likelihood g(θ)/θ,
where g is a step at an exact time, a ramp (θ − c)₊ from a censoring time, and a ramp that levels
off for an interval. Between exact times and upper ends no weighted sum of these has a peak, so
those times and θ = ∞ are the only atoms that a maximum needs.
"""

from dataclasses import dataclass

import numpy as np

from bayesresid.nonparametric.rows import Floats, Indices, tail_sums

_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class MixtureRows:
    """Distinct rows in three runs: exact times, intervals, censored times.

    A mixture is `atoms`, increasing indices into `grid`, with `mass` for each and then for ∞.
    """

    grid: Floats
    lower: Floats
    upper: Floats
    weight: Floats
    exact: slice
    interval: slice
    censored: slice
    first: Indices  # where on the grid g leaves zero
    last: Indices  # where it levels off; past the grid for a censored row
    level: Floats  # the value at which it does
    ramps: Indices  # the rows whose g is still rising at some point of the grid

    @classmethod
    def merged(cls, lower: Floats, upper: Floats, weight: Floats) -> MixtureRows:
        """Sort the rows and add up the weights of equal ones."""
        is_exact, is_censored = lower == upper, upper == np.inf
        is_interval = ~(is_exact | is_censored)
        times, exact_weight = _tally(lower[is_exact], weight[is_exact])
        # Complex numbers sort as pairs, far faster than the rows of a matrix do.
        pairs, interval_weight = _tally(
            lower[is_interval] + 1j * upper[is_interval], weight[is_interval]
        )
        limits, censored_weight = _tally(lower[is_censored], weight[is_censored])
        lower = np.concatenate((times, pairs.real, limits))
        upper = np.concatenate((times, pairs.imag, np.full(limits.size, np.inf)))
        closed = times.size + pairs.size
        grid = np.unique(upper[:closed]) if pairs.size else times
        last = grid.searchsorted(upper)
        first = np.minimum(grid.searchsorted(lower, "right"), last)
        return cls(
            grid=grid,
            lower=lower,
            upper=upper,
            weight=np.concatenate((exact_weight, interval_weight, censored_weight)),
            exact=slice(0, times.size),
            interval=slice(times.size, closed),
            censored=slice(closed, None),
            first=first,
            last=last,
            level=np.concatenate((np.ones(times.size), pairs.imag - pairs.real, 0 * limits)),
            ramps=np.flatnonzero(first < last),
        )

    def likelihood(self, atoms: Indices, mass: Floats) -> Floats:
        """Each row's density or probability. It is linear in `mass`, which may be a direction."""
        edges = np.concatenate(([0.0], self.grid[atoms]))
        heights = np.zeros(edges.size)
        heights[:-1] = tail_sums(mass[:-1] / edges[1:])
        beyond = np.zeros(edges.size)
        beyond[:-1] = tail_sums(heights[:-1] * (edges[1:] - edges[:-1]))
        cell = atoms.searchsorted(self.last)
        values = heights[cell] * self.level
        values[self.censored] = np.interp(self.lower[self.censored], edges, beyond) + mass[-1]
        if (wide := self._straddling(atoms)).size:
            values[wide] = np.interp(self.lower[wide], edges, beyond)
            values[wide] -= np.interp(self.upper[wide], edges, beyond)
        return values

    def gradient(self, likelihood: Floats) -> Floats:
        """The log-likelihood's derivative in the mass at each point of the grid, and at ∞."""
        pull, size = self.weight / likelihood, self.grid.size + 1
        first, last, slope = self.first[self.ramps], self.last[self.ramps], pull[self.ramps]
        offset = slope * self.lower[self.ramps]
        constant = np.bincount(self.last, pull * self.level, size)
        constant = constant + np.bincount(last, offset, size) - np.bincount(first, offset, size)
        rising = np.bincount(first, slope, size) - np.bincount(last, slope, size)
        # In double precision the error of a million-term running sum would set the gap.
        constant, rising = np.cumsum((constant, rising), axis=1, dtype=np.longdouble).astype(float)
        return np.concatenate(
            (constant[:-1] / self.grid + rising[:-1], [pull[self.censored].sum()])
        )

    def information(self, atoms: Indices, likelihood: Floats) -> Floats:
        """Minus the log-likelihood's second derivatives in the masses at `atoms` and ∞."""
        theta, size = self.grid[atoms], atoms.size + 1
        curvature = self.weight / likelihood**2
        wide = self._straddling(atoms)

        # To the atoms, an interval that holds none of them is a step like an exact time.
        squares = curvature * self.level**2
        squares[wide] = 0
        steps = np.bincount(atoms.searchsorted(self.last), squares, size)[:-1].cumsum()

        limit, pull = self.lower[self.censored], curvature[self.censored]
        cell = theta.searchsorted(limit)
        m0, m1, m2 = (
            np.bincount(cell, moment, size)[:-1].cumsum()
            for moment in (pull, pull * limit, pull * limit**2)
        )
        ramp = theta * m0 - m1
        # Σ g(θ) g(θ′) is right where θ ≤ θ′, and is mirrored from there.
        products = (steps + m2 - theta * m1)[:, None] + ramp[:, None] * theta
        products = np.where(theta[:, None] <= theta, products, products.T)

        for start in range(0, wide.size, _BLOCK_ROWS):
            block = wide[start : start + _BLOCK_ROWS, None]
            g = np.clip(theta - self.lower[block], 0, self.level[block]) * np.sqrt(curvature[block])
            products += g.T @ g

        information = np.empty((size, size))
        information[:-1, :-1] = products / (theta[:, None] * theta)
        information[-1, :-1] = information[:-1, -1] = ramp / theta
        information[-1, -1] = pull.sum()
        return information

    def _straddling(self, atoms: Indices) -> Indices:
        """The intervals with an atom strictly inside."""
        first, last = self.first[self.interval], self.last[self.interval]
        if first.size == 0:
            return first
        inside = atoms.searchsorted(first) < atoms.searchsorted(last)
        return self.interval.start + np.flatnonzero(inside)


def _tally(values: np.ndarray, weight: Floats) -> tuple[np.ndarray, np.ndarray]:
    if values.size == 0:
        return values, weight
    distinct, index = np.unique(values, return_inverse=True)
    return distinct, np.bincount(index, weight)
