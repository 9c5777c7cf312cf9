"""A cohort in the form that the likelihood reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.observation.factors import Factors, Setting, log_constants


@dataclass(frozen=True)
class Rows:
    """Each row's likelihood is the chance of what was `seen`, over that of being `sampled`."""

    seen: Factors
    sampled: Factors
    #: The part of each row's log-likelihood that no parameter changes.
    log_constant: np.ndarray

    @classmethod
    def of(
        cls, cohort: Cohort, covariates: Mapping[str, np.ndarray] | None = None, cure: bool = False
    ) -> Self:
        """The likelihood of each scheme, as tabulated in docs/methods.md."""
        setting = Setting(cohort.onset_rate, cure, cohort.window, 2 * cohort.scale)
        entry, given_entry = cohort.entry_time, cohort.trait("given_entry")
        width = cohort.before_width * cohort.trait("uses_onset")
        constant, middle = np.zeros((2, len(cohort)))
        if cohort.onset_rate is not None:
            dated = cohort.trait("uses_onset") & ~given_entry
            rate, changes = cohort.onset_rate.over_units(entry[dated], width[dated])
            middle[dated] = entry[dated] * changes
            constant[dated] = np.log(np.maximum(rate, 1e-300))
        upper = np.minimum(cohort.upper, cohort.truncation)
        followed_to = ~cohort.event & ~cohort.cut_off
        law = np.where(followed_to, cohort.trait("censored_law"), cohort.trait("law"))
        shared: Any = {"covariates": covariates or {}, "setting": setting}
        ends = entry + cohort.lower, entry + upper
        seen = Factors(law, *ends, width, middle, cohort.weight, **shared)
        alive_at = entry * given_entry
        sampled = Factors(
            cohort.trait("normaliser"),
            alive_at + cohort.start,
            alive_at + cohort.truncation,
            width * given_entry,
            0 * middle,
            -cohort.weight,
            **shared,
        )
        return cls(seen, sampled, constant + log_constants(seen))

    @property
    def weight(self) -> np.ndarray:
        return self.seen.weight

    @property
    def covariates(self) -> Mapping[str, np.ndarray]:
        return self.seen.covariates

    @cached_property
    def normalisers(self) -> Factors:
        """`sampled`, or where it is the same for every row, one factor for them all."""
        if not (len(self) and self.sampled.all_alike):
            return self.sampled
        return replace(self.sampled[:1], weight=self.sampled.weight.sum(keepdims=True))

    @cached_property
    def factors(self) -> Factors:
        """Those of the whole likelihood."""
        return self.seen + self.normalisers

    def __len__(self) -> int:
        return len(self.seen)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.seen[index], self.sampled[index], self.log_constant[index])

    def weighted(self, weight: np.ndarray) -> Self:
        seen, sampled = replace(self.seen, weight=weight), replace(self.sampled, weight=-weight)
        return replace(self, seen=seen, sampled=sampled)

    def within(self, **setting: Any) -> Self:
        return replace(
            self, seen=self.seen.within(**setting), sampled=self.sampled.within(**setting)
        )
