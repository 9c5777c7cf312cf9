"""How far one curve, or one interval, is from its truth."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator
from scipy.special import rel_entr

from bayesresid.study.target import QUARTILES, Target, midpoints

type Metrics = dict[str, float]

#: Without a floor, one curve that is flat across a bin would make a study's mean infinite.
_LEAST_CHANCE = 1e-6
_ALPHA = 0.05


def times_for(target: Target) -> np.ndarray:
    """Evaluating the draws is the whole cost, so every metric shares one evaluation."""
    return np.unique(np.r_[target.times, target.edges])


def score_curve(band: pd.DataFrame, target: Target, has_intervals: bool) -> Metrics:
    """The metrics of a table of survival at `times_for(target)`."""
    band = band.set_index("time")
    # The NPMLE has no estimate past follow-up; it is scored as if its curve fell to 0 there.
    curve = band["estimate"].fillna(0.0)
    metrics = {
        "disse": disse(curve.index.to_numpy(), curve.to_numpy(), target),
        "kld": kl_divergence(curve[target.edges].to_numpy(), target.survival(target.edges)),
    }
    for name, (time, height) in target.quartiles.items():
        metrics |= score_value(name, band.loc[time], height, has_intervals)
    if has_intervals:
        for kind in ("coverage", "width"):
            metrics[kind] = mean(metrics[f"{kind}_{name}"] for name in QUARTILES)
        metrics["interval_score"] = mean(
            interval_score(band.loc[time], height) for time, height in target.quartiles.values()
        )
    return metrics


def score_value(name: str, row: Any, truth: float, has_interval: bool) -> Metrics:
    found = {f"bias_{name}": row["estimate"] - truth}
    if has_interval:
        found[f"coverage_{name}"] = row["lower"] <= truth <= row["upper"]
        found[f"width_{name}"] = row["upper"] - row["lower"]
    return found


def interval_score(row: Any, truth: float) -> float:
    """A 95% interval's width, plus 2/α times the distance by which it misses the truth.

    >>> interval_score({"lower": 0.25, "upper": 0.5}, 0.75)
    10.25
    """
    miss = abs(truth - np.clip(truth, row["lower"], row["upper"]))
    return float(row["upper"] - row["lower"] + 2 / _ALPHA * miss)


def disse(times: np.ndarray, curve: np.ndarray, target: Target) -> float:
    """∫ (Ŝ − S)² dt up to the horizon, with Ŝ interpolated monotonically between `times`."""
    middles, step = midpoints(target.start, target.times[-1])
    with np.errstate(over="ignore", divide="ignore"):  # slopes vanish in the far tail
        estimate = PchipInterpolator(times, curve)(middles)
    return float(step * np.sum((estimate - target.survival(middles)) ** 2))


def kl_divergence(estimate: np.ndarray, truth: np.ndarray) -> float:
    """Σ p log(p/q) over the bins between the times at which both curves are given.

    p and q are the true and the estimated chance that a lifetime ends in a bin; q ≥ 1e-6.

    >>> round(kl_divergence(np.array([0.25]), np.array([0.5])), 4)
    0.1438
    """
    p, q = (np.maximum(-np.diff(np.r_[1.0, each, 0.0]), 0) for each in (truth, estimate))
    return float(rel_entr(p, np.maximum(q, _LEAST_CHANCE)).sum())


def mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))
