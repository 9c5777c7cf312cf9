"""One result for each group of a cohort, behind the methods of a single one."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.cohort import Cohort
from bayesresid.cohort.labels import several
from bayesresid.errors import DataError, error_prefix
from bayesresid.inference.nuts import Diagnostics
from bayesresid.observation.effects import Regression
from bayesresid.observation.spec import ModelSpec, require_cohort
from bayesresid.results.causes.fitting import with_causes
from bayesresid.results.curves import Curve, Quantity
from bayesresid.results.display import Section, group_name
from bayesresid.results.joined_draws import join_draws
from bayesresid.results.membership import group_label, members, weight_factors
from bayesresid.results.record import Note, Record
from bayesresid.results.result import Result
from bayesresid.seeds import resolve_seed

type By = str | Sequence[str] | None


class GroupedResult(Result):
    """Each group fitted on its own. Tables gain a `group` column, and `components` has the fits.

    It has the methods of the groups' own results, and refuses those that their estimator lacks.
    With several columns, a group is named by its values, as in "f, 1".
    """

    kind = "groups"

    def curves(self, newdata: Any = None) -> dict[Hashable, Curve]:
        return {
            group if label is None else (group, label): curve
            for group, result in self.components.items()
            for label, curve in result.curves(newdata).items()
        }

    def random_effects(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        return self._tables("random_effects", ci_prob=ci_prob)

    def cure_probabilities(self) -> pd.Series:
        in_groups = self.joined(lambda each: each.cure_probabilities())
        return in_groups.set_axis(np.concatenate(list(self._rows.values()))).sort_index()

    def weights(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The weights of each group's stack or mixture."""
        return self._tables("weights", ci_prob=ci_prob)

    @property
    def weights_in_words(self) -> str:
        """For each group, how far the data moved its stack's weights from their prior."""
        sentences = self._each("weights_in_words").items()
        return " ".join(f"In {self._named(group)}: {sentence}" for group, sentence in sentences)

    def parameters(self) -> pd.DataFrame:
        """The parameters of each group's maximum-likelihood fit."""
        return self._tables("parameters")

    def check(self) -> pd.DataFrame:
        """Each group's checks."""
        return self._tables("check")

    def diagnostics(self) -> pd.DataFrame:
        """How each group's runs of NUTS went."""
        return self._tables("diagnostics")

    def loo(self) -> dict[str, Any]:
        """Each group's `ELPDData`. `compare` scores the groups together, beside a pooled fit."""
        return self._called("loo")

    @property
    def log_likelihood(self) -> float:
        """The sum over the groups, with a survey's weights as they are in the whole cohort."""
        return self._total("log_likelihood")

    @property
    def gap(self) -> float:
        """The NPMLE's bound on what that sum could gain."""
        return self._total("gap")

    @property
    def idata(self) -> xr.DataTree:
        """The groups' draws for ArviZ, along a dimension `group`."""
        return self._draws(self._each("idata"))

    def compute_log_likelihood(self) -> xr.DataTree:
        """`idata` with the log-likelihood of each row under its own group's fit."""
        return self._draws(self._called("compute_log_likelihood"))

    def curve_idata(self, times: Any = None, *, newdata: Any = None) -> xr.DataTree:
        """The groups' curves with their chains, along a dimension `group`."""
        at = self.time_grid()[1:] if times is None else times
        return self._draws(self._called("curve_idata", at, newdata=newdata))

    def sample_posterior_predictive(self, *, random_seed: Any = None) -> xr.DataTree:
        """`idata` with each row drawn again from its own group's fit."""
        methods = self._each("sample_posterior_predictive")
        seed = self.record.random_seed if random_seed is None else resolve_seed(random_seed)
        seeds = _seeds(seed, len(methods))
        drawn = {g: methods[g](random_seed=own) for g, own in zip(methods, seeds, strict=True)}
        return self._draws(drawn)

    @property
    def model(self) -> NoReturn:
        """There is no one PyMC model: each group's is in `components`."""
        self._require("model")
        first = next(iter(self.components))
        raise DataError(f"Each group has its own model, such as .components[{first!r}].model.")

    def of_models(self, quantity: Any, effect: str = "", ceiling: float = np.inf) -> NoReturn:
        raise DataError("Each group has its own parameters. Take its result from .components.")

    def joined(self, table_of: Callable[[Any], Any]) -> Any:
        """The groups' tables one under another, with `group` as the first level of the index."""
        return _joined({group: table_of(each) for group, each in self.components.items()})

    @property
    def runs(self) -> dict[str, Diagnostics]:
        return {
            f"{group}: {name}": run
            for group, each in self.components.items()
            for name, run in each.runs.items()
        }

    @property
    def has_intervals(self) -> bool:
        return self._first.has_intervals

    @property
    def failed_checks(self) -> list[str]:
        return [
            f"In {self._named(group)}: {text}"
            for group, each in self.components.items()
            for text in each.failed_checks
        ]

    @property
    def _notes(self) -> list[Note]:
        return [
            replace(note, text=f"{self._named(group)}: {note.text}")
            for group, each in self.components.items()
            for note in each._notes
        ]

    @property
    def _first(self) -> Result:
        return next(iter(self.components.values()))

    @property
    def _summaries(self) -> dict[str, Quantity]:
        return self._first._summaries

    def _ratios(self, kind: str, ci_prob: float, lacking: str) -> pd.DataFrame:
        return self.joined(lambda each: each._ratios(kind, ci_prob, lacking))

    def _details(self) -> list[Section]:
        return [("Groups", group_sizes(self))]

    def _named(self, group: str) -> str:
        return group_name(group, self.record.by)

    def _labels(self, newdata: Any) -> list[str]:
        return ["group"] if newdata is None else ["group", "profile"]

    def _curve_of(self, profile: Any) -> Curve:
        """A group's name, its values, or a dict of those values and of any covariates."""
        by, rest = self.record.by, {}
        if isinstance(profile, Mapping) and profile.keys() >= set(by):
            rest = {name: value for name, value in profile.items() if name not in by}
            profile = tuple(profile[name] for name in by)
        name = group_label(profile if isinstance(profile, tuple) else (profile,))
        if name not in self.components:
            raise DataError(
                f"There is no group {profile!r}. The groups are: {'; '.join(self.components)}."
            )
        return next(iter(self.components[name].curves(rest or None).values()))

    @cached_property
    def _rows(self) -> dict[str, np.ndarray]:
        return members(self.cohort, self.record.by)

    def _require(self, name: str) -> None:
        if not hasattr(type(self._first), name):
            raise DataError(f"{self._first.method} has no {name}.")

    def _each(self, name: str) -> dict[str, Any]:
        self._require(name)
        return {group: getattr(each, name) for group, each in self.components.items()}

    def _called(self, name: str, *arguments: Any, **options: Any) -> dict[str, Any]:
        return {group: method(*arguments, **options) for group, method in self._each(name).items()}

    def _tables(self, name: str, **options: Any) -> pd.DataFrame:
        return _joined(self._called(name, **options))

    def _draws(self, trees: dict[str, xr.DataTree]) -> xr.DataTree:
        return join_draws(trees, self.cohort, self._rows)

    def _total(self, name: str) -> float:
        factors = weight_factors(self.cohort, self._rows.values())
        return float(factors @ list(self._each(name).values()))


