"""How a simulated cohort is recruited and followed up."""

from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq
from scipy.optimize.elementwise import find_root

from bayesresid.cohort import Cohort
from bayesresid.cohort.columns import check_rows
from bayesresid.cohort.labels import fold
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.schemes import Scheme, scheme_named
from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.study.population import CENTRE, GROUP, Population
from bayesresid.study.selection import Function, People, select
from bayesresid.validation import one_of, positive, refuse_any, whole_number

#: The code of censoring, where the event column holds causes.
CENSORED = "0"
#: Cumulative hazards at which a local alternative is tabulated: up to a chance of 1e-11.
_HAZARDS = np.geomspace(1e-8, 25, 4000)
#: Where the observed times' quantiles have no formula, censoring is set from at least this many.
_PILOT = 2000


class NoEventsError(DataError):
    """The arguments were valid, but chance left nothing to estimate from."""


@dataclass(frozen=True)
class Recruitment:
    """The arguments of `simulate` that describe the study, and not the disease."""

    n: int
    censoring: float = 0.0
    censoring_kind: str = "random"
    follow_up: float | None = None
    design: str = "forward"
    cured: float = 0.0
    alternative: Function | None = None
    growth: Any = None
    onset_counts: Any = None
    entry_between: Any = None
    window: float | None = None
    prevalent_share: float | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        self._check_numbers()
        self._check_design()

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_named(self.design)

    @cached_property
    def onset_rate(self) -> OnsetRate | None:
        return OnsetRate.of(self.growth, self.onset_counts)

    @property
    def is_prevalent(self) -> bool:
        return self.scheme.needs_onset_rate or self.scheme.given_entry

    def chance(self, lifetime: np.ndarray) -> np.ndarray:
        """The chance that such a lifetime is sampled, up to a constant: the onsets it reaches."""
        if not self.is_prevalent:
            return np.ones_like(lifetime)
        # A waiting time is seen if it ends within the window, which by symmetry is this limit.
        first, last = (
            (0.0, self.window or np.inf) if self.entry_between is None else self.entry_between
        )
        onsets = (self.onset_rate or OnsetRate()).cumulative
        return onsets(np.clip(lifetime, first, last)) - onsets(np.asarray(first, float))

    def cohort(self, population: Population, rng: np.random.Generator) -> Cohort:
        self._check_population(population)
        n, lifetime, people = self.n, population.only_lifetime, None
        restricted = self.onset_rate or self.entry_between is not None or self.window
        if lifetime is not None and not restricted:
            time, before, quantile = self._steady_times(lifetime, rng)
        elif self.alternative is not None:
            raise DataError("A local alternative needs one lifetime for all, and steady onsets.")
        else:
            people = select(population, self.chance, max(n, _PILOT * bool(self.censoring)), rng)
            time, before = self._times_of(people.lifetime, rng)
            time, before, quantile = time[:n], before[:n], partial(np.quantile, time)

        end = np.minimum(self._censoring_times(quantile, rng), self.follow_up or np.inf)
        if self.cured:
            time = np.where(rng.random(n) < self.cured, np.inf, time)
        if not (event := time <= end).any():
            raise NoEventsError(
                f"All {n} simulated people were censored. Raise n, or censor fewer of them."
            )
        columns = {"event": event} | ({} if people is None else _columns(population, people, event))
        if self.scheme.needs_onset_rate:
            columns |= {"growth": self.growth, "onset_counts": self.onset_counts}
        return Cohort(
            np.minimum(time, end),
            design=self.design,
            time_before=before if self.scheme.uses_onset else None,
            window=self.window,
            unit=self.unit,
            **columns,
        )

    def _steady_times(
        self, lifetime: Lifetime, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any, Function]:
        """The times, those before entry, and the times' quantile function."""
        quantile = lifetime.residual_quantile if self.is_prevalent else lifetime.quantile
        if self.alternative is not None:
            perturbed = _perturbed(quantile, self.alternative, self.n)
            return perturbed(rng.random(self.n)), None, perturbed
        if not self.is_prevalent:
            return lifetime.draw(rng, self.n), None, quantile
        whole = lifetime.draw_length_biased(rng, self.n)
        time = whole * rng.random(self.n)
        return time, whole - time, quantile

    def _times_of(self, whole: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """The recorded times, and those before entry, of people with these lifetimes."""
        if not self.is_prevalent:
            return whole, np.zeros_like(whole)
        onsets = self.chance(whole) * rng.random(len(whole))
        before = find_root(lambda a, aim: self.chance(a) - aim, (0.0, whole), args=(onsets,)).x
        if self.window and self.prevalent_share:
            is_new = rng.random(len(whole)) >= self.prevalent_share
            before = np.where(is_new, rng.uniform(0, self.window, len(whole)), before)
        return whole - before if self.scheme.from_entry else before, before

    def _censoring_times(self, quantile: Function, rng: np.random.Generator) -> np.ndarray:
        if not (share := self.censoring):
            return np.full(self.n, np.inf)
        if self.censoring_kind == "administrative":
            return np.full(self.n, quantile(np.array([1 - share]))[0])
        # The rate λ solves E[1 − exp(−λX)] = share, with the mean taken over quantiles of X.
        typical = quantile((np.arange(200) + 0.5) / 200)
        unit = typical.mean()
        log_rate = brentq(lambda x: share + np.expm1(-np.exp(x) * typical / unit).mean(), -200, 200)
        return rng.exponential(unit * np.exp(-log_rate), self.n)

    def _check_numbers(self) -> None:
        check_rows(whole_number("n", self.n, 1))
        for name, share in (("censoring", self.censoring), ("cured", self.cured)):
            if not (isinstance(share, Real) and 0 <= float(share) < 1):
                raise DataError(f"{name} is a share from 0 to below 1, such as 0.3, not {share!r}.")
        one_of("censoring_kind", self.censoring_kind, ("random", "administrative"))
        for name in ("follow_up", "window", "prevalent_share"):
            if getattr(self, name) is not None:
                positive(name, getattr(self, name))
        if (self.prevalent_share or 0) > 1:
            raise DataError(f"prevalent_share is a share up to 1, not {self.prevalent_share!r}.")
        if (ends := self.entry_between) is not None and not (
            np.shape(ends) == (2,)
            and all(isinstance(each, Real) for each in ends)
            and 0 <= ends[0] < ends[1]
        ):
            raise DataError(
                "entry_between is the earliest and the latest time from onset to entry, such as "
                f"(60, 90), not {ends!r}."
            )

    def _check_design(self) -> None:
        scheme, ends = self.scheme, bool(self.censoring) or self.follow_up is not None
        faults = {
            "The cured would be followed for ever. Give censoring or follow_up.": (
                self.cured and not ends
            ),
            f'Simulated {scheme.design} rows have no cured share. Use "forward" or "incident".': (
                self.cured and (scheme.uses_onset or not scheme.allows_cure)
            ),
            "A local alternative acts on one time a row. Choose another design.": (
                self.alternative is not None and scheme.uses_onset
            ),
            f"The {scheme.design} design has no use for growth= or onset_counts=.": (
                self.onset_rate and (scheme.windowed or not self.is_prevalent)
            ),
            'entry_between= needs design="delayed-entry".': (
                self.entry_between is not None and not scheme.given_entry
            ),
            'design="waiting-time", window= and prevalent_share= go together: give all or none.': (
                len({scheme.windowed, bool(self.window), bool(self.prevalent_share)}) > 1
            ),
            "A waiting time is always seen. Leave out censoring= and follow_up=.": (
                scheme.windowed and ends
            ),
        }
        refuse_any(faults)

    def _check_population(self, population: Population) -> None:
        if population.causes and (self.cured or not self.scheme.followed):
            raise DataError("Competing causes need a design with follow-up, and no cured share.")
        if CENSORED in map(fold, population.causes):
            raise DataError(f"{CENSORED} marks censoring. Give that cause another label.")
        if len(population.centres) > self.n:
            raise DataError(f"{self.n} people cannot fill {len(population.centres)} centres.")


def _columns(population: Population, people: People, event: np.ndarray) -> dict[str, Any]:
    """The arguments of `Cohort` that tell people apart."""
    n = len(event)
    labels = np.array(list(population.lifetimes))[people.label[:n]]
    covariates = {GROUP: labels} if population.groups else {}
    covariates |= dict(zip(population.covariates, people.covariates[:n].T, strict=True))
    if population.centres:
        covariates[CENTRE] = np.array(population.centres)[people.centre[:n]]
    censored = [] if event.all() else [CENSORED]
    causes = {"event": np.where(event, labels, CENSORED), "censored_value": censored}
    return {"covariates": covariates or None} | (causes if population.causes else {})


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
