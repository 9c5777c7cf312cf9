"""How far the median would move if onsets, taken to be steady, had been growing or declining."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import exprel

from bayesresid.cohort import Cohort
from bayesresid.cohort.schemes import Law
from bayesresid.errors import DataError
from bayesresid.families.lifetime import Lifetime
from bayesresid.results import curves
from bayesresid.results.arguments import as_numbers
from bayesresid.results.curves import Curve, Values
from bayesresid.results.display import number, per_unit

#: Plausible growth changes the rate of onsets by about this share over one median lifetime.
_PLAUSIBLE = 0.2
_MULTIPLES = (-2, -1, -0.5, 0, 0.5, 1, 2)
_GRID = 2.0 ** (np.sinh(np.linspace(-2, 2, 41)) * 1.2)
_DRAWS = 400

#: From the growth r, and the times with S, μR and μ under steady onsets, to Sᵣ.
type UnderGrowth = Callable[[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def assumes_steady_onsets(cohort: Cohort) -> bool:
    return cohort.any("needs_onset_rate") and cohort.onset_rate is None and cohort.window is None


def tables(
    shown: dict[Hashable, Curve], cohort: Cohort, growths: Any, ci_prob: float
) -> dict[Hashable, pd.DataFrame]:
    """Each curve's median at each growth; NaN where the fit implies none."""
    if not assumes_steady_onsets(cohort):
        raise DataError("This result does not assume steady onsets, so growth does not move it.")
    medians = {k: x.values(curves.median).interval(ci_prob, mean=False) for k, x in shown.items()}
    if growths is None:
        growths = _plausible_growths([each["estimate"].item() for each in medians.values()], cohort)
    at, found = as_numbers(growths, "growths", above=-np.inf), {}
    for label, curve in shown.items():
        columns = _medians_under_growth(curve, cohort, np.r_[0, at]).interval(ci_prob, mean=False)
        # The change comes from some of the draws, and is applied to the figures of them all.
        with np.errstate(invalid="ignore"):
            scaled = {
                k: np.where(v[1:] == v[0], 1, v[1:] / v[0]) * medians[label][k]
                for k, v in columns.items()
            }
        table = pd.DataFrame(scaled)
        table[~np.isfinite(table["estimate"]) & (at != 0)] = np.nan
        found[label] = table.assign(growth=at)[["growth", *scaled]]
    return found


def _plausible_growths(medians: list[float], cohort: Cohort) -> np.ndarray:
    """Where most lifetimes are far shorter than those sampled, the sampled ones set the scale."""
    sampled = np.quantile(cohort.midpoints, 0.5, weights=cohort.weight, method="inverted_cdf")
    typical = max([sampled, *(each for each in medians if each < np.inf)]) or cohort.scale
    return float(f"{_PLAUSIBLE / typical:.1g}") * np.array(_MULTIPLES)


def _medians_under_growth(curve: Curve, cohort: Cohort, growths: np.ndarray) -> Values:
    """The medians of the curves that give the same observed times under each growth.

    A cohort of several schemes takes the mean of their log medians, by their shares of the rows.
    """
    shares = np.bincount(cohort.scheme, cohort.weight)
    shares = shares[shares > 0] / shares.sum()

    def medians(lifetime: Lifetime, _: np.ndarray) -> np.ndarray:
        median = lifetime.quantile(0.5)
        times = np.where(np.isfinite(median), median, 1.0) * _GRID
        survival = lifetime.survival(times)
        area = lifetime.mean * np.exp(lifetime.log_residual_survival(times))
        steady, logs = _crossing(times, survival), np.zeros((len(times), len(growths)))
        for scheme, share in zip(cohort.schemes, shares, strict=True):
            for k, growth in enumerate(growths if scheme.needs_onset_rate else ()):
                moved = _UNDER_GROWTH[scheme.law](growth, times, survival, area, lifetime.mean)
                logs[:, k] += share * (_crossing(times, moved) - steady)
        logs = np.where(np.isfinite(logs), logs, np.inf)
        return median * np.exp(np.where(growths == 0, 0.0, logs))

    return curve.thinned(_DRAWS).values(medians)


def sentence(table: pd.DataFrame, cohort: Cohort) -> str:
    """From the table at the default growths, with any groups one under another."""
    medians = table["estimate"].to_numpy().reshape(-1, len(_MULTIPLES))
    growth = table["growth"].iloc[_MULTIPLES.index(1)]

    def change(multiple: int) -> str:
        with np.errstate(invalid="ignore"):
            factors = medians[:, _MULTIPLES.index(multiple)] / medians[:, _MULTIPLES.index(0)]
        if not np.isfinite(factors).all():
            return "by an amount that this fit cannot tell"
        ends = dict.fromkeys(f"{each - 1:+z.0%}" for each in (factors.min(), factors.max()))
        return f"by {' to '.join(ends)}"

    rate = f"of {100 * growth:.3g}%" if growth < 1 else f"at the rate {number(growth)}"
    return (
        f"This assumes steady onsets. Growth {rate} {per_unit(cohort)} would move the median "
        f"{change(1)}, and as steep a decline {change(-1)}."
    )


def _crossing(times: np.ndarray, survival: np.ndarray) -> np.ndarray:
    """The log time at which each curve first falls to a half; inf if it never does."""
    after = np.argmax(survival <= 0.5, 1).clip(1)
    (early, late), (above, below) = (
        np.take_along_axis(each, after[:, None] + [-1, 0], 1).T
        for each in (np.log(times), survival)
    )
    found = early + (late - early) * np.clip((above - 0.5) / (above - below + 1e-300), 0, 1)
    return np.where(below <= 0.5, found, np.inf)


def _residual(
    r: float, t: np.ndarray, s: np.ndarray, area: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Sᵣ = (S + r μ R) / (1 + r μ)."""
    return np.where(1 + r * mean > 0, (s + r * area) / (1 + r * mean), np.nan)


def _age(r: float, t: np.ndarray, s: np.ndarray, *_: np.ndarray) -> np.ndarray:
    """Sᵣ = exp(rt) S."""
    return np.exp(r * t) * s


def _whole(r: float, t: np.ndarray, s: np.ndarray, *_: np.ndarray) -> np.ndarray:
    """fᵣ ∝ f · t / ∫₀ᵗ exp(−ra) da."""
    middles = np.c_[t[:, :1] / 2, (t[:, 1:] + t[:, :-1]) / 2, t[:, -1:]]
    masses = -np.diff(s, prepend=1.0, append=0.0) / exprel(-r * middles)
    return 1 - masses.cumsum(1)[:, :-1] / masses.sum(1, keepdims=True)


#: With a known onset and no need to condition on it, the whole length carries the information.
_UNDER_GROWTH: dict[Law, UnderGrowth] = {
    Law.RESIDUAL: _residual,
    Law.AGE: _age,
    Law.WHOLE: _whole,
    Law.LIFETIME: _whole,
}