def group_sizes(result: Result) -> pd.DataFrame:
    sizes = {group: (x.cohort.size, x.cohort.n_events) for group, x in result.groups.items()}
    table = pd.DataFrame(sizes, ["people", "events"]).T.astype(int).rename_axis("group")
    return table if result.cohort.any("followed") else table[["people"]]


def _joined(tables: dict[str, Any]) -> Any:
    return type(next(iter(tables.values())))(pd.concat(tables, names=["group"]))


def fit_groups[Fit: Result](
    cohort: Cohort,
    by: By,
    seed: int,
    specify: Callable[[Cohort], ModelSpec],
    fit_one: Callable[[ModelSpec, int], Fit],
) -> Fit | GroupedResult:
    """Call `fit_one(spec, seed)` on the whole cohort, or for each group of the columns `by`."""

    def fit(spec: ModelSpec, seed: int) -> Fit:
        return with_causes(fit_one(spec, seed))

    if by is None:
        return fit(specify(cohort), seed)
    columns = tuple(dict.fromkeys(several(by)))
    groups, named = members(require_cohort(cohort), columns), " and ".join(map(repr, columns))

    def in_group[Found](group: str, work: Callable[..., Found], *arguments: Any) -> Found:
        with error_prefix(f"In the group {group!r} of {named}"):
            return work(*arguments)

    for group, rows in groups.items():
        if not cohort.event[rows].any():
            raise DataError(f"The group {group!r} of {named} has no events. Merge it with another.")
    specs = {group: in_group(group, specify, cohort.take(rows)) for group, rows in groups.items()}
    _require_shared_references(specs)
    # Curves can be compared only from a time at which every group has somebody at risk.
    start = max(each.start for each in specs.values())
    seeds = _seeds(seed, len(groups))
    results = {
        group: in_group(group, fit, replace(spec, start=start), own_seed)
        for (group, spec), own_seed in zip(specs.items(), seeds, strict=True)
    }
    first = next(iter(results.values()))
    return GroupedResult(
        spec=replace(first.spec, cohort=cohort),
        method=f"{first.method}, by {' and '.join(columns)}",
        record=Record(random_seed=seed, by=columns),
        components=results,
    )


def _seeds(seed: int, count: int) -> list[int]:
    return np.random.default_rng(seed).integers(2**62, size=count).tolist()


def _require_shared_references(specs: Mapping[str, ModelSpec]) -> None:
    """Effects of one name must mean the same in every group."""
    seen: dict[str, tuple[str, str]] = {}
    for group, spec in specs.items():
        fitted = [each.predictors for each in spec.effects if isinstance(each, Regression)]
        for factor, level in (item for each in fitted if each for item in each.references.items()):
            other, reference = seen.setdefault(factor, (group, level))
            if level != reference:
                raise DataError(
                    f"The reference level of {factor!r} would be {reference!r} in the group "
                    f"{other!r} and {level!r} in {group!r}. Choose a "
                    f"level that every group has: C({factor}, ref=...)."
                )
