"""Kaplan–Meier's curve from onset, for incident cohorts and those with delayed entry."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.options import midpoint_notes, refuse_truncation
from bayesresid.checks.checked import CheckedResult
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families.steps import Steps
from bayesresid.nonparametric.product_limit import ProductLimit
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results import curves
from bayesresid.results.causes.cumulative import accumulated
from bayesresid.results.curves import Curve, Quantity, Values
from bayesresid.results.display import number
from bayesresid.results.record import Note
from bayesresid.results.spells import Spells, breaks

#: A curve that is kept for each resample merges neighbouring steps until it has this many.
_MAX_STEPS = 2000
#: Replaces 0 where the risk set dies out, so that survival given a later time stays defined.
_NEARLY_NONE = 1e-14
#: A step holds up to and at its edge, and this curve has already fallen at an event's time.
JUST_BEFORE = 1 - 1e-12


class KaplanMeierFit(CheckedResult):
    """The product-limit estimate. A figure that rests on a time with nobody at risk is NaN."""

    kind = "kaplan-meier"

    def curves(self, newdata: Any = None) -> dict[Hashable, Curve]:
        return {None: self._curve} if newdata is None else super().curves(newdata)

    def _cumulative(self, times: np.ndarray, newdata: Any) -> dict[Hashable, Values]:
        """Aalen and Johansen's estimate. Resamples have steps of their own."""
        cohort, curve = self.cohort, self.curves(newdata)[None]
        spells, table = Spells.of(cohort, self.start), self._product_limit
        ends = table.times[table.events > 0]
        shares = _cause_shares(cohort, spells, cohort.weight, ends, _surviving(table).cumprod())
        alone = replace(curve, draws=None)
        found = accumulated(alone, ends * JUST_BEFORE, Values(shares, None), times)
        if self.ensemble is None:
            return {None: found}
        (models,) = self.ensemble.parts
        resampled = models.effects["cause_shares"].reshape(len(models), len(shares), -1)
        edges = models.lifetime.parameters["edges"][0, 0, -resampled.shape[-1] :]
        draws = accumulated(curve, edges, Values(resampled[0], resampled), times).draws
        return {None: replace(found, draws=draws)}

    @property
    def _known_until(self) -> float:
        return _end(self._product_limit) * JUST_BEFORE

    @cached_property
    def _product_limit(self) -> ProductLimit:
        return Spells.of(self.cohort, self.start).table(self.cohort.weight)

    @cached_property
    def _curve(self) -> Curve:
        assert self.point is not None
        table, gaps = self._product_limit, breaks(self._product_limit, self.cohort.scale)
        surviving = _surviving(table)
        surviving = np.where(np.isin(table.times, gaps), surviving / 2 + 0.25, surviving)
        variant = _steps(table.times, surviving, self.start, 2 * _tail(table), _end(table))
        draws = None if self.ensemble is None else self.ensemble.map(lambda each: each.lifetime)
        widening = self._widening(of_effects=False)
        return _ObservedCurve(self.point.lifetime, draws, widening, self.start, variant, gaps)


@dataclass(frozen=True)
class _ObservedCurve(Curve):
    """The `variant` differs only where nobody was at risk, so what it changes was not estimated."""

    variant: Any = None
    gaps: Any = None

    def values(self, quantity: Quantity, at: Any = (np.inf,)) -> Values:
        found: Any = super().values(quantity, at)
        if quantity in (curves.quantile, curves.median):
            # A limit of an interval is open, not unknown, if it lies past what was seen.
            seen = self.gaps.min(initial=np.inf) * (1 - 1e-9)
            draws = (
                None if found.draws is None else np.where(found.draws < seen, found.draws, np.inf)
            )
            return replace(
                found, point=np.where(found.point < seen, found.point, np.nan), draws=draws
            )
        other: Any = Curve(self.variant, None).values(quantity, at).point
        times = np.asarray(at, float)[:, None]
        unknown = ((self.gaps[:, 0] < times) & (times <= self.gaps[:, 1])).any(1)
        if quantity is not curves.hazard:
            unknown |= ~np.isclose(found.point, other, rtol=1e-9, atol=0)

        def shown(values: Any) -> Any:
            none = (values < 10 * _NEARLY_NONE) & (found.ceiling == 1)
            return np.where(unknown, np.nan, np.where(none, 0.0, values))

        draws = None if found.draws is None else shown(found.draws)
        return replace(found, point=shown(found.point), draws=draws)


