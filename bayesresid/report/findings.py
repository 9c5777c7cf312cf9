"""All that is reported of a result, with each table computed once, when it is first wanted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.families import Lifetime
from bayesresid.report.overlays import Overlay, overlays
from bayesresid.results.arguments import as_profiles
from bayesresid.results.display import group_name
from bayesresid.results.loo import loo_table

#: More groups than this get no panel each.
_MAX_PANELS = 12
#: The percentiles that waiting times get unasked.
_RENEWAL_QUANTILES = (0.5, 0.8, 0.9, 0.95)
_ADVICE = ("finding", "next_step")


@dataclass(frozen=True, eq=False)
class Findings:
    """A table that this result does not have is None."""

    result: Any
    ci_prob: float = 0.95
    times: Any = None
    given: float | None = None
    horizon: float | None = None
    newdata: Any = None
    title: str | None = None
    quantiles_at: Any = None
    #: The arguments of `incidence()`, if that is wanted.
    incidence_of: Mapping[str, Any] | None = None
    #: The name of the data file.
    source: str | None = None
    #: The lifetime that the cohort was simulated from.
    truth: Lifetime | None = None
    #: Puts the checks' advice in the terms of whoever asked for the report.
    respell: Callable[[str], str] = str

    @property
    def simulated(self) -> bool:
        return self.truth is not None

    @property
    def level(self) -> str:
        return f"{100 * self.ci_prob:g}%"

    @property
    def groups(self) -> Mapping[str, Any]:
        return self.result.groups

    @property
    def first(self) -> Any:
        """The groups of a result are all fitted alike, so this one speaks for them."""
        return next(iter(self.result.fits.values()))

    @property
    def is_smooth(self) -> bool:
        """Whether the curve is that of a lifetime model, with no steps in it."""
        return self.first.record.bayesian is not None or self.first.kind in ("mle", "mle-mixture")

    @cached_property
    def grid(self) -> np.ndarray:
        return self.result.time_grid()

    @cached_property
    def curve(self) -> pd.DataFrame:
        return self._table("survival", self.grid)

    @cached_property
    def overlays(self) -> dict[str, dict[str, Overlay]]:
        """The model-free curves for each group that has a panel."""
        fits = self.result.fits if len(self.result.fits) <= _MAX_PANELS else {}
        return {group: overlays(fit, self.grid[-1]) for group, fit in fits.items()}

    @cached_property
    def survival(self) -> pd.DataFrame:
        return self._at_times(self.curve, "survival")

    @cached_property
    def curve_given(self) -> pd.DataFrame | None:
        return self._table("survival", self.grid, given=self.given) if self.given else None

    @cached_property
    def survival_given(self) -> pd.DataFrame | None:
        return self._at_times(self.curve_given, "survival", given=self.given)

    @cached_property
    def newdata_curve(self) -> pd.DataFrame | None:
        if self.newdata is None:
            return None
        return self._table("survival", self.grid, newdata=self.newdata)

    @cached_property
    def newdata_survival(self) -> pd.DataFrame | None:
        return self._at_times(self.newdata_curve, "survival", newdata=self.newdata)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._table("summary")

    @cached_property
    def rmst(self) -> pd.DataFrame:
        # A step curve may be unknown past its own group's follow-up.
        shared = min(fit.cohort.follow_up for fit in self.result.fits.values())
        return self._table("rmst", shared if self.horizon is None else self.horizon)

    @cached_property
    def newdata_summary(self) -> pd.DataFrame | None:
        return None if self.newdata is None else self._table("summary", newdata=self.newdata)

    @cached_property
    def quantiles(self) -> pd.DataFrame | None:
        usual = None if self.result.cohort.window is None else _RENEWAL_QUANTILES
        at = usual if self.quantiles_at is None else self.quantiles_at
        return None if at is None else self._table("quantile", at)

    @cached_property
    def hazard_curve(self) -> pd.DataFrame | None:
        """A step function's hazard is too rough to show."""
        return self._table("hazard", self.grid[1:]) if self.is_smooth else None

    @cached_property
    def hazard(self) -> pd.DataFrame | None:
        return self._at_times(self.hazard_curve, "hazard")

    @cached_property
    def cause_curves(self) -> pd.DataFrame | None:
        """Some methods give only the time to any exit."""
        fit = self.first
        able = fit.cohort.causes and ("causes" in fit.tables or fit.kind == "kaplan-meier")
        return self._table("cumulative_incidence", self.grid) if able else None

    @cached_property
    def cumulative_incidence(self) -> pd.DataFrame | None:
        return self._at_times(self.cause_curves, "cumulative_incidence")

    @cached_property
    def incidence(self) -> pd.DataFrame | None:
        return None if self.incidence_of is None else self._table("incidence", **self.incidence_of)

    @cached_property
    def growth_sensitivity(self) -> pd.DataFrame | None:
        return self._table("growth_sensitivity") if self.result.assumed_onsets else None

    @cached_property
    def weights(self) -> pd.DataFrame | None:
        return self._table("weights") if hasattr(self.first, "weights") else None

    @cached_property
    def ratios(self) -> dict[str, pd.DataFrame]:
        return self.result.ratio_tables(self.ci_prob)

    @cached_property
    def parameters(self) -> pd.DataFrame | None:
        has_any = hasattr(self.first, "parameters")
        return self.by_group(lambda fit: fit.parameters()) if has_any else None

    @cached_property
    def cure_probabilities(self) -> pd.DataFrame:
        cohort = self.result.cohort
        columns = {"time": cohort.time, "event": cohort.event.astype(int)}
        return pd.DataFrame(columns | {"cured": self.result.cure_probabilities().to_numpy()})

    @cached_property
    def contrasts(self) -> pd.DataFrame | None:
        if not (tables := self._contrasts(self.times)):
            return None
        table = pd.concat(tables, names=["of", "against"])
        return table if self.is_smooth else table.drop("hazard_ratio", level=2, errors="ignore")

    @cached_property
    def contrast_curves(self) -> dict[tuple[Any, Any], pd.DataFrame]:
        return self._contrasts(self.grid[::2])

    @cached_property
    def loo(self) -> pd.DataFrame | None:
        return self.by_group(_scores) if "loo" in self.first.tables else None

    @cached_property
    def checks(self) -> pd.DataFrame:
        table = self.result.check()
        return table.assign(**{name: table[name].map(self.respell) for name in _ADVICE})

    @property
    def concerns(self) -> list[str]:
        """The name of each check that failed."""
        return list(map(self.check_name, self.checks.index[~self.checks["ok"]]))

    def named(self, label: Any) -> str:
        """A group or a set of covariates, where no heading says which column it is of."""
        return group_name(label, self.result.record.by) if self.groups else str(label)

    def check_name(self, label: Any) -> str:
        """A row's label in the table of checks, which with groups is (group, check)."""
        *group, name = label if isinstance(label, tuple) else (label,)
        return " in ".join([name.replace("_", " "), *map(self.named, group)])

    def by_group(self, table_of: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
        return self.result.joined(table_of) if self.groups else table_of(self.result)

    def _table(self, method: str, *given: Any, **options: Any) -> pd.DataFrame:
        return getattr(self.result, method)(*given, ci_prob=self.ci_prob, **options)

    def _at_times(self, on_grid: Any, method: str, **options: Any) -> Any:
        """The table that a figure draws or, if times were asked for, the same at those."""
        if self.times is None or on_grid is None:
            return on_grid
        return self._table(method, self.times, **options)

    def _contrasts(self, times: Any) -> dict[tuple[Any, Any], pd.DataFrame]:
        """Each group, or else each row of `newdata`, against the first."""
        sides: dict[Any, Any] = {group: group for group in self.groups}
        if not sides and self.newdata is not None:
            frame = as_profiles(self.newdata)
            sides = {label: frame.iloc[[row]] for row, label in enumerate(frame.index)}
        labels = list(sides)
        options = {"horizon": self.rmst["time"].iloc[0], "times": times, "ci_prob": self.ci_prob}
        return {
            (label, labels[0]): self.result.contrast(sides[label], sides[labels[0]], **options)
            for label in labels[1:]
        }


def _scores(fit: Any) -> pd.DataFrame:
    """Each family of a stack, and the fit itself unless it is that one family."""
    return loo_table(dict(fit.components) | ({} if len(fit.components) == 1 else {fit.kind: fit}))
