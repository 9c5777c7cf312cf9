"""Did onsets come at the rate that the model takes: a steady one, or that which was given?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesresid.checks.finding import ALARM, BORDERLINE, Finding, does_not_apply, judged, p_text
from bayesresid.checks.observed import degrees_of_freedom, may_be_heaped
from bayesresid.cohort import Cohort
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.errors import DataError
from bayesresid.nonparametric.stationarity import (
    RiseTest,
    SymmetryTest,
    backward_forward_test,
    rising_density_test,
)
from bayesresid.observation.spec import require_cohort
from bayesresid.observation.survey import total_covariance
from bayesresid.results.display import number

_FEWEST_PAIRS = 10
#: The people of one row are spread over its interval in at most this many parts.
_PARTS = 20
#: A growth that was given as an interval may lie this many standard deviations from its centre.
_ENDS = (-1.96, 1.96)
#: Onsets from a time when they were this much rarer than usual cannot be weighted back up.
_RAREST = 0.02


@dataclass(frozen=True, repr=False)
class StationarityTest(SymmetryTest):
    """A standard normal `statistic`, positive when the times after entry are the longer.

    That is the sign of onsets that have grown more frequent. `p_value` is two-sided.
    """

    assumed: str

    @property
    def if_passed(self) -> str:
        p = p_text(self.p_value)
        return f"Times before and after entry are in line with {self.assumed} ({p})."

    @property
    def if_failed(self) -> str:
        times, onsets = ("longer", "more") if self.statistic > 0 else ("shorter", "less")
        return (
            f"Times after entry are {times}, against those before it, than under {self.assumed} "
            f"({p_text(self.p_value)}), as if recent onsets were {onsets} frequent."
        )

    @property
    def in_words(self) -> str:
        return self.if_passed if self.p_value > BORDERLINE else self.if_failed

    def __repr__(self) -> str:
        return f"Stationarity test: z = {self.statistic:z.2f}. {self.in_words}"


def stationarity_test(cohort: Cohort) -> StationarityTest:
    """Test that times before and after entry have one distribution, as steady onsets imply.

    It is a paired log-rank test of the rows with a `time_before`, and allows for censoring,
    rounding and a survey's design. The `statistic` is standard normal, and positive when times
    after entry are the longer, as when onsets have grown more frequent. With `growth` or
    `onset_counts` it tests that rate instead, by weighting each row by 1 / the rate at its onset.

    >>> import bayesresid as br
    >>> after = [float(k) for k in range(1, 41)]
    >>> recent = br.Cohort(after, True, time_before=[each / 3 for each in reversed(after)])
    >>> br.stationarity_test(recent).p_value < 0.001
    True
    """
    pairs = require_cohort(cohort).take(_has_both(cohort))
    if pairs.size < _FEWEST_PAIRS or not pairs.n_events:
        raise DataError(
            f"The test needs at least {_FEWEST_PAIRS} people with a known onset, and an event "
            f"among them; there are {pairs.size}. Give the time before entry with time_before=."
        )
    points = _Points.of(pairs)
    # A start that was rounded on the stop's own clock lies anywhere in its unit.
    unit = 2 * np.abs(pairs.before - pairs.time_before) * (pairs.before_width == 0)
    width = (unit if points.edges is not None else unit + pairs.before_width)[points.row]
    before = pairs.before[points.row] + width * (np.random.default_rng(1).random(len(width)) - 0.5)
    after, event = points.time, pairs.event[points.row]
    if points.edges is not None:  # Round both times alike, to the number of their unit.
        before, after = (np.searchsorted(points.edges, x, "right") for x in (before, pairs.lower))

    def statistic(rate: OnsetRate) -> float:
        reweighting = _inverse_rate(pairs, rate)

        def variance(residual: np.ndarray) -> float:
            if not pairs.is_survey:
                return float(points.weight @ (reweighting[points.row] * residual) ** 2)
            by_row = np.bincount(points.row, residual) / np.bincount(points.row)
            return total_covariance((reweighting * by_row)[None], pairs).item()

        weight = points.weight * reweighting[points.row]
        test = backward_forward_test(before, after, event, weight, variance_of_total=variance)
        return test.statistic

    rate = pairs.onset_rate or OnsetRate()
    found = [statistic(each) for each in {rate.moved(deviate) for deviate in _ENDS}]
    z = float(np.clip(0, min(found), max(found)))
    p_value = float(2 * special.stdtr(degrees_of_freedom(pairs), -abs(z)))
    return StationarityTest(z, p_value, _assumed(pairs))


def stationarity(cohort: Cohort) -> Finding:
    """Residual times must have a density that never rises, and mirror the times before entry."""
    if not cohort.any("needs_onset_rate"):
        return does_not_apply("this design assumes nothing about the rate of onsets")
    rate, tests, obstacle = cohort.onset_rate, [], None
    assumed = _assumed(cohort)
    times = "current durations" if not cohort.any("followed") else "observed times"
    times = "waiting times" if cohort.window else times
    rise = _rise(cohort)
    if rise is not None and np.isnan(rise.ratio):
        obstacle = "There are too few different times to show how their frequency changes."
    elif rise is not None:
        p, (a, b), c = p_text(rise.p_value), rise.before, rise.after[1]
        passed = f"The frequency of the {times} falls or stays level, in line with {assumed} ({p})."
        failed = (
            f"Under {assumed}, longer {times} cannot be more frequent than shorter ones. Yet those "
            f"from {number(b)} to {number(c)} are {rise.ratio:.2g} times as frequent as those from "
            f"{number(max(a, cohort.start.max()))} to {number(b)}"
            f"{', after allowing for that rate' * (rate is not None)} ({p})."
        )
        if rate is not None:
            passed = f"No {times} are more frequent than {assumed} allows ({p})."
        tests.append((rise.p_value, passed, failed))
    if not np.isnan(cohort.time_before).all():
        try:
            symmetry = stationarity_test(cohort)
            tests.append((symmetry.p_value, symmetry.if_passed, symmetry.if_failed))
        except DataError as error:
            obstacle = obstacle or str(error)
    if not tests and obstacle:
        raise DataError(obstacle)
    if not tests:
        return does_not_apply(f"these times cannot test {assumed}; that needs time_before=")
    passed = " ".join(text for _, text, _ in tests)
    failed = " ".join(text for p_value, _, text in tests if p_value <= ALARM)
    return judged(min(tests)[0], passed, failed, _remedy(cohort, rise))


def _assumed(cohort: Cohort) -> str:
    return "steady onsets" if cohort.onset_rate is None else "the given rate of onsets"


def _remedy(cohort: Cohort, rise: RiseTest | None) -> str:
    """Each option that could deal with what was found, and that is not set already."""
    steps, known, rate = [], ~np.isnan(cohort.time_before), cohort.onset_rate
    if known.all():
        steps.append('Use design="delayed-entry", which assumes nothing about onsets.')
    elif cohort.any("from_entry"):
        steps.append("If you can date every onset, give time_before= and use delayed entry.")
    if cohort.window:
        steps.append("Look for a trend, a season or a change of recording within the window.")
    elif rate is None:
        steps.append("If you know how the rate of onsets changed, give growth= or onset_counts=.")
    else:
        steps.append(f"Check the {'onset_counts' if rate.ends else 'growth'} that you gave.")
    if rise is not None and rise.p_value <= ALARM:
        if not rise.before[0]:
            option = "a later start_at" if cohort.start.any() else "start_at="
            steps.append(f"If the shortest times are under-reported, leave them out with {option}.")
        if may_be_heaped(cohort):
            steps.append("If times are heaped on round values, declare rounding=.")
        if cohort.all("from_entry") and not known.any():
            steps.append('If the times run from onset, use design="incident".')
    return " ".join(steps)


@dataclass(frozen=True)
class _Points:
    """One time for each `row`, or each part of one; and the `edges` of any units of rounding."""

    row: np.ndarray
    time: np.ndarray
    weight: np.ndarray
    edges: np.ndarray | None = None

    @classmethod
    def of(cls, cohort: Cohort) -> _Points:
        row, event = np.arange(len(cohort)), cohort.event
        coarse = event & (cohort.lower < cohort.upper)
        if not coarse.any():
            return cls(row, cohort.lower, cohort.weight)
        starts, ends = np.unique(np.c_[cohort.lower, cohort.upper][event], axis=0).T
        if np.all(starts[1:] >= ends[:-1] * (1 - 1e-9)):
            # No intervals overlap, so each is known by its end, and so is a censoring within it.
            unit = np.searchsorted(starts, cohort.lower) - 1
            end = np.maximum(cohort.lower, np.where(unit < 0, 0, ends[unit]))
            gaps = ends[ends < np.r_[starts[1:], np.inf] * (1 - 1e-9)]
            edges = np.union1d(np.r_[0, starts * (1 - 1e-9)], gaps) if coarse[event].all() else None
            return cls(row, np.where(event, cohort.upper, end), cohort.weight, edges)
        # A density that never rises still does not once it is made flat within each interval.
        parts = np.where(coarse, np.minimum(cohort.counts, _PARTS), 1).astype(int)
        row = np.repeat(row, parts)
        rank = np.arange(len(row)) - (np.cumsum(parts) - parts)[row]
        share = (rank + np.random.default_rng(0).random(len(row))) / parts[row]
        width = np.where(coarse, cohort.upper - cohort.lower, 0)
        return cls(row, cohort.lower[row] + share * width[row], (cohort.weight / parts)[row])


def _rise(cohort: Cohort) -> RiseTest | None:
    """None if these times imply no decreasing density.

    Under a rate g, that of current durations falls once it is divided by g. Under exponential
    growth r, that of residual times does once it is divided by exp(r t).
    """
    rate, from_entry = cohort.onset_rate, cohort.trait("from_entry")
    backward = cohort.trait("residual") & ~from_entry
    axis: Callable[[np.ndarray], np.ndarray] = np.asarray
    if rate is None:
        chosen = from_entry | backward | cohort.trait("windowed")
    elif rate.ends or cohort.counts @ backward > cohort.counts @ from_entry:
        chosen, axis = backward, rate.moved(_ENDS[0]).cumulative
    else:
        chosen, axis = from_entry, OnsetRate(-rate.moved(_ENDS[1]).growth).cumulative
    start = cohort.start.max()
    if not (chosen := chosen & (cohort.lower >= start) & (cohort.upper > start)).any():
        return None
    cohort = cohort.take(chosen)
    points = _Points.of(cohort)
    people = points.weight * (cohort.counts / cohort.weight)[points.row] / _clustering(cohort)
    return rising_density_test(
        points.time,
        cohort.event[points.row],
        points.weight,
        people=people,
        # A period with no onsets must still have some width.
        axis=lambda times: axis(np.maximum(times, start)) + 1e-9 * times,
        draws=999,
    )


def _clustering(cohort: Cohort) -> float:
    """The factor by which a survey's clusters inflate the variance of the times' histogram."""
    if cohort.cluster is None:
        return 1.0
    below = cohort.lower <= np.quantile(cohort.lower, [0.25, 0.5, 0.75])[:, None]
    centred = below - (below @ cohort.weight / cohort.size)[:, None]
    independent = np.sum(centred**2 @ (cohort.weight**2 / cohort.counts))
    return max(np.trace(total_covariance(centred, cohort)) / max(independent, 1e-12), 1.0)


def _inverse_rate(pairs: Cohort, rate: OnsetRate) -> np.ndarray:
    """The weights under which the pairs are as steady onsets would have given them."""
    half = np.maximum(pairs.before_width / 2, 1e-6 * pairs.scale)
    at_onset = (rate.cumulative(pairs.before + half) - rate.cumulative(pairs.before - half)) / half
    either = np.maximum(pairs.before, pairs.lower)  # the symmetry swaps them
    reached = rate.rate(np.linspace(0, np.quantile(either, 0.95), 1000))
    if not min(reached.min(), at_onset.min()) > 0 or reached.min() < _RAREST * reached.mean():
        raise DataError("The given rate of onsets varies too widely to be tested.")
    return at_onset.mean() / at_onset


def _has_both(cohort: Cohort) -> np.ndarray:
    """Known onsets. A limit on the times after entry is applied to those before it too."""
    return (cohort.start <= cohort.before) & (cohort.before < cohort.truncation)
