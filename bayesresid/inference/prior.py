"""One prior for every family, in units that a user can judge."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist

import numpy as np

from bayesresid.errors import DataError

_Z = NormalDist().inv_cdf(0.975)
_DEFAULT_LOG_MEAN_SD = 1.5
_DEFAULT_GINI = (0.18, 0.73)


@dataclass(frozen=True, kw_only=True)
class Prior:
    """What is believed before the data. Each pair is a central 95% interval.

    - `mean`: the mean lifetime from onset, in the data's unit. By default it is within a factor
      of 19 of the cohort's total time over its events.
    - `gini`: how unequal lifetimes are. 0 means all alike, 0.5 a constant hazard, and more a
      hazard that falls.
    - `concentration`: the Dirichlet prior of a stack's weights, as one number or one a family.
      By default it is 2 for the flexible family and 0.5 for each other; in a mixture, 2.
    - `roughness`: the standard deviation of the flexible family's log hazard about its trend,
      at the times when most lifetimes end. It is smaller earlier and later.
    - `mean_ratio`: the factor within which a mixture's components have their means.
    - `time_ratio`: the factor within which one standard deviation of a covariate stretches time.
    - `spread_ratio`: the factor within which, with even odds, one standard deviation of all the
      covariates widens the spread of log lifetimes. The prior is Cauchy's, so the data can go far
      beyond it.
    - `centre_sd`: the scale of the half-normal prior on the standard deviation of random
      intercepts, in log time.
    - `cured`: the cured share, in a model with cure.

    >>> Prior(mean=(2, 20), gini=(0.2, 0.6)).log_mean(scale=1.0)[0] == math.log(40) / 2
    True
    """

    mean: tuple[float, float] | None = None
    gini: tuple[float, float] = _DEFAULT_GINI
    concentration: float | Mapping[str, float] | None = None
    roughness: float = 1.8
    mean_ratio: float = 3.0
    time_ratio: float = 7.0
    spread_ratio: float = 1.6
    centre_sd: float = 0.5
    cured: tuple[float, float] = (0.03, 0.97)

    def __post_init__(self) -> None:
        for name, limit in (("mean", math.inf), ("gini", 1), ("cured", 1)):
            pair = getattr(self, name)
            if name == "mean" and pair is None:
                continue
            numbers = np.shape(pair) == (2,) and all(isinstance(each, Real) for each in pair)
            if not (numbers and 0 < pair[0] < pair[1] < limit):
                raise DataError(
                    f"The prior's {name} is an interval (low, high) with "
                    f"0 < low < high < {limit}, not {pair!r}."
                )
            object.__setattr__(self, name, (float(pair[0]), float(pair[1])))
        given = self.concentration
        if isinstance(given, Mapping):
            object.__setattr__(self, "concentration", dict(given))
        concentrations = (
            given.values() if isinstance(given, Mapping) else [1 if given is None else given]
        )
        floors = [("concentration", each, 0) for each in concentrations]
        floors += [("roughness", self.roughness, 0), ("mean_ratio", self.mean_ratio, 1)]
        floors += [("time_ratio", self.time_ratio, 1), ("spread_ratio", self.spread_ratio, 1)]
        for name, value, floor in [*floors, ("centre_sd", self.centre_sd, 0)]:
            if not (isinstance(value, Real) and floor < value < math.inf):
                raise DataError(
                    f"The prior's {name} must be a number above {floor}, not {value!r}."
                )

    def log_mean(self, scale: float) -> tuple[float, float]:
        """The centre and standard deviation of log μ, for a cohort of this `scale`."""
        if self.mean is None:
            return math.log(scale), _DEFAULT_LOG_MEAN_SD
        return _normal(*map(math.log, self.mean))

    def logit_gini(self, share_seen: float = 1.0) -> tuple[float, float]:
        # Lifetimes that all outlast a late start are more alike, so the default moves down.
        centre, sd = _normal(*map(_logit, self.gini))
        shift = math.log(share_seen) if self.gini == _DEFAULT_GINI else 0.0
        return centre + shift, math.hypot(sd, shift / 2)

    @property
    def shape_scale(self) -> float:
        return math.log(self.spread_ratio)

    @property
    def logit_cured(self) -> tuple[float, float]:
        return _normal(*map(_logit, self.cured))

    @property
    def log_mean_ratio_sd(self) -> float:
        return math.log(self.mean_ratio) / _Z

    @property
    def log_time_ratio_sd(self) -> float:
        return math.log(self.time_ratio) / _Z

    def concentrations(self, names: list[str], *, mixture: bool = False) -> np.ndarray:
        """The Dirichlet prior of these families' weights, in a stack or in a mixture."""
        given = {} if self.concentration is None else self.concentration
        if not isinstance(given, Mapping):
            return np.full(len(names), float(given))
        if unknown := [name for name in given if name not in names]:
            raise DataError(
                f"The prior has a concentration for {unknown[0]!r}, which is not among the "
                f"families: {', '.join(names)}."
            )
        usual = {name: 2.0 if mixture or name == "flexible" else 0.5 for name in names}
        return np.array([given.get(name, usual[name]) for name in names], float)


def _logit(share: float) -> float:
    return math.log(share / (1 - share))


def _normal(low: float, high: float) -> tuple[float, float]:
    return (low + high) / 2, (high - low) / (2 * _Z)
