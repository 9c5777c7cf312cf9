"""The result of any estimator, with the curve methods that they all share."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample
from bayesresid.results import curves, display
from bayesresid.results.arguments import as_numbers, as_profiles, round_grid
from bayesresid.results.curves import Curve, Quantity, Values
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.population import for_population, for_profile
from bayesresid.results.versions import installed_versions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Averaging over the rows costs draws × rows, so a population's curve uses this many draws.
_POPULATION_DRAWS = 1000

KINDS: dict[str, type["Result"]] = {}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """A survival curve from onset, with its uncertainty.

    In a Bayesian result the `estimate` of a curve is its posterior mean, and that of a time is
    its posterior median. Intervals are equal-tailed and pointwise. With covariates, curves are
    those of the population at onset, or of each row of `newdata`.

    Subclasses add methods and no fields, so that one piece of code saves them all.
    """

    kind: ClassVar[str]

    sample: Sample
    #: The method in words.
    method: str
    #: A frequentist estimate, as a batch of one.
    point: SurvivalModel | None = None
    #: Posterior draws, or a frequentist method's resamples.
    ensemble: Ensemble[SurvivalModel] | None = None
    #: Settings and single figures, as JSON holds them. "notes" is a list of sentences to print.
    info: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, xr.Dataset] = field(default_factory=dict)
    components: Mapping[str, Any] = field(default_factory=dict)

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __post_init__(self) -> None:
        # A loaded result keeps the versions that made it.
        object.__setattr__(self, "info", {"versions": installed_versions(), **self.info})
        for name in ("info", "tables", "components"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))

    def __reduce__(self) -> Any:
        plain = {name: dict(getattr(self, name)) for name in ("info", "tables", "components")}
        others = {name: getattr(self, name) for name in ("sample", "method", "point", "ensemble")}
        return _rebuild, (type(self), plain | others)

    @property
    def cohort(self) -> Cohort:
        return self.sample.cohort

    def survival(
        self, times: Any = None, *, given: float = 0.0, newdata: Any = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """S(t), or with `given` the survival of those who reach that time: S(t) / S(given).

        Lifetimes far shorter than the mean leave no trace in residual times, so the curve given
        an early time rests less on assumptions. By default `times` is a grid over the curve.
        """
        (reached,) = as_numbers(given, "given")
        quantity = curves.survival_given(reached) if reached else curves.survival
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
        self, first: Any, second: Any, *, horizon: float | None = None, ci_prob: float = 0.95
    ) -> pd.DataFrame:
        """`first` against `second`: the difference and ratio of medians and of restricted means.

        Each is a dict of covariate values or, after `by=`, a group. The restricted mean runs to
        `horizon`, by default the end of follow-up.
        """
        (until,) = as_numbers(self.cohort.follow_up if horizon is None else horizon, "horizon")
        pair, rows = (self._curve_of(first), self._curve_of(second)), {}
        for name, quantity in (("median", curves.median), ("rmst", curves.rmst)):
            one, other = (curve.values(quantity, [until]) for curve in pair)
            for how, operation in (("difference", np.subtract), ("ratio", np.divide)):
                with np.errstate(invalid="ignore"):
                    rows[f"{name}_{how}"] = one.combine(other, operation).interval(
                        ci_prob, mean=False
                    )
        table = pd.concat([pd.DataFrame(row, index=[name]) for name, row in rows.items()])
        return table.assign(horizon=[np.nan, np.nan, until, until]).rename_axis("contrast")

    def time_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate stretches the lifetime."""
        scaled = self.sample.stretch
        if scaled is None:
            raise DataError('There are no time ratios without covariates. Fit with formula="...".')
        ratios = self.of_models(lambda model: np.exp(model.coefficients[:, 0] / scaled.scale))
        return pd.DataFrame(
            ratios.interval(ci_prob, mean=False), pd.Index(scaled.names, name="covariate")
        )

    def cure_odds_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate multiplies the odds of being cured."""
        scaled = self.sample.cure
        if scaled is None:
            raise DataError('Cure has no covariates in this result. Fit with cure="...".')
        ratios = self.of_models(lambda model: np.exp(-model.cure[:, 0, 1:] / scaled.scale))
        return pd.DataFrame(
            ratios.interval(ci_prob, mean=False), pd.Index(scaled.names, name="covariate")
        )

    def cure_probabilities(self) -> pd.Series:
        """Each row's probability of being cured, given what was seen of it; 0 after an event."""
        from bayesresid.results.cure import cure_probabilities

        if not self.sample.has_cure:
            raise DataError("This result has no cured share. Fit with cure=True.")
        models = Ensemble.of(self.point) if self.point is not None else self.ensemble
        assert models is not None
        return pd.Series(
            cure_probabilities(models.thinned(_POPULATION_DRAWS), self.sample.rows), name="cured"
        )

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        label: str = "",
        times: Any = None,
        newdata: Any = None,
        ci_prob: float = 0.95,
    ) -> "Axes":
        """Draw the survival curve with its band, and return the axes. `label` names it."""
        from bayesresid.results.plots import plot_survival

        return plot_survival({label: self}, ax, times=times, newdata=newdata, ci_prob=ci_prob)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the whole result, with its cohort, as netCDF. `load` reads it back."""
        from bayesresid.results.storage import save

        save(self, Path(path), overwrite)

    def time_grid(self, points: int = 101) -> np.ndarray:
        """Round times from 0 to where follow-up has ended, or most lifetimes if that is later."""
        return round_grid(self.curves().values(), self.cohort.follow_up, points)

    def curves(self, newdata: Any = None) -> dict[Hashable, Curve]:
        """The curves that the other methods describe; a single one has the label None."""
        if newdata is None:
            return {None: self._population}
        if not self.sample.has_covariates:
            raise DataError('newdata needs a result with covariates. Fit with formula="...".')
        frame = as_profiles(newdata)
        matrices, found = self.sample.predictors(frame), {}
        for row, label in enumerate(frame.index):
            columns = [None if each is None else each[:, row : row + 1] for each in matrices]
            found[label] = self._curve(
                lambda model, at=columns: for_profile(model, self.sample, *at)
            )
        return found

    def sections(self) -> list[display.Section]:
        """What is printed, in order: sentences, and tables with their titles."""
        unit = f" ({self.cohort.unit})" if self.cohort.unit else ""
        who = " in the population at onset" if self.sample.has_covariates else ""
        level = ", with 95% intervals" if self.has_intervals else ""
        found: list[display.Section] = [self.method, self.cohort.describe()]
        found.append((f"Lifetime from onset{who}{unit}{level}", self.summary()))
        found += self._effects(level)
        if self.sample.cure is not None:
            found.append((f"Odds ratios of cure{level}", self.cure_odds_ratios()))
        return found + self._details() + self.notes

    @property
    def has_intervals(self) -> bool:
        return self.ensemble is not None

    @property
    def notes(self) -> list[Any]:
        """What the fit mended, and what it could not."""
        return list(self.info.get("notes", []))

    def __repr__(self) -> str:
        return display.as_text(self.sections())

    def _repr_html_(self) -> str:
        return display.as_html(self.sections())

    def _effects(self, level: str) -> list[display.Section]:
        return [] if self.sample.stretch is None else [(f"Time ratios{level}", self.time_ratios())]

    def _details(self) -> list[display.Section]:
        return []

    @property
    def _summaries(self) -> dict[str, Quantity]:
        if not self.sample.has_cure:
            return {"median": curves.median, "mean": curves.mean}
        susceptible = {
            "median_susceptible": curves.median_susceptible,
            "mean_susceptible": curves.mean,
        }
        if self.sample.cure_at_onset:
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

    @cached_property
    def _population(self) -> Curve:
        sample, draws = self.sample, self.ensemble
        if draws is not None and sample.has_covariates:
            draws = draws.thinned(_POPULATION_DRAWS)
        rng = np.random.default_rng(self.info.get("random_seed", 0))
        return Curve(
            None if self.point is None else for_population(self.point, sample, None),
            None if draws is None else draws.map(lambda model: for_population(model, sample, rng)),
        )

    def _curve(self, lifetime_of: Any) -> Curve:
        point = None if self.point is None else lifetime_of(self.point)
        return Curve(point, None if self.ensemble is None else self.ensemble.map(lifetime_of))

    def _curve_of(self, profile: Any) -> Curve:
        found = list(self.curves(profile).values())
        if profile is None or len(found) != 1:
            raise DataError(
                'Each side of a contrast is one set of covariates, such as {"age": 70}.'
            )
        return found[0]

    def of_models(self, quantity: Any) -> Values:
        """Any function of the parameters, at the point estimate and at each draw."""
        with np.errstate(over="ignore"):
            point = None if self.point is None else quantity(self.point)[0]
            return Values(point, None if self.ensemble is None else self.ensemble.gather(quantity))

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
        if None in tables:
            return tables[None]
        names = self._labels(newdata)
        return pd.concat(tables, names=names).reset_index(names).reset_index(drop=True)


def _rebuild(kind: type[Result], fields: dict[str, Any]) -> Result:
    return kind(**fields)
