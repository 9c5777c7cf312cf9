"""Cohorts drawn from a known lifetime distribution."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import Lifetime


def simulate(
    lifetime: Lifetime,
    n: int,
    *,
    censoring: float = 0.0,
    unit: str | None = None,
    random_seed: Any = None,
) -> Cohort:
    """A prevalent cohort of `n` residual times, with about this share censored at random."""
    if not 0 <= censoring < 1:
        raise DataError(f"censoring is a share from 0 to below 1, not {censoring!r}.")
    rng = np.random.default_rng(random_seed)
    time, lost = lifetime.draw_length_biased(rng, n) * rng.random(n), np.full(n, np.inf)
    if censoring:
        typical = lifetime.residual_quantile((np.arange(200) + 0.5) / 200)
        log_rate = brentq(lambda x: np.mean(-np.expm1(-np.exp(x) * typical)) - censoring, -99, 99)
        lost = rng.exponential(np.exp(-log_rate), n)
    return Cohort(np.minimum(time, lost), time <= lost, unit=unit)
