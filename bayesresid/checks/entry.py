"""Is entry independent of the lifetime, as the likelihood of delayed entry assumes?"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from bayesresid.checks.finding import BORDERLINE, Finding, does_not_apply, judged, p_text
from bayesresid.checks.observed import degrees_of_freedom, require_events
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.inference.gauss import codes
from bayesresid.nonparametric.cox import score_residuals
from bayesresid.observation.spec import ModelSpec, require_cohort
from bayesresid.observation.survey import total_covariance
from bayesresid.results.spells import Spells

#: The events needed for each stratum, or for each coefficient in each period of time.
_EVENTS_EACH = 25
_MOST_PERIODS = 6


@dataclass(frozen=True, repr=False)
class EntryTest:
    """A standard normal `statistic`, positive when those who entered later have the higher hazard.

    `p_value` is two-sided.
    """

    statistic: float
    p_value: float

    @property
    def if_passed(self) -> str:
        p = p_text(self.p_value)
        return f"the hazard shows no clear dependence on the time of entry ({p})."

    @property
    def if_failed(self) -> str:
        return (
            f"people who entered later have a {'higher' if self.statistic > 0 else 'lower'} hazard "
            f"than those who entered earlier ({p_text(self.p_value)})."
        )

    def __repr__(self) -> str:
        found = self.if_passed if self.p_value > BORDERLINE else self.if_failed
        return f"Entry test: z = {self.statistic:z.2f}. At the same time from onset, {found}"


def entry_test(cohort: Cohort, *, formula: str | None = None) -> EntryTest:
    """Test that the hazard at a time from onset does not depend on when a person entered.

    It is the score test of the rank of the entry time in a Cox model, with a robust variance, on
    the rows that have a `time_before`. With a `formula`, people are compared at equal covariates.

    >>> import bayesresid as br
    >>> entry = [1.0] * 40 + [2.0] * 40
    >>> after = [k / 4 for k in range(1, 41)] + [k / 20 for k in range(1, 41)]
    >>> br.entry_test(br.Cohort(after, True, time_before=entry)).p_value < 0.01
    True
    """
    dated = require_cohort(cohort).take(~np.isnan(cohort.time_before))
    if not len(dated):
        raise DataError(
            "The test needs known onsets. Give the time before entry with time_before=."
        )
    test = _test(ModelSpec.of(dated.with_design("delayed-entry"), formula))
    if test is None:
        raise DataError(
            "There is nothing to test: people who are at risk together, at equal covariates, all "
            "entered at the same time."
        )
    return test


def entry(spec: ModelSpec) -> Finding:
    test = _test(replace(spec, cohort=spec.cohort.take(spec.cohort.trait("given_entry"))))
    if test is None:
        return does_not_apply("people with the same covariates entered at the same time")
    alike = "At the same time from onset" + " and the same covariates" * spec.has_covariates
    return judged(
        test.p_value,
        f"{alike}, {test.if_passed}",
        f"{alike}, {test.if_failed} Delayed entry assumes that they do not, so the curve may be "
        "biased.",
        "Put in formula= whatever sets late entrants apart, such as their age or the "
        "calendar year at onset. If the risk is unusual just after entry, use start_at=.",
    )


def _test(spec: ModelSpec) -> EntryTest | None:
    cohort = spec.cohort
    require_events(cohort)
    if cohort.is_truncated:
        raise DataError("Truncated times cannot show whether entry is independent of the lifetime.")
    spells, (columns, stratum) = Spells.of(cohort), _adjustment(spec)
    if len(columns) and _is_explained(cohort.entry_time, columns):
        return None
    _, place = np.unique(spells.entry, return_inverse=True)
    weight = cohort.weight[spells.row] * spells.share
    tally = np.bincount(place, weight)
    rank = ((tally.cumsum() - tally / 2) / tally.sum())[place]
    columns, stratum = np.vstack([rank, columns[:, spells.row]]), stratum[spells.row]

    # Effects are seldom proportional hazards, so each period of time has its own.
    periods = np.clip(
        cohort.n_events // (_EVENTS_EACH * max(len(columns) - 1, 1)), 1, _MOST_PERIODS
    )
    shares = np.arange(1, periods if len(columns) > 1 else 1) / periods
    cuts = np.quantile(
        spells.time[spells.event], shares, weights=weight[spells.event], method="inverted_cdf"
    )
    residual = np.zeros(len(weight))
    for begin, end in pairwise(np.unique(np.r_[0, cuts, np.inf])):
        entered, left = np.maximum(spells.entry, begin), np.minimum(spells.time, end)
        inside, event = entered < left, spells.event & (spells.time <= end)
        if event[inside].any():
            rows: Any = (
                each[..., inside] for each in (entered, left, event, weight, columns, stratum)
            )
            residual[inside] += score_residuals(*rows)

    by_row = np.bincount(spells.row, residual * spells.share)
    variance = total_covariance(by_row[None], cohort).item()
    if not variance > 1e-12 * cohort.n_events:
        return None
    t = cohort.weight @ by_row / np.sqrt(variance)
    tail = special.stdtr(degrees_of_freedom(cohort), -abs(t))
    statistic = -np.sign(t) * special.ndtri(tail) if cohort.is_survey and tail else t
    return EntryTest(float(statistic), float(2 * tail))


def _adjustment(spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    """The columns to adjust for, and each row's stratum. A few groups are simply kept apart."""
    n, predictors = len(spec.cohort), spec.rows.covariates.values()
    stratum = codes(np.zeros(n), *(each for each in predictors if each.ndim == 1))
    columns = np.vstack([np.zeros((0, n)), *(each for each in predictors if each.ndim == 2)])
    profile = codes(stratum, *columns)
    if profile.max() <= spec.cohort.n_events // _EVENTS_EACH:
        return columns[:0], profile
    # The effects on time, shape and cure mostly share their columns.
    columns = columns - columns.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(columns @ columns.T / n)
    kept = variances > 1e-9
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ columns, stratum


def _is_explained(values: np.ndarray, orthonormal: np.ndarray) -> bool:
    return bool(np.sum((orthonormal @ values / len(values)) ** 2) > 0.999 * values.var())