def kaplan_meier(spec: ModelSpec, options: Bootstrap) -> KaplanMeierFit:
    cohort, spells = spec.cohort, Spells.of(spec.cohort, spec.start)
    refuse_truncation("Kaplan-Meier's curve", cohort)
    if not (spells.event & (spells.time > spells.entry)).any():
        raise DataError(
            f"No event was seen after {number(spec.start)}, from which time the curves run."
        )
    table = spells.table(cohort.weight)
    tail, end = _tail(table), _end(table)
    times = np.union1d(table.times[table.events > 0], table.times[-1:])
    last = kept_steps(len(times))
    middle = times[(np.r_[0, last[:-1] + 1] + last) // 2]

    def refit(weight: np.ndarray, _: np.random.Generator) -> list[SurvivalModel]:
        own = spells.table(weight)
        step = np.searchsorted(times[last], own.times).clip(max=len(last) - 1)
        surviving = np.exp(np.bincount(step, np.log(_surviving(own)), len(last)))
        curve = _steps(middle, surviving, spec.start, tail, end, np.inf, merge=False)
        if not cohort.causes:
            return [SurvivalModel(curve)]
        shares = _cause_shares(cohort, spells, weight, times[last], _surviving(own).cumprod())
        return [SurvivalModel(curve, {"cause_shares": shares.reshape(1, 1, -1)})]

    notes = midpoint_notes("Kaplan-Meier's curve", cohort) + _notes(table, cohort.scale)
    return KaplanMeierFit(
        method="Kaplan-Meier estimate" + ", with delayed entry" * cohort.any("given_entry"),
        point=SurvivalModel(_steps(table.times, _surviving(table), spec.start, tail, end)),
        **options.run(spec, refit).fields(notes=notes),
    )


def _cause_shares(
    cohort: Cohort, spells: Spells, weight: np.ndarray, ends: np.ndarray, survival: np.ndarray
) -> np.ndarray:
    """Aalen and Johansen's split of each step's fall between the causes: axes (cause, step).

    The steps run up to and include their `ends`. `survival` is the curve at each time of the
    spells' table under this weight.
    """
    assert cohort.cause is not None
    falls = []
    for cause in range(len(cohort.causes)):
        table = replace(spells, event=cohort.cause[spells.row] == cause).table(weight)
        step = np.searchsorted(ends, table.times).clip(max=len(ends) - 1)
        falls.append(np.bincount(step, np.r_[1.0, survival[:-1]] * table.hazards, len(ends)))
    return falls / np.maximum(np.sum(falls, 0), 1e-300)


def kept_steps(count: int) -> np.ndarray:
    """The places of at most `_MAX_STEPS` of this many times, evenly spaced in rank."""
    return np.linspace(0, count - 1, min(count, _MAX_STEPS)).round().astype(int)


def _surviving(table: ProductLimit) -> np.ndarray:
    """The share of those at risk who outlive each time."""
    return np.maximum(1 - table.hazards, _NEARLY_NONE)


def _end(table: ProductLimit) -> float:
    """The time after which the curve is unknown; there is none if it has reached 0."""
    return float(table.times[-1]) / JUST_BEFORE if table.censored[-1] else np.inf


def _tail(table: ProductLimit) -> float:
    """A mean residual life past follow-up. It is arbitrary, and no figure that is shown uses it."""
    return float(table.times[-1]) if table.censored[-1] else 0.0


def _steps(
    times: np.ndarray,
    surviving: np.ndarray,
    start: float,
    tail: float,
    end: float,
    unreached: float = np.nan,
    merge: bool = True,
) -> Steps:
    """The curve that is 1 up to `start`, and is multiplied by `surviving` at each of the times."""
    kept = (surviving < 1) | (times == times[-1]) | (not merge)
    edges, levels = times[kept] * JUST_BEFORE, np.r_[1.0, np.cumprod(surviving[kept])]
    if start:
        edges, levels = np.r_[start * JUST_BEFORE, edges], np.r_[1.0, levels]
    return Steps.of(edges, levels[:-1], levels[-1], levels[-1] * tail, end, unreached)


def _notes(table: ProductLimit, scale: float) -> list[Note]:
    notes = []
    if table.censored[-1]:
        ended = (
            f"Follow-up ends at {number(table.times[-1])}, before the curve reaches 0, so the mean "
            "and any later time have no estimate; use rmst(). A limit of an interval that lies "
            "later is shown as inf."
        )
        notes.append(Note(ended))
    if len(gaps := breaks(table, scale)):
        emptied = (
            f"The risk set empties at {number(gaps[0, 0])}, so the curve cannot be carried past "
            f"that time. It resumes from {number(gaps[0, 1])}, for survival(given=...)."
        )
        notes.append(Note(emptied, warning=True))
    return notes
