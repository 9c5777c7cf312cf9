"""A few weighted nodes that stand in for many rows.

Rows of one kind differ only in their time, and their log-likelihood is smooth in log time. So
within a panel of log times, the Gauss rule of the rows' own distribution sums it almost exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from bayesresid.inference.cubature import merge_cells
from bayesresid.observation.rows import Rows

#: The longest and shortest rows of a kind are where leave-one-out fails, so they stay themselves.
_EXTREMES = (1, 4)
#: An interval's term is singular where its ends meet, so panels halve on the way there.
_BEFORE_UPPER = 0.5 ** np.arange(20)
#: The tolerance for stand-ins that cannot break at knots: they leave a ripple that fades slowly.
ROUGH = 0.05
#: Intervals of more kinds than this are mostly merged by their moments.
_MANY_KINDS = 200


@dataclass(frozen=True)
class _Panels:
    """Gauss rules for runs of distinct rows, and the polynomials that lead back to the rows."""

    members: np.ndarray
    sizes: np.ndarray
    polynomials: np.ndarray  # (degree, member), orthonormal within each panel
    to_coefficients: np.ndarray  # (panel, degree, node)


@dataclass(frozen=True)
class Panel:
    """One Gauss rule, the original rows that it stands for, and its polynomials at both."""

    log_time: np.ndarray
    weight: np.ndarray
    members: np.ndarray
    at_nodes: np.ndarray
    at_members: np.ndarray


@dataclass(frozen=True)
class Nodes:
    """Weighted stand-ins: first some distinct rows as they are, then the panels' nodes."""

    rows: Rows
    kept: np.ndarray
    panels: _Panels | None
    original: np.ndarray

    def each_panel(self) -> Iterator[Panel]:
        if (panels := self.panels) is None:
            return
        place = self._places - len(self.kept)
        order = np.argsort(place)
        bounds = np.searchsorted(place[order], np.append(0, np.cumsum(panels.sizes)))
        nodes = self.rows[len(self.kept) :]
        log_time = nodes.log_time.reshape(len(panels.sizes), -1)
        weight = nodes.weight.reshape(log_time.shape)
        at_nodes = panels.to_coefficients / np.maximum(panels.to_coefficients[:, :1], 1e-30)
        for k in range(len(panels.sizes)):
            members = order[bounds[k] : bounds[k + 1]]
            at_members = panels.polynomials[:, place[members]]
            yield Panel(log_time[k], weight[k], members, at_nodes[k], at_members)

    @cached_property
    def interpolation(self) -> csr_array:
        """The matrix that carries the values of a smooth function at the nodes to each row."""
        count = len(self.kept)
        if (panels := self.panels) is None:
            return eye_array(count, format="csr")[self.original]
        order = len(panels.polynomials)
        entries = np.empty((len(panels.members), order))
        for k, stop in enumerate(np.cumsum(panels.sizes)):
            run = slice(stop - panels.sizes[k], stop)
            entries[run] = panels.polynomials[:, run].T @ panels.to_coefficients[k]
        nodes = np.arange(count, len(self.rows), dtype=np.int32).reshape(-1, order)
        columns = np.r_[np.arange(count, dtype=np.int32), np.repeat(nodes, panels.sizes, 0).ravel()]
        starts = np.r_[0:count, count : len(columns) + 1 : order].astype(np.int32)
        matrix = csr_array((np.r_[np.ones(count), entries.ravel()], columns, starts))
        return matrix[self._places]

    def largest(self, values: np.ndarray) -> np.ndarray:
        """For each row, the largest of the values at the nodes that stand for it."""
        matrix = self.interpolation
        return np.maximum.reduceat(values[matrix.indices], matrix.indptr[:-1])

    @cached_property
    def _places(self) -> np.ndarray:
        """Where each row is, among the distinct rows that are kept and then the panels' members."""
        assert self.panels is not None
        listed = np.r_[self.kept, self.panels.members]
        places = np.empty_like(listed)
        places[listed] = np.arange(len(listed))
        return places[self.original]


