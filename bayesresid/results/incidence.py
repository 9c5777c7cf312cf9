"""New cases per unit of time, from the number of prevalent cases and how long they last."""

from collections.abc import Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri

from bayesresid.cohort import Cohort
from bayesresid.cohort.columns import listing
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.schemes import Law
from bayesresid.errors import DataError
from bayesresid.families.lifetime import Lifetime
from bayesresid.observation.factors import Factors, Setting
from bayesresid.results import curves
from bayesresid.results.curves import Values
from bayesresid.results.estimate import POPULATION_DRAWS, Estimate
from bayesresid.results.membership import group_label
from bayesresid.validation import positive

#: An uncertain growth is interpolated between these multiples of its standard deviation.
_DEVIATES = np.linspace(-3, 3, 7)
_NODES = 32


def incidences(
    result: Estimate, cases: Any, population: Any, outlasting: float
) -> dict[Hashable, Values]:
    """For the whole cohort under the label None, or for each group."""
    _require_meaning(result)
    if not result.groups:
        return {None: _incidence(result, cases, population, outlasting)}
    groups = list(result.groups)
    counts, sizes = _by_group(cases, "cases", groups), _by_group(population, "population", groups)
    return {
        group: _incidence(each, counts[group], sizes[group], outlasting)
        for group, each in result.groups.items()
    }


def _require_meaning(result: Estimate) -> None:
    if result.spec.has_cure:
        raise DataError(
            "The cured never leave, so their number says nothing of the rate of onsets. "
            "incidence() needs a fit without cure."
        )
    if result.start:
        raise DataError(
            f"Nobody was at risk before {result.start:g}, so the mean lifetime from onset is "
            "unknown, and with it the incidence."
        )
    if result.cohort.window is not None:
        raise DataError(
            "In waiting times a lifetime is the gap between refills, and not an episode. New "
            "users per unit of time are people × (1 − prevalent_share) / window, from summary()."
        )


def _by_group(given: Any, name: str, groups: list[str]) -> dict[str, Any]:
    if given is None:
        return dict.fromkeys(groups)
    pairs = given.items() if hasattr(given, "items") else ()
    found = {group_label(key): value for key, value in pairs}
    if set(found) != set(groups):
        raise DataError(
            f"With groups, {name} is a dict with a number for each of {listing(groups)}."
        )
    return found


def _incidence(result: Estimate, cases: Any, population: Any, outlasting: float) -> Values:
    cohort, curve = result.cohort, result.curves()[None].thinned(POPULATION_DRAWS)
    if cases is None:
        counts, windows = _own_cases(cohort)
    else:
        counts, windows = np.ones(1), np.array([[0, np.inf]])
    deviates = _growth_deviates(result)

    def per_case(lifetime: Lifetime, _: np.ndarray) -> np.ndarray:
        """The incidence that one counted case implies, at each growth."""
        rates = [cohort.onset_rate]
        if deviates is not None and cohort.onset_rate:
            rates = list(map(cohort.onset_rate.moved, _DEVIATES))
        found = [1 / _prevalence(lifetime, cohort, rate, windows) @ counts for rate in rates]
        now = (cohort.onset_rate or OnsetRate()).rate(np.zeros(1))
        return np.column_stack(found) * now / counts.sum()

    def at_own_growth(values: np.ndarray, deviates: Any) -> np.ndarray:
        if deviates is None:
            return values[:, 0]
        logs = np.log(values)
        return np.exp(
            [np.interp(x, _DEVIATES, each) for x, each in zip(deviates, logs, strict=True)]
        )

    rate, reaching = curve.values(per_case), curve.values(curves.survival, [outlasting])
    if rate.point is not None and np.isnan(rate.point).any():
        raise DataError(f"{result.method} gives no mean lifetime here, so there is no incidence.")
    rng = np.random.default_rng([result.record.random_seed, *b"incidence"])
    size = 1 if rate.draws is None else len(rate.draws)
    count, count_draws = _count(cohort.size if cases is None else cases, population, size, rng)
    point, draws = None, None
    if rate.point is not None:
        point = count * rate.point[[len(rate.point) // 2]] * reaching.point
    if rate.draws is not None:
        draws = (count_draws * at_own_growth(rate.draws, deviates))[:, None] * reaching.draws
    return replace(rate, point=point, draws=draws)


def _own_cases(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """How many people the cohort holds within each pair of limits on the time."""
    if cohort.is_survey or not cohort.all("needs_onset_rate"):
        why = (
            "A survey's weights have no scale"
            if cohort.is_survey
            else "These rows are not all the cases prevalent at one time"
        )
        raise DataError(f"{why}, so give the number of prevalent cases: cases=.")
    limits = np.c_[cohort.start, cohort.truncation, cohort.trait("normaliser")]
    kinds, kind = np.unique(limits, axis=0, return_inverse=True)
    return np.bincount(kind, cohort.counts), kinds


def _prevalence(
    lifetime: Lifetime, cohort: Cohort, rate: OnsetRate | None, windows: np.ndarray
) -> np.ndarray:
    """The prevalent cases within each window for each unit of the rate, by (draw, window)."""
    lower, upper, *law = windows.T
    laws = law[0].astype(np.int8) if law else np.full(len(lower), Law.RESIDUAL, np.int8)
    setting = Setting(rate, scale=cohort.scale, nodes=_NODES)
    terms = Factors(laws, lower, upper, 0 * lower, 0 * lower, 1 + 0 * lower, setting=setting).terms
    total = 0.0
    for term in np.unique(terms.term):
        own = terms.term == term
        sums = terms.coefficient[own, None] * (terms.factor[own, None] == np.arange(len(lower)))
        total = total + np.exp(lifetime.log_summand(term, terms.log_time[own])) @ sums
    return np.asarray(total)


def _growth_deviates(result: Estimate) -> np.ndarray | None:
    rate = result.cohort.onset_rate
    if not (rate and rate.growth_sd and result.ensemble):
        return None
    growth = result.ensemble.thinned(POPULATION_DRAWS).gather(
        lambda m: m.effects["growth"][:, 0, 0]
    )
    return (growth - rate.growth) / rate.growth_sd


def _count(
    cases: Any, population: Any, size: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """The expected number of cases, or their share of the population, and draws of it."""
    people = 1.0 if population is None else positive("population", population)
    is_interval = isinstance(cases, tuple | list) and len(cases) == 2
    if not (is_interval or isinstance(cases, Real)):
        raise DataError(f"cases is a count, or a 95% interval (low, high) for it, not {cases!r}.")
    low, high = (positive("cases", each) for each in (cases if is_interval else (cases, cases)))
    if low > high:
        raise DataError(f"An interval for cases is (low, high), not {cases!r}.")
    if population is not None and high > people:
        raise DataError(f"There are more cases ({high:g}) than the population ({people:g}).")
    if is_interval:
        centre, sd = np.sqrt(low * high) / people, np.log(high / low) / (2 * ndtri(0.975))
        return centre, rng.lognormal(np.log(centre), sd, size)
    # Jeffreys's posteriors of a Poisson mean and of a binomial share.
    if population is None:
        return low, rng.gamma(low + 0.5, size=size)
    return low / people, rng.beta(low + 0.5, people - low + 0.5, size)
