"""The logistic / proportional-hazards cure model, and a test that follow-up can show a cure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from bayesresid.errors import DataError
from bayesresid.nonparametric.rows import (
    Flags,
    Floats,
    Indices,
    censored_rows,
    freeze_arrays,
    tail_sums,
)

# A log odds or log hazard ratio this large, per standard deviation, is on its way to infinity.
_DIVERGED = 25.0
# The search stops when an EM step moves no scaled parameter by this much.
_TOLERANCE = 1e-8
_MAX_CYCLES = 500


@dataclass(frozen=True, eq=False)
class CureFit:
    """S_pop(t | x, z) = 1 − π + π exp(−A(t) exp((z − `latency_centre`) β)), logit π = γ₀ + x γ.

    π is the susceptible share. `incidence` is (γ₀, γ) and `latency` is β. A is the weighted
    Nelson–Aalen estimate, `cumulative_hazard` at the event `times`; it is given at the mean of z,
    since at z = 0 it can overflow. `cured` is each row's probability of cure given its outcome.
    `converged` is false when a coefficient runs off to infinity, as when nobody seems cured.
    """

    incidence: Floats
    latency: Floats
    latency_centre: Floats
    times: Floats
    cumulative_hazard: Floats
    cured: Floats
    log_likelihood: float
    converged: bool

    def __post_init__(self) -> None:
        freeze_arrays(self)


@dataclass(frozen=True)
class FollowUpTest:
    """A small `p_value` is evidence that follow-up outlasts the susceptible lifetimes.

    `plateau` is the time from the last event to the end of follow-up, and `statistic` counts
    the events in an equal period before the last one.
    """

    statistic: float
    p_value: float
    plateau: float


def cure_em(
    time: ArrayLike,
    event: ArrayLike,
    incidence: ArrayLike | None = None,
    latency: ArrayLike | None = None,
    weight: ArrayLike | None = None,
) -> CureFit:
    """Fit the semiparametric cure model by EM, accelerated by squared extrapolation (SQUAREM).

    `incidence` and `latency` are matrices of covariates, without an intercept. Ties are Breslow's,
    and a row censored after the last event is cured. The log-likelihood takes the jumps of A as
    the hazard.

    >>> fit = cure_em([1, 2, 3, 9], [1, 1, 1, 0])
    >>> round(float(expit(fit.incidence[0])), 3), fit.cured.tolist()
    (0.75, [0.0, 0.0, 0.0, 1.0])
    """
    time, event, weight = censored_rows(time, event, weight)
    times, index = np.unique(time[event & (weight > 0)], return_inverse=True)
    if times.size == 0:
        raise DataError("There are no events, so nobody is known to be susceptible. Check `event`.")
    x, x_centre, x_scale = _standardised(incidence, "incidence", weight)
    z, z_centre, z_scale = _standardised(latency, "latency", weight)
    order = np.argsort(time)
    model = _Model(
        x=np.column_stack((np.ones(time.size), x[order])),
        z=z[order],
        event=event[order],
        weight=weight[order],
        deaths=np.bincount(index, weight[event & (weight > 0)]),
        risk_start=np.searchsorted(time[order], times),
        jumps_passed=np.searchsorted(times, time[order], "right"),
        in_tail=time[order] > times[-1],
    )
    parameters, converged = _squarem(model)

    gamma, beta, log_jumps = model.split(parameters)
    susceptible, log_likelihood = model.expect(parameters)
    cured = np.empty(time.size)
    cured[order] = 1 - susceptible
    slopes = gamma[1:] / x_scale
    return CureFit(
        incidence=np.append(gamma[0] - slopes @ x_centre, slopes),
        latency=beta / z_scale,
        latency_centre=z_centre,
        times=times,
        cumulative_hazard=np.exp(log_jumps).cumsum(),
        cured=cured,
        log_likelihood=log_likelihood,
        converged=converged,
    )


def follow_up_test(
    time: ArrayLike, event: ArrayLike, weight: ArrayLike | None = None
) -> FollowUpTest:
    """Test the hypothesis that events were still occurring when follow-up ended.

    The statistic N is Maller and Zhou's count. Under the hypothesis the plateau is only a waiting
    time, so N is geometric in the limit: P(N ≥ k) is (1/2)^k if follow-up ends on one day for
    many, and (3/4)^k if it thins out linearly, as under uniform entry. The p-value is the larger.
    Their own (1 − N/n)^n treats the plateau as fixed, and rejects too often. Weights are counts.

    The test rests on the last event, so one straggler is enough to give a large p-value.

    >>> follow_up_test([*range(1, 21), 60], [1] * 20 + [0]).p_value < 0.01
    True
    """
    time, event, weight = censored_rows(time, event, weight)
    time, event, weight = time[weight > 0], event[weight > 0], weight[weight > 0]
    if not event.any():
        return FollowUpTest(0.0, 1.0, float(time.max()))
    last = time[event].max()
    plateau = time.max() - last
    # Rounding alone can leave a plateau of one unit, which must reach no earlier event.
    reach = plateau - np.diff(np.unique(time)).min(initial=plateau) / 2
    count = float(weight[event & (time > last - reach) & (time < last)].sum())
    return FollowUpTest(count, 0.75**count, float(plateau))


def _standardised(
    covariates: ArrayLike | None, name: str, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    matrix = np.empty((weight.size, 0)) if covariates is None else np.asarray(covariates, float)
    share = weight / weight.sum()
    centre = share @ matrix
    scale = np.sqrt(share @ (matrix - centre) ** 2)
    if (scale > 1e-12 * np.abs(centre)).all():
        matrix = (matrix - centre) / scale
        if (np.linalg.eigvalsh((matrix.T * share) @ matrix) > 1e-10).all():
            return matrix, centre, scale
    raise DataError(f"A column of `{name}` is constant or a combination of the others. Drop it.")


@dataclass(frozen=True, eq=False)
class _Model:
    """Rows in order of time. The parameters are γ, β and the logs of A's jumps, end to end."""

    x: Floats
    z: Floats
    event: Flags
    weight: Floats
    deaths: Floats
    risk_start: Indices
    jumps_passed: Indices
    in_tail: Flags

    @property
    def coefficients(self) -> int:
        return self.x.shape[1] + self.z.shape[1]

    def split(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        p, q = self.x.shape[1], self.coefficients
        return parameters[:p], parameters[p:q], parameters[q:]

    def start(self) -> Floats:
        jumps = self.deaths / self._risk_sums(self.weight * ~self.in_tail)
        return np.append(np.zeros(self.coefficients), np.log(jumps))

    def expect(self, parameters: Floats) -> tuple[Floats, float]:
        """Each row's probability of being susceptible, and the log-likelihood."""
        gamma, beta, log_jumps = self.split(parameters)
        log_odds, log_risk = self.x @ gamma, self.z @ beta
        updated = log_odds - self._accumulated(np.exp(log_jumps)) * np.exp(log_risk)
        censored = np.where(self.in_tail, -np.inf, updated)
        terms = np.where(self.event, updated + log_risk, np.logaddexp(0, censored))
        total = self.weight @ (terms - np.logaddexp(0, log_odds)) + self.deaths @ log_jumps
        return np.where(self.event, 1.0, expit(censored)), float(total)

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        """One EM step, with a Newton step for each regression; and the log-likelihood before it."""
        gamma, beta, _ = self.split(parameters)
        susceptible, log_likelihood = self.expect(parameters)
        x, z, weight = self.x, self.z, self.weight

        share = expit(x @ gamma)
        information = (x.T * (weight * share * (1 - share))) @ x
        gamma = gamma + self._newton(information, (weight * (susceptible - share)) @ x)

        if beta.size:
            risk = weight * susceptible * np.exp(z @ beta)
            at_risk = self._risk_sums(risk)
            means = self._risk_sums(risk[:, None] * z) / at_risk[:, None]
            expected = risk * self._accumulated(self.deaths / at_risk)
            information = (z.T * expected) @ z - (means.T * self.deaths) @ means
            beta = beta + self._newton(information, (weight * self.event - expected) @ z)

        jumps = self.deaths / self._risk_sums(weight * susceptible * np.exp(z @ beta))
        return np.concatenate((gamma, beta, np.log(jumps))), log_likelihood

    def _risk_sums(self, values: Floats) -> Floats:
        return tail_sums(values)[self.risk_start]

    def _accumulated(self, jumps: Floats) -> Floats:
        return np.concatenate(([0.0], jumps.cumsum()))[self.jumps_passed]

    def _newton(self, information: Floats, score: Floats) -> Floats:
        """A step of at most 1 in any coefficient, since a long one can overshoot."""
        ridge = 1e-12 * self.deaths.sum() * np.eye(score.size)
        step = np.linalg.solve(information + ridge, score)
        return step / max(1.0, np.abs(step).max())


def _squarem(model: _Model) -> tuple[Floats, bool]:
    """Take two EM steps and extrapolate along them, unless that loses likelihood."""
    current, longest = model.start(), 4.0
    for _ in range(_MAX_CYCLES):
        once, _ = model.step(current)
        first = once - current
        if np.abs(once[: model.coefficients]).max() > _DIVERGED:
            break
        if np.abs(first).max() < _TOLERANCE:
            return once, True
        twice, to_beat = model.step(once)
        bend = twice - once - first
        with np.errstate(all="ignore"):
            length = float(np.sqrt((first @ first) / (bend @ bend)).clip(1, longest))
            leap, reached = model.step(current + 2 * length * first + length**2 * bend)
        if reached >= to_beat - 1e-13 * abs(to_beat) and np.isfinite(leap).all():
            current, longest = leap, max(longest, 4 * length)
        else:
            current, longest = twice, max(1.0, length / 4)
    return current, False
