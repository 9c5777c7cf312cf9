"""How far one estimate is from the truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import rel_entr

from bayesresid.cohort.design import Design, design_named
from bayesresid.families import Lifetime
from bayesresid.results.result import Result

QUARTILES = {"q1": 0.25, "q2": 0.5, "q3": 0.75}
_BINS = 20
#: Without a floor, one curve that is flat across a bin would make a study's mean infinite.
_LEAST_CHANCE = 1e-6
_CURVE_POINTS = 64
_INTEGRAL_POINTS = 2000


@dataclass(frozen=True)
class Target:
    """The true curve, and the times at which estimates are held against it."""

    lifetime: Lifetime
    horizon: float | None = None
    cured: float = 0.0
    design: str = "forward"

    @property
    def plateau(self) -> float:
        """Only an incident cohort's curve includes the cured."""
        return self.cured if design_named(self.design) == Design.INCIDENT else 0.0

    def survival(self, times: np.ndarray) -> np.ndarray:
        return self.plateau + (1 - self.plateau) * self.lifetime.survival(times)

    @cached_property
    def times(self) -> np.ndarray:
        """From 0 to the horizon, and closer together early, where curves bend most."""
        end = self.horizon or float(self.lifetime.quantile(0.99))
        return end * np.linspace(0, 1, _CURVE_POINTS) ** 1.5

    @cached_property
    def edges(self) -> np.ndarray:
        """The true 5%, 10%, ... 95% quantiles, among them the quartiles."""
        return self.lifetime.quantile(np.arange(1, _BINS) / _BINS)

    @cached_property
    def median(self) -> float:
        share = 0.5 / (1 - self.plateau)
        return float(self.lifetime.quantile(share)) if share < 1 else np.inf


def measure(result: Result, target: Target) -> tuple[dict[str, float], np.ndarray]:
    """The metrics of one result, and its curve at the target's times."""
    # Evaluating the draws is the whole cost, so every metric shares one evaluation.
    times = np.unique(np.r_[target.times, target.edges])
    band = result.survival(times).set_index("time")
    # The NPMLE has no estimate past follow-up; it is scored as if its curve fell to 0 there.
    curve = band["estimate"].fillna(0.0)
    metrics = {
        "disse": disse(times, curve.to_numpy(), target),
        "kld": kl_divergence(curve[target.edges].to_numpy(), target.survival(target.edges)),
    }
    for name, share in QUARTILES.items():
        at = band.loc[target.edges[round(share * _BINS) - 1]]
        metrics |= _judge(name, at, 1 - share * (1 - target.plateau), result.has_intervals)
    if np.isfinite(target.median):
        median = result.quantile(0.5).iloc[0]
        metrics |= _judge("median", median, target.median, result.has_intervals)
    if result.has_intervals:
        metrics["coverage"] = np.mean([v for k, v in metrics.items() if k.startswith("coverage")])
        metrics["width"] = np.mean([metrics[f"width_{name}"] for name in QUARTILES])
    if result.sample.has_cure:
        cured = result.summary().filter(like="cured", axis=0).iloc[0]
        metrics |= _judge("cured", cured, target.cured, result.has_intervals)
    if hasattr(result, "weights"):
        metrics |= result.weights()["estimate"].add_prefix("weight_").to_dict()
    metrics["warned"] = any(str(note).startswith("Warning") for note in result.notes)
    metrics |= _sampler(result)
    return {name: float(value) for name, value in metrics.items()}, curve[target.times].to_numpy()


def disse(times: np.ndarray, curve: np.ndarray, target: Target) -> float:
    """∫ (Ŝ − S)² dt from 0 to the horizon, with Ŝ interpolated monotonically between `times`."""
    step = target.times[-1] / _INTEGRAL_POINTS
    middles = (np.arange(_INTEGRAL_POINTS) + 0.5) * step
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


def _judge(name: str, row: Any, truth: float, has_interval: bool) -> dict[str, float]:
    found = {f"bias_{name}": row["estimate"] - truth}
    if has_interval:
        found[f"coverage_{name}"] = row["lower"] <= truth <= row["upper"]
        found[f"width_{name}"] = row["upper"] - row["lower"]
    return found


def _sampler(result: Any) -> dict[str, float]:
    """The worst of a Bayesian result's runs of NUTS, after any mending."""
    if not hasattr(result, "diagnostics"):
        return {}
    runs, sampling = result.diagnostics(), result.info["sampling"]
    transitions = sampling["chains"] * sampling["draws"] * runs["thin"]
    return {
        "r_hat": runs["r_hat"].max(),
        "divergent": (runs["divergences"] / transitions).max(),
        "rerun": runs["reruns"].any(),
    }
