"""The result of any estimator, with the curve methods that they all share."""

from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.errors import DataError
from bayesresid.results import curves, display, growth
from bayesresid.results.arguments import as_numbers, as_time, round_grid
from bayesresid.results.causes.cumulative import Causes, cause_table
from bayesresid.results.curves import Curve, Quantity
from bayesresid.results.effects import Effects
from bayesresid.results.incidence import incidences
from bayesresid.results.plotting import Plotting
from bayesresid.results.record import Note

KINDS: dict[str, type[Result]] = {}


class Result(Effects, Causes, Plotting, display.Printed):
    """A survival curve from onset, with its uncertainty.

    In a Bayesian result the `estimate` of a curve is its posterior mean, and that of a time is
    its posterior median. Intervals are equal-tailed and pointwise. With covariates, curves are
    those of the population at onset, or of each row of `newdata`. A covariate that `newdata`
    leaves out is averaged over that population.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def survival(
        self, times: Any = None, *, given: float = 0.0, newdata: Any = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """S(t), or with `given` the survival of those who reach that time: S(t) / S(given).

        Lifetimes far shorter than the mean leave no trace in residual times, so the curve given
        an early time rests less on assumptions. By default `times` is a grid over the curve.
        """
        reached = as_time(given, "given")
        quantity = curves.survival_given(reached) if reached > self.start else curves.survival
        return self._at_times(quantity, times, newdata, ci_prob)

    def hazard(
        self, times: Any = None, *, newdata: Any = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """The hazard f(t) / S(t), in events per unit of time."""
        times = self.time_grid()[1:] if times is None else times
        return self._at_times(curves.hazard, times, newdata, ci_prob)

    def rmst(
        self, times: Any = None, *, newdata: Any = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """The restricted mean survival time: the area under S from 0 to each time."""
        return self._at_times(curves.rmst, times, newdata, ci_prob)

    def quantile(
        self, probabilities: Any, *, newdata: Any = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """The times by which these shares of lifetimes have ended."""
        at = as_numbers(probabilities, "probabilities", below=1)
        return self._table(curves.quantile, "probability", at, newdata, ci_prob, mean=False)

    def summary(self, *, newdata: Any = None, ci_prob: float = 0.95) -> pd.DataFrame:
        """The median and the mean lifetime from onset, and the cured share if there is one."""
        tables = {}
        for label, curve in self.curves(newdata).items():
            rows = [
                pd.DataFrame(curve.values(quantity).interval(ci_prob, mean=False), index=[name])
                for name, quantity in self._summaries.items()
            ]
            tables[label] = pd.concat(rows).rename_axis("quantity")
        return tables[None] if None in tables else pd.concat(tables, names=self._labels(newdata))

    def draws(self, quantity: str, at: Any = None, *, newdata: Any = None) -> xr.DataArray:
        """Draws of "survival", "hazard", "rmst" or "quantile" `at` points, or of a summary row."""
        function, axis = self._quantity(quantity, at)
        arrays = {}
        for label, curve in self.curves(newdata).items():
            values = curve.values(function, *axis.values()).draws
            if values is None:
                raise DataError("This result has no draws: it was fitted without intervals.")
            coords = {"sample": np.arange(len(values))} | axis
            arrays[label] = xr.DataArray(values if axis else values[:, 0], coords, name=quantity)
        if None in arrays:
            return arrays[None]
        labels = pd.Index(list(arrays), name="curve", tupleize_cols=False)
        return xr.concat(arrays.values(), labels, join="outer")

    def contrast(
        self,
        first: Any,
        second: Any,
        *,
        horizon: float | None = None,
        times: Any = None,
        ci_prob: float = 0.95,
    ) -> pd.DataFrame:
        """`first` against `second`: the difference and ratio of medians and of restricted means.

        Each is a dict of covariate values or, after `by=`, a group. Covariates that are not named
        are averaged over the population at onset. The restricted mean runs to `horizon`, by default
        the end of follow-up. At any `times`, rows are added for the difference and the ratio of
        survival, and for the hazard ratio.
        """
        until = as_time(self.cohort.follow_up if horizon is None else horizon, "horizon")
        pair, tables = (self._curve_of(first), self._curve_of(second)), []
        both = {"difference": np.subtract, "ratio": np.divide}
        asked: list[Any] = [
            ("median", [np.inf], both, {}),
            ("rmst", [until], both, {"horizon": until}),
        ]
        if times is not None:
            at = as_numbers(times, "times")
            asked += [("survival", at, both, {"time": at})]
            asked += [("hazard", at, {"ratio": np.divide}, {"time": at})]
        for name, points, operations, columns in asked:
            one, other = (curve.values(getattr(curves, name), points) for curve in pair)
            for how, operation in operations.items():
                with np.errstate(all="ignore"):
                    row = one.combine(other, operation).interval(ci_prob, mean=False)
                tables.append(pd.DataFrame(row | columns, [f"{name}_{how}"] * len(points)))
        return pd.concat(tables).rename_axis("contrast")

    def cumulative_incidence(
        self, times: Any = None, *, newdata: Any = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """The share of onsets that have ended by each cause at each time; they add up to 1 − S.

        The cohort needs `censored_value=`. A time of `inf` gives each cause's eventual share.
        """
        at = self.time_grid() if times is None else as_numbers(times, "times", infinite=True)
        tables = {
            label: cause_table(values, self.cohort.causes, at, ci_prob)
            for label, values in self._by_cause(at, newdata).items()
        }
        return self._stacked(tables, newdata)

    def incidence(
        self,
        cases: Any = None,
        population: Any = None,
        outlasting: float = 0.0,
        *,
        ci_prob: float = 0.95,
    ) -> pd.DataFrame:
        """New cases per unit of time at entry. With steady onsets it is cases / mean lifetime.

        - `cases`: all prevalent cases, whatever their duration, as a count or as a 95% interval.
          By default it is the cohort's own count, scaled up for what `start_at` or `truncate_at`
          left out. With groups, it and `population` are dicts by group.
        - `population`: the people among whom they were found, for a rate per person.
        - `outlasting`: count only the episodes that last longer than this, which is better known.
        """
        reached = as_time(outlasting, "outlasting")
        tables = {
            label: pd.DataFrame(values.interval(ci_prob, mean=False))
            for label, values in incidences(self, cases, population, reached).items()
        }
        return self._stacked(tables, None)

    def growth_sensitivity(self, growths: Any = None, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The median, had onsets grown (or, below 0, declined) at each rate per unit of time.

        It is worked out from this fit, which took onsets to be steady, and is a guide. Where the
        growth is known, give it to the cohort and fit again.
        """
        return self._stacked(growth.tables(self.curves(), self.cohort, growths, ci_prob), None)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the whole result, with its cohort, as netCDF. `load` reads it back."""
        from bayesresid.results.storage import save

        save(self, Path(path), overwrite)

    def time_grid(self, points: int = 101) -> np.ndarray:
        """Round times up to where follow-up has ended, or most lifetimes if that is later."""
        return round_grid(self.curves().values(), self.start, self.cohort.follow_up, points)

    def sections(self) -> list[display.Section]:
        """What is printed, in order: sentences, and tables with their titles."""
        unit = display.in_unit(self.cohort.unit)
        who = " in the population at onset" if self.spec.has_covariates else ""
        level = ", with 95% intervals" if self.has_intervals else ""
        found: list[display.Section] = [self.method, self.cohort.describe()]
        if self.start:
            who = f", of those who reach {display.number(self.start)}"
        found += self.conditioning
        found.append((f"Lifetime from onset{who}{unit}{level}", self.summary()))
        if causes := self.final_shares():
            found.append((causes[0] + level, causes[1]))
        found += self.assumed_onsets + self._effects(level)
        return found + self._details() + self.notes + self.failed_checks

    @property
    def conditioning(self) -> list[str]:
        # The sentences on whom the figures describe, if the risk set begins after onset.
        if not self.start:
            return []
        start = display.with_unit(self.start, self.cohort)
        who = "Not every group had somebody" if self.groups else "Nobody was"
        return [
            f"Every figure describes those who reach {start}. {who} at risk before then, so the "
            "curve is conditional on reaching that time. Times still count from onset."
        ]

    @property
    def assumed_onsets(self) -> list[str]:
        # The sentence on what steady onsets are worth, if the result assumes them.
        if self.record.prior_only or not growth.assumes_steady_onsets(self.cohort):
            return []
        return [growth.sentence(self._growth_table, self.cohort)]

    @property
    def notes(self) -> list[str]:
        """What the fit repaired, and what it could not."""
        return list(map(str, self._notes))

    @property
    def warnings(self) -> list[str]:
        """The notes that put the result in doubt."""
        return [str(note) for note in self._notes if note.warning]

    @property
    def failed_checks(self) -> list[str]:
        """The finding and the next step of each check that failed."""
        return []

    @property
    def _notes(self) -> list[Note]:
        return list(self.record.notes)

    @cached_property
    def _growth_table(self) -> pd.DataFrame:
        return self.growth_sensitivity()

    def _details(self) -> list[display.Section]:
        return []

    @property
    def _summaries(self) -> dict[str, Quantity]:
        if not self.spec.has_cure:
            share = (
                {} if self.cohort.window is None else {"prevalent_share": curves.prevalent_share}
            )
            return {"median": curves.median, "mean": curves.mean, **share}
        susceptible = {
            "median_susceptible": curves.median_susceptible,
            "mean_susceptible": curves.mean,
        }
        if self.spec.cure_at_onset:
            return {"median": curves.median, **susceptible, "cured": curves.cured}
        return {**susceptible, "cured_among_prevalent": curves.cured}

    def _quantity(self, name: str, at: Any) -> tuple[Quantity, dict[str, np.ndarray]]:
        if name in self._summaries:
            return self._summaries[name], {}
        if name not in curves.QUANTITIES:
            valid = ", ".join([*curves.QUANTITIES, *self._summaries])
            raise DataError(f"Unknown quantity {name!r}. The quantities are: {valid}.")
        if name == "quantile":
            return curves.quantile, {"probability": as_numbers(at, "probabilities", below=1)}
        return curves.QUANTITIES[name], {"time": self._times(at)}

    def _curve_of(self, profile: Any) -> Curve:
        found = list(self.curves(profile).values())
        if profile is None or len(found) != 1:
            raise DataError(
                'Each side of a contrast is one set of covariates, such as {"age": 70}.'
            )
        return found[0]

    def _labels(self, newdata: Any) -> list[str]:
        return ["profile"]

    def _times(self, times: Any) -> np.ndarray:
        return self.time_grid() if times is None else as_numbers(times, "times")

    def _at_times(
        self, quantity: Quantity, times: Any, newdata: Any, ci_prob: float
    ) -> pd.DataFrame:
        return self._table(quantity, "time", self._times(times), newdata, ci_prob, mean=True)

    def _table(
        self,
        quantity: Quantity,
        axis: str,
        at: np.ndarray,
        newdata: Any,
        ci_prob: float,
        mean: bool,
    ) -> pd.DataFrame:
        tables = {
            label: pd.DataFrame(
                {axis: at} | curve.values(quantity, at).interval(ci_prob, mean=mean)
            )
            for label, curve in self.curves(newdata).items()
        }
        return self._stacked(tables, newdata)

    def _stacked(self, tables: dict[Hashable, pd.DataFrame], newdata: Any) -> pd.DataFrame:
        """The curves' tables one under another, with their labels as the first columns."""
        if None in tables:
            return tables[None]
        names = self._labels(newdata)
        return pd.concat(tables, names=names).reset_index(names).reset_index(drop=True)
