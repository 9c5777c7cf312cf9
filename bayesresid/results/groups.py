"""One result for each group of a cohort, behind the methods of a single one."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.observation.sample import Sample
from bayesresid.results.curves import Curve, Quantity
from bayesresid.results.display import Section
from bayesresid.results.result import Result

MAX_GROUPS = 100


class GroupedResult(Result):
    """Each group fitted on its own. Tables gain a `group` column, and `components` has the fits.

    `weights()` and `check()` join the groups' tables, and `loo()` gives a dict by group.
    """

    kind = "groups"

    def curves(self, newdata: Any = None) -> dict[Hashable, Curve]:
        return {
            group if label is None else (group, label): curve
            for group, result in self.components.items()
            for label, curve in result.curves(newdata).items()
        }

    def time_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        return self._each("time_ratios", ci_prob=ci_prob)

    def cure_odds_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        return self._each("cure_odds_ratios", ci_prob=ci_prob)

    def cure_probabilities(self) -> pd.Series:
        in_groups, groups = self._each("cure_probabilities"), _members(self.cohort, self.info["by"])
        return in_groups.set_axis(np.concatenate(list(groups.values()))).sort_index()

    def weights(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        return self._each("weights", ci_prob=ci_prob)

    def check(self) -> pd.DataFrame:
        return self._each("check")

    def loo(self) -> dict[str, Any]:
        return {group: result.loo() for group, result in self.components.items()}

    def joined(self, table_of: Callable[[Any], Any]) -> Any:
        """The groups' tables one under another, with `group` as the first level of the index."""
        tables = {group: table_of(each) for group, each in self.components.items()}
        return type(next(iter(tables.values())))(pd.concat(tables, names=["group"]))

    @property
    def has_intervals(self) -> bool:
        return self._first.has_intervals

    @property
    def notes(self) -> list[Any]:
        return [
            f"{group}: {note}" for group, each in self.components.items() for note in each.notes
        ]

    @property
    def _first(self) -> Result:
        return next(iter(self.components.values()))

    @property
    def _summaries(self) -> dict[str, Quantity]:
        return self._first._summaries

    def _details(self) -> list[Section]:
        sizes = {
            group: (each.cohort.size, each.cohort.n_events)
            for group, each in self.components.items()
        }
        return [("Groups", pd.DataFrame(sizes, ["people", "events"]).T.astype(int))]

    def _labels(self, newdata: Any) -> list[str]:
        return ["group"] if newdata is None else ["group", "profile"]

    def _curve_of(self, profile: Any) -> Curve:
        if _name(profile) not in self.components:
            raise DataError(
                f"There is no group {profile!r}. The groups are: {', '.join(self.components)}."
            )
        return self.components[_name(profile)].curves()[None]

    def _each(self, method: str, **options: Any) -> Any:
        if not hasattr(self._first, method):
            raise DataError(f"{self._first.method} has no {method}().")
        return self.joined(lambda each: getattr(each, method)(**options))


def fit_groups(
    cohort: Cohort, by: str, seed: int, fit_one: Callable[[Cohort, int], Result]
) -> GroupedResult:
    """Call `fit_one(group, seed)` for each value of the column `by`."""
    groups, results = _members(Sample.of(cohort).cohort, by), {}
    for group, rows in groups.items():
        if not cohort.event[rows].any():
            raise DataError(f"The group {group!r} of {by!r} has no events. Merge it with another.")
    seeds = np.random.default_rng(seed).integers(2**62, size=len(groups))
    for (group, rows), own_seed in zip(groups.items(), seeds, strict=True):
        try:
            results[group] = fit_one(cohort.take(rows), int(own_seed))
        except DataError as error:
            raise DataError(f"In the group {group!r} of {by!r}: {error}") from None
    first = next(iter(results.values()))
    return GroupedResult(
        sample=Sample(cohort, first.sample.stretch, first.sample.has_cure, first.sample.cure),
        method=f"{first.method}, by {by}",
        info={"by": by, "random_seed": seed},
        components=results,
    )


def _members(cohort: Cohort, by: str) -> dict[str, np.ndarray]:
    if by not in list(cohort.covariates):
        valid = ", ".join(map(str, cohort.covariates)) or "none"
        raise DataError(f"There is no covariate {by!r} to group by. The covariates are: {valid}.")
    codes, values = pd.factorize(cohort.covariates[by], sort=True)
    if missing := int((codes < 0).sum()):
        raise DataError(
            f"The column {by!r} is missing in {missing} rows. Fill them in, or read the data "
            f"with covariates=[{by!r}] and drop_missing=True."
        )
    if len(values) > MAX_GROUPS:
        raise DataError(
            f"The column {by!r} has {len(values)} values, and the limit is {MAX_GROUPS} groups. "
            "Use it in a formula."
        )
    return {_name(value): np.flatnonzero(codes == k) for k, value in enumerate(values)}


def _name(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
