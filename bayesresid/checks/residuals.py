"""Events seen less events expected in cells of time, and their covariance after fitting."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from bayesresid.checks.fitted import CHECK_NODES, Fitted, inverse
from bayesresid.checks.observed import Observed, matrix_root
from bayesresid.cohort import Cohort
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import total_covariance


@dataclass(frozen=True)
class CellTotals:
    """Weighted totals, for each contrast and within that for each cell."""

    seen: np.ndarray
    #: With the pull of any prior taken out, which would otherwise pass for misfit.
    expected: np.ndarray
    at_risk: np.ndarray
    #: R, with R′R the covariance of seen less expected.
    covariance_root: np.ndarray


@dataclass(frozen=True)
class Residuals:
    """A row's residual is its martingale increments less the part that its score explains."""

    cohort: Cohort
    observed: Observed
    best: SurvivalModel
    #: With the axes (direction, row).
    scores: np.ndarray
    #: A root of the precision of the prior that steadied the fit.
    prior: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted, spec: ModelSpec, observed: Observed) -> Self:
        """A growth that was given as an interval counts as one more parameter, with that prior."""
        scores, prior = fitted.scores(spec.rows), matrix_root(fitted.penalty)
        if (rate := spec.cohort.onset_rate) is not None and rate.growth_sd:
            cohorts = (spec.cohort.replace(onset_rate=rate.moved(each)) for each in (-0.1, 0.1))
            rows = (
                ModelSpec(each, spec.effects).rows.within(nodes=CHECK_NODES) for each in cohorts
            )
            low, high = map(fitted.best.log_likelihood, rows)
            scores, prior = np.r_[scores, (high - low) / 0.2], block_diag(prior, 1.0)
        return cls(spec.cohort, observed, fitted.best, scores, prior)

    def in_cells(self, edges: np.ndarray, contrasts: np.ndarray) -> CellTotals:
        """`contrasts` has the axes (contrast, row), and multiplies each row's counts."""
        cohort, observed, scores, prior = self.cohort, self.observed, self.scores, self.prior
        covariance = inverse((scores * cohort.weight) @ scores.T + prior.T @ prior)
        # A row pulls the fit towards itself, which shrinks its squared residual by 1 − leverage.
        leverage = (scores * (covariance @ scores)).sum(0) * cohort.weight / cohort.counts
        inflation = (1 - leverage.clip(0, 0.99)) ** -0.5

        cells = len(contrasts) * (len(edges) - 1)
        width = cells + len(scores)
        totals, kappa = np.zeros((3, cells)), np.zeros((len(scores), cells))
        products = np.zeros((width, width))
        by_row = np.empty((width, len(observed))) if cohort.is_survey else None
        for block in blocks_of(len(observed), width):
            counts, weight = observed[block].counts(self.best, edges), observed.weight[block]
            own = contrasts[:, block]
            totals += [((own * weight) @ each[0]).ravel() for each in vars(counts).values()]
            increments = (own[:, None] * (counts.observed - counts.expected)[0].T).reshape(
                cells, -1
            )
            kappa += (scores[:, block] * weight) @ increments.T
            columns = np.r_[increments, scores[:, block]] * inflation[block]
            if by_row is None:
                products += (columns * weight) @ columns.T
            else:
                by_row[:, block] = columns
        if by_row is not None:
            products = total_covariance(by_row, cohort)
        # A prior that steadies the fit adds its own error, as if it were a few more rows.
        roots = np.r_[matrix_root(products), np.pad(prior, ((0, 0), (cells, 0)))]
        # At a posterior mode the scores do not add up to 0. One step of scoring follows them.
        step = scores @ cohort.weight @ covariance
        seen, expected, at_risk = totals
        projected = roots @ np.r_[np.eye(cells), -covariance @ kappa]
        return CellTotals(seen, expected + step @ kappa, at_risk, projected)
