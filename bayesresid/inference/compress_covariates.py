"""Stand-ins for rows with covariates, which are good near one value of the coefficients.

At that value a row's term is a function of log t − xβ alone, which Gauss rules sum. A large
cohort holds β so close to it that a few moments of x at each node carry the rest.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesresid.inference.compress import ROUGH, Compressor, Nodes, Panel, kinds, rule_at
from bayesresid.inference.cubature import cubature
from bayesresid.observation.rows import Rows

#: Up to this many patterns for each covariate get nodes of their own, and twice as many a level.
_PATTERNS = 4


class CovariateCompressor(Compressor):
    tolerance = ROUGH  # rows cross the knots as β moves

    def at_level(
        self, level: int, knots: tuple[float, ...] = (), coefficients: np.ndarray | None = None
    ) -> Rows:
        rows, width = self.distinct, len(self.rows.predictors)
        slopes = np.zeros(width) if coefficients is None else coefficients
        kind, patterned = self._kinds
        by_pattern = patterned.max() / (kind.max() + 1.0) < _PATTERNS * width * 2**level
        flat = Rows(
            term=(patterned if by_pattern else kind).astype(np.int64),
            log_time=self._start - slopes @ rows.predictors,
            per_mean=None,
            weight=rows.weight,
        )
        nodes = Compressor(flat).nodes(*rule_at(level, knots), knots)
        return self._stand_ins(nodes, slopes, points=1 if by_pattern else 2 * width)

    def reference(self, level: int, knots: tuple[float, ...]) -> Rows:
        return self.distinct

    @cached_property
    def _start(self) -> np.ndarray:
        """The log time from which a row's other times are counted: its first that is finite."""
        rows = self.distinct
        upper = 0.0 if rows.log_upper is None else np.nan_to_num(rows.log_upper, posinf=0.0)
        return np.where(np.isfinite(rows.log_time), rows.log_time, upper)

    @cached_property
    def _kinds(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes for the rows that differ only by a stretch of time and in x; then not in x."""
        relative = self.distinct.stretched(-self._start)
        relative = replace(relative, term=2 * relative.term + np.isinf(relative.log_time))
        return kinds(replace(relative, predictors=None)), kinds(relative)

    def _stand_ins(self, nodes: Nodes, slopes: np.ndarray, points: int) -> Rows:
        rows, kept, made = self.distinct, np.ones(len(self.distinct), bool), []
        for panel in nodes.each_panel():
            if len(panel.members) > points * len(panel.weight):
                kept[panel.members] = False
                x = rows.predictors[:, panel.members if points > 1 else panel.members[:1]]
                x, share = _covariates(panel, x, rows.weight[panel.members])
                made.append(
                    (
                        np.full(x.shape[1], panel.members[0]),
                        np.repeat(panel.log_time, points) + slopes @ x,
                        np.outer(panel.weight, share).ravel(),
                        x,
                    )
                )
        if kept.sum() + sum(len(each[0]) for each in made) > len(rows) / 2:
            return rows
        like, start, weight, x = (np.hstack(each) for each in zip(*made, strict=True))
        shift = np.r_[np.zeros(kept.sum()), start - self._start[like]]
        return replace(
            rows[np.r_[np.flatnonzero(kept), like]].stretched(shift),
            weight=np.r_[rows.weight[kept], weight],
            predictors=np.hstack([rows.predictors[:, kept], x]),
        )


def _covariates(panel: Panel, x: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points about each node's mean of x, node after node, and their shares of its weight."""
    if x.shape[1] == 1:
        return np.repeat(x, len(panel.weight), 1), np.ones(1)
    share = weight / max(weight.sum(), 1e-300)
    trend = (x * share) @ panel.at_members.T
    offsets, shares = cubature(x - trend @ panel.at_members, share)
    return ((trend @ panel.at_nodes)[..., None] + offsets[:, None]).reshape(len(x), -1), shares


def compressor_of(rows: Rows) -> Compressor:
    return Compressor(rows) if rows.predictors is None else CovariateCompressor(rows)