class Compressor:
    """Merges equal rows once, and then gives stand-ins at any level of detail."""

    #: The largest sd, over a posterior, of the stand-ins' error in log-likelihood. No posterior
    #: mean can then be off by more than this many of its sds.
    tolerance = 0.01

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        kind = kinds(rows)
        order = np.argsort(rows.log_time)
        order = order[np.argsort(kind[order], kind="stable")]
        kind, log_time = kind[order], rows.log_time[order]
        is_new = np.r_[True, (kind[1:] != kind[:-1]) | (log_time[1:] != log_time[:-1])]
        self._original = np.empty(len(rows), np.intp)
        self._original[order] = np.cumsum(is_new) - 1
        self.distinct = rows[order[is_new]].weighted(np.bincount(self._original, rows.weight))
        kind = kind[is_new]
        self._bounds = np.flatnonzero(np.r_[True, kind[1:] != kind[:-1], True])
        if rows.log_upper is not None and len(self._bounds) > _MANY_KINDS:
            self.tolerance = ROUGH
        self._made: dict[tuple[int, tuple[float, ...]], Rows] = {}

    def at_level(
        self, level: int, knots: tuple[float, ...] = (), coefficients: np.ndarray | None = None
    ) -> Rows:
        """Stand-ins for sums. Each level doubles the panels, until they are the rows themselves.

        These serve at any `coefficients`.
        """
        if (level, knots) not in self._made:
            rows = self.nodes(*rule_at(level, knots), knots, (0, 0)).rows
            self._made[level, knots] = merge_intervals(rows, 0.8 * 0.6**level)
        return self._made[level, knots]

    def reference(self, level: int, knots: tuple[float, ...]) -> Rows:
        """Rows so much finer than this level's that they show its error."""
        return self.at_level(level + 2, knots)

    def nodes(
        self,
        panels: int,
        order: int,
        knots: tuple[float, ...] = (),
        extremes: tuple[int, int] = _EXTREMES,
    ) -> Nodes:
        """`order` nodes in each of `panels` panels of each kind, which also break at `knots`."""
        rows, starts, stops = self.distinct, [], []
        for kind in np.flatnonzero(np.diff(self._bounds) > 2 * order + sum(extremes) + 1):
            first, last = self._bounds[kind : kind + 2]
            upper = np.inf if rows.log_upper is None else rows.log_upper[first]
            breaks = np.r_[np.log(knots), upper - _BEFORE_UPPER]
            first, last = first + extremes[0] + np.isinf(rows.log_time[first]), last - extremes[1]
            cuts = first + _cuts(rows.log_time[first:last], panels, breaks)
            worthwhile = np.diff(cuts) > order
            starts.append(cuts[:-1][worthwhile])
            stops.append(cuts[1:][worthwhile])
        if not sum(map(len, starts)):
            return Nodes(rows, np.arange(len(rows)), None, self._original)
        return self._gauss(np.concatenate(starts), np.concatenate(stops), order)

    def _gauss(self, starts: np.ndarray, stops: np.ndarray, order: int) -> Nodes:
        """Stieltjes's recurrence for every panel at once, then Golub and Welsch's eigenproblem."""
        rows, sizes = self.distinct, stops - starts
        heads = np.cumsum(sizes) - sizes
        members = np.arange(sizes.sum()) + np.repeat(starts - heads, sizes)
        low, width = rows.log_time[starts], rows.log_time[stops - 1] - rows.log_time[starts]
        x = (rows.log_time[members] - np.repeat(low, sizes)) / np.repeat(width, sizes)
        mass = np.add.reduceat(rows.weight[members], heads)
        share = rows.weight[members] / np.repeat(np.maximum(mass, 1e-300), sizes)

        jacobi, polynomials = np.zeros((len(sizes), order, order)), np.ones((order, len(x)))
        for k, current in enumerate(polynomials):
            following = x * current
            jacobi[:, k, k] = np.add.reduceat(share * following * current, heads)
            if k + 1 < order:
                following -= np.repeat(jacobi[:, k, k], sizes) * current
                if k:
                    following -= np.repeat(jacobi[:, k, k - 1], sizes) * polynomials[k - 1]
                norm = np.sqrt(np.add.reduceat(share * following**2, heads))
                # Too few different times, or none with weight: the remaining nodes get no weight.
                jacobi[:, k + 1, k] = norm = np.where(norm > 1e-6, norm, 0.0)
                polynomials[k + 1] = following / np.repeat(np.where(norm > 0, norm, np.inf), sizes)
        points, vectors = np.linalg.eigh(jacobi)

        is_kept = np.ones(len(rows), bool)
        is_kept[members] = False
        kept = np.flatnonzero(is_kept)
        stand_ins = replace(
            rows[np.r_[kept, np.repeat(starts, order)]],
            log_time=np.r_[rows.log_time[kept], (low[:, None] + width[:, None] * points).ravel()],
            weight=np.r_[rows.weight[kept], (mass[:, None] * vectors[:, 0] ** 2).ravel()],
        )
        panels = _Panels(members, sizes, polynomials, vectors * vectors[:, :1])
        return Nodes(stand_ins, kept, panels, self._original)


def merge_intervals(rows: Rows, width: float) -> Rows:
    """Fewer rows where both ends of the intervals vary, as they do between visits."""
    if rows.log_upper is None:
        return rows
    from_zero = np.isinf(rows.log_time)
    with np.errstate(all="ignore"):
        spread = np.where(from_zero, 0.0, np.log(rows.log_upper - rows.log_time))
    kind = kinds(replace(rows, term=2 * rows.term + from_zero, log_upper=None))
    merged = merge_cells(np.array([rows.log_upper, spread]), rows.weight, width, kind)
    kept, (upper, spread) = np.flatnonzero(merged.kept), merged.points
    lower = np.where(from_zero[merged.like], -np.inf, upper - np.exp(spread))
    return replace(
        rows[np.r_[kept, merged.like]],
        log_time=np.r_[rows.log_time[kept], lower],
        log_upper=np.r_[rows.log_upper[kept], upper],
        weight=np.r_[rows.weight[kept], merged.weight],
    )


def rule_at(level: int, knots: tuple[float, ...]) -> tuple[int, int]:
    """The panels for each kind of row, and the nodes in each. Knots make more panels."""
    return 2 << level, (2 if knots else 4) + min(level, 2)


def kinds(rows: Rows) -> np.ndarray:
    """A code for each combination of everything but time and weight."""
    kind = rows.term
    for name, array in rows.arrays.items():
        for column in [] if name in ("term", "log_time", "weight") else np.atleast_2d(array):
            codes, values = pd.factorize(column)
            kind = pd.factorize(kind * len(values) + codes)[0]
    return kind.astype(np.min_scalar_type(kind.max()))


def _cuts(log_time: np.ndarray, panels: int, breaks: np.ndarray) -> np.ndarray:
    """Where panels start and end: halfway between even in log time and even in rank."""
    position = np.linspace(0, 1, len(log_time)) + (log_time - log_time[0]) / np.ptp(log_time)
    even = np.searchsorted(position, np.linspace(0, 2, panels + 1)[:-1])
    return np.unique(np.r_[even, np.searchsorted(log_time, breaks), len(log_time)])
