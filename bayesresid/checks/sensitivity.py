"""How far the prior drives the median and the curve, by power-scaling."""

import numpy as np

from bayesresid.checks.finding import Finding, does_not_apply
from bayesresid.inference.prior import Prior
from bayesresid.results.population import at_mean_covariates
from bayesresid.results.result import Result

#: Importance weights are only trustworthy for small powers, so the change is scaled up from these.
_POWER = 1.1
#: A result rests on the prior if doubling it moves a quantity by this many posterior sds,
_LARGEST_SHIFT = 0.5
#: or if it supplies this share of the median's precision,
_LARGEST_SHARE = 0.75
#: or this share, when even so the median's 95% interval spans this factor.
_NOTABLE_SHARE, _VAGUE = 0.2, 5.0
#: Or the prior supplies this share of the mean's precision, which needs no importance weights.
_LARGEST_SHARE_OF_MEAN = 0.5
#: A smaller move of the curve does not matter, however precisely the curve is known.
_NOTABLE_MOVE = 0.05


def prior_influence(result: Result) -> Finding:
    """Raise the prior to powers about 1, and see how the draws' centre and spread respond.

    For a normal posterior, the slope of log spread in log power is minus half the prior's share
    of the precision. That shows a prior that decides the answer without conflicting with the data.
    """
    if "posterior" not in result.tables or result.ensemble is None:
        return does_not_apply("this method has no prior")
    # Ages that all outlast a late start differ little as ratios, so time runs from that start.
    medians = result.tables["posterior"]["median"].to_numpy().ravel()
    log_median = np.log(np.clip(medians - result.start, 1e-100, 1e100))
    left = np.exp(np.median(log_median))
    times = result.start + left * np.array([0.25, 0.5, 1, 1.5, 2])
    curve = result.ensemble.gather(
        lambda model: at_mean_covariates(model, result.spec).survival(times)
    )
    values = np.c_[np.clip(log_median, *np.quantile(log_median, [0.002, 0.998])), curve]

    weaker, stronger = (_scaled_weights(result, power) for power in (1 / _POWER, _POWER))
    slope = (stronger - weaker) / (2 * np.log(_POWER))
    shift, sd = np.log(2) * slope @ (values - values.mean(0)), np.maximum(values.std(0), 1e-150)
    spread = np.abs(values[:, 0] - np.median(log_median))
    share = -2 * (slope @ spread) / max(spread.mean(), 1e-150)

    moves = np.expm1(shift[0]) * left / (result.start + left)
    found = (
        f"Doubling the prior's weight would move the median by {moves:+z.1%} "
        f"({abs(shift[0]) / sd[0]:.2f} of its standard deviation), change the width of its "
        f"interval by {2 ** (-share / 2) - 1:+z.0%}, and move the curve by up to "
        f"{100 * np.abs(shift[1:]).max():.1f} percentage points."
    )
    moved = (np.abs(shift) > _LARGEST_SHIFT * sd) & np.r_[True, np.abs(shift[1:]) > _NOTABLE_MOVE]
    vague = np.ptp(np.quantile(log_median, [0.025, 0.975])) > np.log(_VAGUE)
    unlearnt = _share_of_mean(result) > _LARGEST_SHARE_OF_MEAN
    if unlearnt:
        found += " The data hardly narrow the prior's interval for the mean."
    if not (moved.any() or unlearnt) and share < (_NOTABLE_SHARE if vague else _LARGEST_SHARE):
        return Finding(True, found)
    step = "Say where the prior comes from"
    if result.record.bayesian is not None and result.record.bayesian.prior == Prior():
        step = "Set Prior(mean=..., gini=...) from outside knowledge, view it with sample_prior()"
    return Finding(
        False,
        f"The result rests on the prior. {found}",
        f"{step}, and report the fit under a second prior too.",
    )


def _share_of_mean(result: Result) -> float:
    """The posterior variance of log μ over its prior variance."""
    assert result.record.bayesian is not None
    prior, means = result.record.bayesian.prior, result.tables["posterior"]["mean"].to_numpy()
    # The default prior is on the time beyond the start, and a user's on that from onset.
    log_means = np.log(means - result.start * (prior.mean is None))
    return float(log_means.var() / prior.log_mean(result.cohort.scale)[1] ** 2)


def _scaled_weights(result: Result, power: float) -> np.ndarray:
    """Each draw's weight under the prior to this power. A stack's members keep their shares."""
    from arviz_stats.base import array_stats

    fits = list(result.components.values()) or [result]
    log_priors = np.array([each.tables["log_prior"]["prior"].to_numpy().ravel() for each in fits])
    draw = np.arange(log_priors.shape[1])
    picked = 0 * draw
    if len(fits) > 1:
        picked = result.tables["posterior"]["picked"].to_numpy().ravel()
    # Each member's log prior has a constant of its own, which must not favour it.
    centred = (log_priors - log_priors.mean(1, keepdims=True))[picked, draw]
    log_weights, _ = array_stats.power_scale_lw(centred[None], alpha=power, axis=(0, 1), prob=0.05)
    weights = np.exp(log_weights - log_weights.max()).ravel()
    return weights / np.bincount(picked, weights)[picked] * np.bincount(picked)[picked] / len(draw)
