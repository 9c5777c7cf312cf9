"""The methods of a result that describe each way out."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.errors import DataError
from bayesresid.results import curves
from bayesresid.results.causes.shares import CauseModel
from bayesresid.results.curves import Curve, Values
from bayesresid.results.display import with_unit
from bayesresid.results.estimate import Estimate


class Causes(Estimate):
    def final_shares(self, ci_prob: float = 0.95) -> tuple[str, pd.DataFrame] | None:
        # Each cause's share as late as it is known, with a title that says when that is.
        until = min(each._known_until for each in self.fits.values())
        try:
            found = self._by_cause(np.array([until]), None)
        except DataError:  # there is one way out, or the method cannot tell them apart
            return None
        tables = {
            label: cause_table(values, self.cohort.causes, [0], ci_prob).set_index("cause")
            for label, values in found.items()
        }
        table = tables[None] if None in tables else pd.concat(tables, names=["group"])
        when = "in the end" if until == np.inf else f"by {with_unit(until, self.cohort)}"
        return f"Share who leave by each cause {when}", table.drop(columns="time")

    def _by_cause(self, times: np.ndarray, newdata: Any) -> dict[Hashable, Values]:
        """For each of `curves`, the cumulative incidences with the axes (cause, time)."""
        if self.groups:
            return {
                group if label is None else (group, label): values
                for group, result in self.groups.items()
                for label, values in result._by_cause(times, newdata).items()
            }
        if not self.cohort.causes:
            raise DataError(
                "This cohort has one way out, whose cumulative incidence is 1 − survival(). To "
                "read several, say which value of the event means censoring: censored_value=0."
            )
        return self._cumulative(times, newdata)

    def _cumulative(self, times: np.ndarray, newdata: Any) -> dict[Hashable, Values]:
        if "causes" not in self.tables:
            raise DataError(
                f"{self.method} gives only the time to any exit. For each cause use the result of "
                "fit, fit_mixture, mle or mixture, or of npmle on incident or delayed-entry rows."
            )
        model, shown = CauseModel.of(self), self.curves(newdata)
        shares: dict[Hashable, Values] = (
            {None: self._population_shares}
            if newdata is None
            else self._for_profiles(newdata, model.at_profile, model.in_population)
        )
        return {k: accumulated(curve, model.edges, shares[k], times) for k, curve in shown.items()}

    @cached_property
    def _population_shares(self) -> Values:
        model = CauseModel.of(self)
        return model.in_population(None) if self.spec.has_covariates else model.at_profile({})

    @property
    def _known_until(self) -> float:
        return np.inf


def accumulated(curve: Curve, edges: np.ndarray, shares: Values, times: np.ndarray) -> Values:
    """Each fall of the curve, split by its bin's shares. So the causes add up to 1 − S."""
    holding = np.maximum(np.searchsorted(edges, times, "right") - 1, 0)
    survival = curve.values(curves.survival, np.r_[edges, times])

    def split(survival: np.ndarray, shares: np.ndarray) -> np.ndarray:
        at_edges, at_times = np.split(survival[..., None, :], [len(edges)], -1)
        falls = shares * -np.diff(at_edges, append=0.0)
        before = np.insert(falls[..., :-1].cumsum(-1), 0, 0.0, -1)
        within = shares[..., holding] * (at_edges[..., holding] - at_times)
        return np.maximum(before[..., holding] + within, 0)

    return replace(survival.combine(shares, split), widening=survival.widening, ceiling=1.0)


def cause_table(
    values: Values, causes: tuple[str, ...], times: Any, ci_prob: float
) -> pd.DataFrame:
    columns = {k: v.ravel() for k, v in values.interval(ci_prob, mean=True).items()}
    labels = {"cause": np.repeat(causes, len(times)), "time": np.tile(times, len(causes))}
    return pd.DataFrame(labels | columns)
