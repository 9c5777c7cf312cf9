"""Is follow-up long enough, for the mean, and for telling a long tail from cure or new users?"""

import numpy as np
from scipy.special import ndtr

from bayesresid.checks.finding import ALARM, Finding, does_not_apply, p_text
from bayesresid.cohort import Cohort
from bayesresid.families import Family, Flexible, Lifetime, Mixture
from bayesresid.nonparametric.cure_em import follow_up_test
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import total_covariance
from bayesresid.results import curves
from bayesresid.results.blend import susceptible
from bayesresid.results.curves import Curve, Quantity
from bayesresid.results.display import number, with_unit
from bayesresid.results.population import Population
from bayesresid.results.result import Result

_DRAWS = 200
#: The share of the mean that may lie beyond follow-up.
_MOST_BEYOND = 0.2
#: The share of the susceptible who may outlast follow-up, without and with a proven plateau.
_MOST_LEFT, _MOST_LEFT_ON_PLATEAU = 0.05, 0.15
_WIDEST_CURED = 0.3
#: The share of durations that may outlast a window of waiting times, and its upper limit.
_MOST_OUTLASTING = (0.05, 0.25)
#: The fall in waiting times from a window's fourth fifth to its last, as a share of its first's.
_LARGEST_LATE_FALL = 0.05


def population(result: Result, spec: ModelSpec) -> Curve:
    """The population's curve; with covariates, from a few draws and the rows of `spec`."""
    if result.point is not None or result.ensemble is None or not spec.has_covariates:
        return result.curves()[None]
    draws = result.ensemble.thinned(_DRAWS)
    people = Population.of(spec)
    return Curve(None, draws.map(lambda model: people.lifetime(model, None)), start=spec.start)


def extrapolation(result: Result, curve: Curve) -> Finding:
    """The share of the mean that lies beyond follow-up, which is R(end)."""
    if _tail_is_cut(result):
        return does_not_apply("this method takes everyone beyond the last event to be cured")
    end, whose = result.cohort.follow_up, " of the susceptible" * result.spec.has_cure
    share, lower, upper = _interval(curve, _residual_survival, end)
    if np.isnan(share):
        return does_not_apply("this estimate gives no mean")
    spread = "" if np.isnan(lower) else f" (95% interval {lower:.0%} to {upper:.0%})"
    limit = "the end of follow-up" if result.cohort.any("followed") else "the longest time observed"
    at = with_unit(end, result.cohort)
    found = f"{share:.0%} of the mean{whose}{spread} lies beyond {limit}, at {at}."
    if share <= _MOST_BEYOND:
        return Finding(True, found)
    return Finding(
        False,
        f"{found} The curve there is the model's assumption.",
        f"Report the curve and rmst() up to {number(end)}, and treat later times as extrapolation.",
    )


def cure_follow_up(result: Result, curve: Curve) -> Finding:
    """Cure shows only if nearly all of the susceptible have had the event when follow-up ends."""
    cohort, end = result.cohort, result.cohort.follow_up
    plateau = follow_up_test(
        cohort.entry_time + np.where(cohort.event, cohort.upper, cohort.lower),
        cohort.event,
        cohort.counts,
    )
    tail = _susceptible_survival if result.spec.cure_at_onset else _residual_survival
    outlasting = _interval(curve, tail, end)[0]
    _, lower, upper = _interval(curve, curves.cured, end)
    shown = plateau.p_value < 0.05
    if _tail_is_cut(result):
        outlasting = np.nan
    length = with_unit(plateau.plateau, cohort) + " units of time" * (not cohort.unit)
    ending = f"Follow-up ends {length} after" if plateau.plateau else "Follow-up ends with"
    found = (
        f"{ending} the last event, which {'shows' if shown else 'alone does not show'} that "
        f"events have ceased ({p_text(plateau.p_value)})."
    )
    if not np.isnan(outlasting):
        found += f" By the fit, {outlasting:.0%} of the susceptible outlast follow-up."
    if not np.isnan(lower):
        found += f" The cured share lies between {lower:.0%} and {upper:.0%} (95% interval)."
    settled = outlasting <= _MOST_LEFT and not upper - lower > _WIDEST_CURED
    if settled or (shown and not outlasting > _MOST_LEFT_ON_PLATEAU):
        return Finding(True, found)
    return Finding(
        False,
        f"Follow-up may be too short to tell cure from a long tail. {found}",
        f"Report survival up to {number(end)} and not the cured share, or follow up for longer.",
    )


def window(cohort: Cohort, curve: Curve) -> Finding:
    """New users show as the level at which waiting times settle, so they must settle in time.

    A fit can mistake a long tail for new users, so the times themselves are asked as well.
    """
    length = cohort.window or 0.0
    share, _, upper = _interval(curve, curves.survival, length)
    limit = "" if np.isnan(upper) else f" (upper 95% limit {upper:.0%})"
    found = f"By the fit, {share:.0%} of durations{limit} outlast the window."
    width = np.maximum(cohort.upper - cohort.lower, 1e-9 * length)
    edges = length * np.array([-1, 0.2, 0.6, 0.8, 2])[:, None]
    first, _, fourth, last = np.diff(np.clip((edges - cohort.lower) / width, 0, 1), axis=0)
    excess = fourth - last - _LARGEST_LATE_FALL * first
    total = cohort.weight @ excess
    error = np.sqrt(total_covariance((excess - total / cohort.size)[None], cohort).item())
    p_value = float(ndtr(-total / error))
    falling = p_value <= ALARM
    if not (falling or share > _MOST_OUTLASTING[0] or upper > _MOST_OUTLASTING[1]):
        return Finding(True, found)
    if falling:
        found += f" Waiting times still grow rarer near its end ({p_text(p_value)})."
    return Finding(
        False,
        f"The window may be too short to tell long durations from new users. {found}",
        "Take the waiting times from a longer window, by whose end their histogram is flat.",
    )


def _tail_is_cut(result: Result) -> bool:
    """Whether cure was fitted with no model of the tail, which then says nothing of follow-up."""
    if result.point is None or not result.spec.has_cure:
        return False
    return not isinstance(result.point.lifetime, Family | Flexible | Mixture)


def _interval(curve: Curve, quantity: Quantity, time: float) -> list[float]:
    interval = curve.values(quantity, [time]).interval(0.95, mean=True)
    return [float(each[0]) for each in interval.values()]


def _residual_survival(lifetime: Lifetime, times: np.ndarray) -> np.ndarray:
    return np.exp(lifetime.log_residual_survival(times))


def _susceptible_survival(lifetime: Lifetime, times: np.ndarray) -> np.ndarray:
    return susceptible(lifetime).survival(times)
