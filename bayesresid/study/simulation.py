"""Cohorts drawn from a known lifetime distribution."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq

from bayesresid.cohort import Cohort, Design
from bayesresid.cohort.columns import check_rows
from bayesresid.cohort.design import DESIGN_NAMES, design_named
from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.seeds import resolve_seed
from bayesresid.study.resampled import Resampled
from bayesresid.validation import one_of, positive, whole_number

type Function = Callable[[np.ndarray], np.ndarray]

#: Cumulative hazards at which a local alternative is tabulated: up to a chance of 1e-11.
_HAZARDS = np.geomspace(1e-8, 25, 4000)


def simulate(
    lifetime: Lifetime | ArrayLike,
    n: int,
    *,
    censoring: float = 0.0,
    censoring_kind: str = "random",
    follow_up: float | None = None,
    design: str = "forward",
    cured: float = 0.0,
    alternative: Function | None = None,
    unit: str | None = None,
    random_seed: Any = None,
) -> Cohort:
    """Draw a cohort of `n` people, from a distribution or from real lifetimes to resample.

    Onsets are stationary, so a prevalent case's lifetime has the density t f(t) / μ, and entry
    falls uniformly within it.

    - `censoring`: the expected share censored, among those who are not cured.
    - `censoring_kind`: "random" for exponential times, "administrative" for one time for all.
    - `follow_up`: a time at which everyone left is censored as well.
    - `design`: "forward", "backward", "length-biased" (with `time_before`) or "incident".
    - `cured`: the share who never have the event: at onset in an incident cohort, and among
      the prevalent in a forward one.
    - `alternative`: a function r of an array of times. The hazard of the observed times of those
      who are not cured becomes α(t) + r(t)/√n.

    >>> from bayesresid import Weibull
    >>> cohort = simulate(Weibull(shape=2, scale=2), 10_000, censoring=0.3, random_seed=1)
    >>> round(cohort.n_events / cohort.size, 1)
    0.7
    """
    lifetime, seen_as = _one_lifetime(lifetime), design_named(design)
    if seen_as is None:
        raise DataError(f"Unknown design {design!r}. The designs are {DESIGN_NAMES}.")
    _check_numbers(n, censoring, censoring_kind, follow_up, cured)
    if cured and seen_as not in (Design.FORWARD, Design.INCIDENT):
        raise DataError(f'A {design} cohort has no cured share. Use "forward" or "incident".')
    if alternative is not None and seen_as == Design.LENGTH_BIASED:
        raise DataError("A local alternative acts on one time a row. Choose another design.")
    rng = np.random.default_rng(resolve_seed(random_seed))

    quantile: Function = (
        lifetime.quantile if seen_as == Design.INCIDENT else lifetime.residual_quantile
    )
    before = None
    if alternative is not None:
        quantile = _perturbed(quantile, alternative, n)
        time = quantile(rng.random(n))
    elif seen_as == Design.INCIDENT:
        time = lifetime.draw(rng, n)
    else:
        whole = lifetime.draw_length_biased(rng, n)
        time = whole * rng.random(n)
        before = whole - time if seen_as == Design.LENGTH_BIASED else None

    end = np.minimum(
        _censoring_times(quantile, censoring, censoring_kind, rng, n), follow_up or np.inf
    )
    if cured:
        time = np.where(rng.random(n) < cured, np.inf, time)
    if not (event := time <= end).any():
        raise NoEventsError(
            f"All {n} simulated people were censored. Raise n, or censor fewer of them."
        )
    return Cohort(np.minimum(time, end), event, design=design, time_before=before, unit=unit)


class NoEventsError(DataError):
    """The arguments were valid, but chance left nothing to estimate from."""


def _censoring_times(
    quantile: Function, share: float, kind: str, rng: np.random.Generator, n: int
) -> np.ndarray:
    if not share:
        return np.full(n, np.inf)
    if kind == "administrative":
        return np.full(n, quantile(np.array([1 - share]))[0])
    # The rate λ solves E[1 − exp(−λX)] = share, with the mean taken over quantiles of X.
    typical = quantile((np.arange(200) + 0.5) / 200)
    unit = typical.mean()
    log_rate = brentq(lambda x: share + np.expm1(-np.exp(x) * typical / unit).mean(), -200, 200)
    return rng.exponential(unit * np.exp(-log_rate), n)


def _perturbed(quantile: Function, alternative: Function, n: int) -> Function:
    """The quantile function after adding r(t)/√n to the hazard."""
    times = np.r_[0.0, quantile(-np.expm1(-_HAZARDS))]
    try:
        extra = np.broadcast_to(np.asarray(alternative(times), float), times.shape) / np.sqrt(n)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"alternative must be a function from an array of times to as many numbers: {error}"
        ) from error
    cumulative = np.r_[0.0, _HAZARDS] + cumulative_trapezoid(extra, times, initial=0)
    if (wrong := ~((np.diff(cumulative) >= 0) & np.isfinite(cumulative[1:]))).any():
        raise DataError(
            f"The alternative makes the hazard negative or undefined near t = "
            f"{times[wrong.argmax()]:.3g}. Keep r(t) finite, and above −√n times the hazard."
        )
    return lambda share: np.interp(-np.log1p(-share), cumulative, times)


def _one_lifetime(given: Lifetime | ArrayLike) -> Lifetime:
    if not isinstance(given, Lifetime):
        return Resampled(given)
    if given.symbolic or np.ndim(given.log_mean):
        raise DataError("Simulate from one lifetime, whose parameters are single numbers.")
    return given


def _check_numbers(n: Any, censoring: Any, kind: Any, follow_up: Any, cured: Any) -> None:
    check_rows(whole_number("n", n, 1))
    for name, share in (("censoring", censoring), ("cured", cured)):
        if not (isinstance(share, Real) and 0 <= float(share) < 1):
            raise DataError(f"{name} is a share from 0 to below 1, such as 0.3, not {share!r}.")
    one_of("censoring_kind", kind, ("random", "administrative"))
    if follow_up is not None:
        positive("follow_up", follow_up)
    if cured and not censoring and follow_up is None:
        raise DataError("The cured would be followed for ever. Give censoring or follow_up.")
