"""What a result holds, and the curves that follow from it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import FrozenInstanceError, dataclass, field, fields
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import xarray as xr

from bayesresid.cohort import Cohort
from bayesresid.cohort.labels import positions_of
from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.inference.nuts import Diagnostics
from bayesresid.nonparametric.rows import freeze_arrays
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.arguments import as_profiles, everyone_with
from bayesresid.results.curves import Curve, Values
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.frozen import Frozen
from bayesresid.results.population import Population, Predictors, at_rows, for_profile
from bayesresid.results.record import Record

#: Averaging over the rows costs draws × rows, so a population's curve uses this many draws.
POPULATION_DRAWS = 1000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Estimate:
    """Subclasses add methods and no fields, so that one piece of code saves them all."""

    spec: ModelSpec
    #: The method in words.
    method: str
    #: A frequentist estimate, as a batch of one.
    point: SurvivalModel | None = None
    #: Posterior draws, or a frequentist method's resamples.
    ensemble: Ensemble[SurvivalModel] | None = None
    record: Record = field(default_factory=Record)
    tables: Mapping[str, xr.Dataset] = field(default_factory=dict)
    components: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("tables", "components"):
            object.__setattr__(self, name, Frozen(getattr(self, name)))
        freeze_arrays([self.spec.effects, self.point, self.ensemble], Lifetime)

    def __reduce__(self) -> Any:
        return partial(
            type(self), **{each.name: getattr(self, each.name) for each in fields(self)}
        ), ()

    @property
    def cohort(self) -> Cohort:
        return self.spec.cohort

    @property
    def start(self) -> float:
        """The time from onset at which the risk set begins. Every figure is conditional on it."""
        return self.spec.start

    @property
    def groups(self) -> Mapping[str, Any]:
        # Without `by`, any components are a stack's families.
        return self.components if self.record.by else {}

    @property
    def fits(self) -> Mapping[str, Any]:
        # Each group's own result, or under "" the only one.
        return self.groups or {"": self}

    @property
    def has_intervals(self) -> bool:
        return self.ensemble is not None

    @property
    def runs(self) -> dict[str, Diagnostics]:
        # Every run of NUTS behind the result, by the name of its model.
        records = [each.record for each in (*self.components.values(), self)]
        return {
            str(r.name): r.bayesian.diagnostics
            for r in records
            if r.bayesian and r.bayesian.diagnostics
        }

    def curves(self, newdata: Any = None) -> dict[Hashable, Curve]:
        """The curves that the other methods describe; a single one has the label None."""
        if newdata is None:
            return {None: self._population}
        return self._for_profiles(newdata, self._profile, self._averaged)

    def of_models(
        self, quantity: Callable[[Any], np.ndarray], effect: str = "", ceiling: float = np.inf
    ) -> Values:
        """Any function of the parameters, at the point estimate and at each draw."""
        with np.errstate(over="ignore"):
            point = None if self.point is None else quantity(self.point)[0]
            draws = None if self.ensemble is None else self.ensemble.gather(quantity)
        factors = dict(self.record.widening)
        return Values(point, draws, np.array(factors.get(effect, factors.get("", 1.0))), ceiling)

    @cached_property
    def _population(self) -> Curve:
        if not self.spec.has_covariates:
            return self._profile(self.spec.mean_predictors)
        return self._averaged(None)

    def _for_profiles[Found](
        self,
        newdata: Any,
        at_profile: Callable[[Predictors], Found],
        in_population: Callable[[Predictors], Found],
    ) -> dict[Hashable, Found]:
        """For each row: that person or, if it leaves covariates out, everyone given its values."""
        spec = self.spec
        if not spec.has_covariates:
            raise DataError('newdata needs a result with covariates. Fit with formula="...".')
        frame = as_profiles(newdata)
        if all(positions_of(name, list(frame)) for name in spec.columns):
            matrices = spec.predictors(frame)
            return {
                label: at_profile(at_rows(matrices, slice(row, row + 1)))
                for row, label in enumerate(frame.index)
            }
        return {
            label: in_population(
                spec.predictors(everyone_with(self.cohort, spec.columns, frame.loc[[label]]))
            )
            for label in frame.index
        }

    def _profile(self, predictors: Predictors) -> Curve:
        def lifetime(model: SurvivalModel) -> Lifetime:
            return for_profile(model, self.spec, predictors)

        point = None if self.point is None else lifetime(self.point)
        draws = None if self.ensemble is None else self.ensemble.map(lifetime)
        return Curve(point, draws, self._widening(of_effects=True), self.start)

    def _averaged(self, assigned: Predictors | None) -> Curve:
        population, draws = Population.of(self.spec, assigned), self.ensemble
        if draws is not None and self.record.noise_corrected:
            population = population.without_noise(draws)
        rng = np.random.default_rng(self.record.random_seed)
        return Curve(
            None if self.point is None else population.lifetime(self.point, None),
            None
            if draws is None
            else draws.thinned(POPULATION_DRAWS).map(lambda m: population.lifetime(m, rng)),
            self._widening(of_effects=assigned is not None),
            self.start,
        )

    def _widening(self, *, of_effects: bool) -> float:
        factors = [max(each) for kind, each in self.record.widening if of_effects or not kind]
        return max(factors, default=1.0)


def _refuse_change(self: Estimate, name: str, value: Any = None) -> NoReturn:
    raise FrozenInstanceError("A result cannot be changed.")


# A frozen dataclass would let its subclasses gain attributes.
Estimate.__setattr__ = Estimate.__delattr__ = _refuse_change  # type: ignore[method-assign, assignment]
