"""The focused information criterion: which estimate of one quantity has the least error?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from bayesresid.checks.fitted import Fitted, inverse
from bayesresid.checks.observed import FEWEST_EVENTS
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import FamilyLike, resolve_families
from bayesresid.inference.compress import Compressor
from bayesresid.inference.prior import Prior
from bayesresid.nonparametric.product_limit import ProductLimit, product_limit
from bayesresid.nonparametric.rows import tail_sums
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import total_covariance
from bayesresid.validation import positive

_QUANTITIES = ("survival", "rmst", "quantile", "median")
#: Smoothing biases the flexible family by about its standard error, too little to be estimated.
_FAMILIES = ("exponential", "weibull", "gamma", "lognormal", "loglogistic")


def fic(
    cohort: Cohort,
    focus: str,
    at: float | None = None,
    *,
    families: FamilyLike | Sequence[FamilyLike] = _FAMILIES,
    cure: bool = False,
) -> pd.DataFrame:
    """Rank the families and Kaplan–Meier by their estimated error for one quantity, best first.

    The `focus` is "survival" or "rmst" `at` a time, "quantile" `at` a probability, or "median".
    For forward and backward times it is one of these with "residual_" in front, and describes the
    observed times: their curve from onset has no nonparametric estimate precise enough to judge by.

    With b a family's `estimate` less the nonparametric one, `bias`² = max(0, b² − Var b), and
    `rmse`² = `bias`² + `se`² is the criterion. Standard errors do not assume that a family is true.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=4, mean=5), 500, censoring=0.3, random_seed=1)
    >>> br.fic(cohort, "residual_survival", 2, families=["exponential", "weibull"]).index[-1]
    'exponential'
    """
    if isinstance(cure, str):
        raise DataError("The criterion takes no covariates. Use cure=True.")
    classes, spec = resolve_families(families), ModelSpec.of(cohort, cure=cure)
    target, data = _Focus.of(cohort, focus, at), Compressor(spec.rows.factors)
    reference, error, influence = _nonparametric(target, cohort)
    rows = {"nonparametric": (reference, 0.0, error)}
    for family in classes:
        fitted = Fitted.of(family, spec, Prior(), data)
        (value,) = target.of_models(fitted.best)
        if not np.isfinite(value):  # So many are cured that the quantile is never reached.
            rows[family.name] = (np.inf, np.inf, np.nan)
            continue
        own = (
            fitted.slopes(target.of_models) @ inverse(fitted.information) @ fitted.scores(spec.rows)
        )
        own -= np.average(own, weights=cohort.weight)
        variance, of_gap = np.diag(total_covariance(np.array([own, own - influence]), cohort))
        gap = value - reference
        bias = np.sign(gap) * max(gap**2 - of_gap, 0) ** 0.5
        rows[family.name] = (value, bias, variance**0.5)
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "bias", "se"])
    table["bias"] += 0.0  # no negative zeros
    table["rmse"] = np.hypot(table["bias"], table["se"])
    return table.sort_values("rmse", kind="stable").rename_axis("model")


@dataclass(frozen=True)
class _Focus:
    quantity: str
    at: float
    residual: bool

    @classmethod
    def of(cls, cohort: Cohort, focus: str, at: Any) -> Self:
        residual = cohort.all("residual")
        if not residual and cohort.any("size_bias"):
            raise DataError(
                "The criterion needs residual times alone, or incident ones alone. With known "
                'onsets, use cohort.with_design("forward").'
            )
        if cohort.start.any() or cohort.onset_rate is not None:
            raise DataError("The criterion takes no start_at, growth or onset_counts.")
        if cohort.is_truncated:
            raise DataError("Truncated times have no Kaplan-Meier curve. Use censor_at instead.")
        if cohort.n_events < FEWEST_EVENTS:
            raise DataError(f"The criterion needs {FEWEST_EVENTS} events, not {cohort.n_events}.")
        valid = {"residual_" * residual + each: each for each in _QUANTITIES}
        if focus not in list(valid):
            reason = (
                f"From residual times no nonparametric estimate of the {focus} from onset "
                "converges at the root-n rate, so a family's bias cannot be estimated."
                if residual and focus in (*_QUANTITIES, "mean", "hazard")
                else f"{focus!r} is not a focus for this design."
            )
            raise DataError(f"{reason} Choose from: {', '.join(valid)}.")
        if valid[focus] == "median":
            if at is not None:
                raise DataError(f"The focus {focus!r} takes no `at`. Leave it out.")
            return cls("quantile", 0.5, residual)
        if at is None:
            raise DataError(f"The focus {focus!r} needs `at`: a time, or a quantile's probability.")
        at = positive("at", at)
        if valid[focus] != "quantile" and at > cohort.follow_up:
            raise DataError(f"at={at:g} is beyond follow-up. Choose up to {cohort.follow_up:g}.")
        return cls(valid[focus], at, residual)

    def of_models(self, models: SurvivalModel) -> np.ndarray:
        lifetime, logit = models.lifetime, models.effects.get("cure")
        cured = np.zeros((len(models), 1)) if logit is None else expit(logit[..., 0])
        if self.quantity == "quantile":
            invert = lifetime.residual_quantile if self.residual else lifetime.quantile
            share = self.at / (1 - cured)
            return np.where(share < 1, invert(np.where(share < 1, share, 0.5)), np.inf)[:, 0]
        times, weights = np.array([self.at]), np.ones(1)
        if self.quantity == "rmst":  # Gauss–Legendre in √t, for a curve that is steep at 0.
            nodes, weights = np.polynomial.legendre.leggauss(100)
            times, weights = self.at * (nodes + 1) ** 2 / 4, self.at * weights * (nodes + 1) / 2
        log_tail = lifetime.log_residual_survival if self.residual else lifetime.log_survival
        return (cured + (1 - cured) * np.exp(log_tail(times))) @ weights

    def of_table(self, table: ProductLimit) -> tuple[float, np.ndarray]:
        """Kaplan–Meier's estimate, and its slope in the log chance of surviving each time."""
        times, survival = table.times, table.survival(table.times)
        if self.quantity == "survival":
            value = float(table.survival(self.at))
            return value, value * (times <= self.at)
        if self.quantity == "rmst":
            areas = survival * np.diff(np.minimum(np.r_[times, np.inf], self.at))
            return float(min(times[0], self.at) + areas.sum()), tail_sums(areas)
        reached = 1 - survival + 1e-12
        if not self.at < min(reached[-1], 1):
            raise DataError(
                f"Kaplan-Meier's curve ends with {reached[-1]:.0%} of the events, so it has no "
                f"{self.at:g} quantile. Choose an earlier one."
            )
        # The slope of the quantile function, over a window that shrinks as n^(−1/5).
        half = min(self.at, 1 - self.at) * table.events.sum() ** -0.2
        shares = np.minimum(self.at + np.array([-half, 0, half]), reached[-1])
        early, value, late = times[np.searchsorted(reached, shares)]
        return float(value), (1 - self.at) * (late - early) / np.ptp(shares) * (times <= value)


