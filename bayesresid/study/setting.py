"""The tables of a spec: how cohorts are sampled, and how they are analysed."""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.schemes import FORWARD
from bayesresid.errors import DataError
from bayesresid.inference.prior import Prior
from bayesresid.study.population import CENTRE, GROUP, Population
from bayesresid.study.recruitment import Recruitment
from bayesresid.validation import check_keys

Count = Annotated[int, msgspec.Meta(ge=1)]
NOT_EMPTY = msgspec.Meta(min_length=1)


class SpecTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of a spec, in which an unknown key is an error."""


class Alternative(SpecTable, frozen=True):
    """r(t): straight lines through these points, and level before and after them."""

    times: Annotated[list[float], NOT_EMPTY]
    values: list[float]

    def __post_init__(self) -> None:
        if len(self.times) != len(self.values) or not np.all(np.diff(self.times) > 0):
            raise ValueError("An alternative needs rising times, and as many values")


class Setting(SpecTable, frozen=True):
    """How cohorts are sampled. Each setting is run on every truth."""

    n: Count
    replicates: Count
    name: str | None = None
    censoring: float = 0.0
    censoring_kind: str = "random"
    follow_up: float | None = None
    design: str = FORWARD.design
    cured: float = 0.0
    alternative: Alternative | None = None
    growth: float | None = None
    onset_counts: dict[str, list[float]] | None = None
    entry_between: tuple[float, float] | None = None
    window: float | None = None
    prevalent_share: float | None = None
    typical: bool = False
    #: The estimators that are run here, if not all.
    estimators: Annotated[list[str], NOT_EMPTY] | None = None

    @property
    def sampling(self) -> dict[str, Any]:
        """All that decides the cohorts and differs from its default, as plain data."""
        return without(msgspec.to_builtins(self), "name", "replicates", "estimators")

    @property
    def recruitment(self) -> Recruitment:
        arguments = without(self.sampling, "typical")
        if (given := self.alternative) is not None:
            arguments["alternative"] = partial(np.interp, xp=given.times, fp=given.values)
        return Recruitment(**arguments)

    @property
    def label(self) -> str:
        parts = {
            f"n = {self.n}": True,
            f"{100 * self.censoring:g}% {self.censoring_kind}": self.censoring,
            f"followed to {self.follow_up}": self.follow_up,
            self.design: self.design != FORWARD.design,
            f"{100 * self.cured:g}% cured": self.cured,
            "local alternative": self.alternative,
            "typical": self.typical,
            f"growth {self.growth}": self.growth,
            "counted onsets": self.onset_counts,
            "entry from {:g} to {:g}".format(*self.entry_between or (0, 0)): self.entry_between,
            f"window {self.window}, {self.prevalent_share} prevalent": self.window,
        }
        return self.name or ", ".join(part for part, shown in parts.items() if shown)


class Estimator(SpecTable, frozen=True):
    """A method by its command-line name, with its options."""

    method: str
    options: dict[str, Any] = {}
    replicates: Count | None = None
    ignore_length_bias: bool = False
    #: The design and the growth that the fit is told, if not the true ones.
    design: str | None = None
    growth: float | tuple[float, float] | None = None

    def on(self, population: Population) -> Self:
        """With the formula "." spelt out: all that this population's cohorts record."""
        if self.options.get("formula") != ".":
            return self
        terms = [GROUP] * bool(population.groups) + [f"`{x}`" for x in population.covariates]
        terms += [f"(1 | {CENTRE})"] * bool(population.centres)
        return msgspec.structs.replace(
            self, options=self.options | {"formula": " + ".join(terms) or None}
        )

    def read(self, cohort: Cohort, true_rate: OnsetRate | None) -> Cohort:
        """The cohort as this estimator sees it."""
        if self.ignore_length_bias:
            whole = cohort.time + np.nan_to_num(cohort.time_before)
            return Cohort(whole, cohort.event, design="incident", covariates=cohort.covariates)
        if self.design is not None:
            cohort = cohort.with_design(self.design)
        rate = true_rate if self.growth is None else OnsetRate.of(self.growth)
        return cohort.replace(onset_rate=rate) if cohort.any("takes_growth") else cohort

    def arguments(self) -> dict[str, Any]:
        if "prior" not in self.options:
            return self.options
        if not isinstance(prior := self.options["prior"], Mapping):
            raise DataError(f"prior is a table, such as {{gini = [0.2, 0.6]}}, not {prior!r}.")
        check_keys(prior, [each.name for each in fields(Prior)], "A prior")
        return self.options | {"prior": Prior(**prior)}


def without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}