def _nonparametric(focus: _Focus, cohort: Cohort) -> tuple[float, float, np.ndarray]:
    """The estimate, Greenwood's standard error, and each row's influence on the estimate."""

    def tabulate(share: float) -> tuple[np.ndarray, ProductLimit]:
        width = np.where(cohort.event, cohort.upper - cohort.lower, 0)
        time = cohort.lower + share * width
        return time, product_limit(time, cohort.event, cohort.weight)

    time, table = tabulate(0.5)
    estimate, slope = focus.of_table(table)
    survivors = table.at_risk - table.events
    step = np.divide(slope, survivors, out=np.zeros_like(slope), where=survivors > 1e-9)
    place = np.searchsorted(table.times, time)
    influence = np.cumsum(step * table.events / table.at_risk)[place] - step[place] * cohort.event
    error = np.sqrt(total_covariance(influence[None], cohort).item())
    if (cohort.lower < cohort.upper)[cohort.event].any():
        early, late = (focus.of_table(tabulate(share)[1])[0] for share in (1e-6, 1 - 1e-6))
        if abs(late - early) > error:
            raise DataError(
                f"The times are too coarse: the nonparametric estimate could be anything from "
                f"{early:.3g} to {late:.3g}. Choose survival at a time where the intervals end."
            )
    if not error > 0:
        raise DataError(
            "Kaplan-Meier's estimate has no variance there. Choose `at` among the events."
        )
    return estimate, error, influence
