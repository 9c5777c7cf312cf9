"""A cohort in the form that the likelihood reads."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from bayesresid.cohort import Cohort, Design
from bayesresid.families.lifetime import DENSITY, RESIDUAL, SURVIVAL
from bayesresid.numerics.arrays import Array, log

#: A fourth term, made of the others: the survival of a prevalent case's whole lifetime.
BIASED = 3


@dataclass(frozen=True)
class Rows:
    """Each row contributes (term(time) − term(upper)) / (1 − cutoff_term(cutoff)).

    That is divided by the mean where `per_mean`, and by the time where `per_time`. Rows lie
    along the last axis. A field is None when no row needs it, which keeps it out of the graph.
    """

    term: Array
    log_time: Array
    per_mean: Array
    weight: Array = None
    per_time: Array = None
    log_upper: Array = None
    cutoff_term: Array = None
    log_cutoff: Array = None
    #: Set only for a model with cure: whether the row may be cured.
    censored: Array = None
    predictors: Array = None
    cure_predictors: Array = None
    has_biased: bool = False

    @classmethod
    def of(cls, cohort: Cohort, predictors: Array = None, cure_predictors: Array = None) -> Self:
        """The likelihood of each design, as tabulated in docs/methods.md."""
        exact, incident = cohort.lower == cohort.upper, cohort.design == Design.INCIDENT
        biased = cohort.design == Design.LENGTH_BIASED
        known_onset = biased & ~np.isnan(cohort.time_before)
        whole_length, before = biased & ~known_onset, cohort.entry_time

        term = np.where(biased | incident, DENSITY, SURVIVAL) + ~exact
        term[whole_length & cohort.event & ~exact] = BIASED
        per_time = exact & (known_onset | incident)
        bounded, truncated = ~exact & (cohort.upper < np.inf), cohort.truncation < np.inf
        rows = cls(
            term=term,
            log_time=log(before + cohort.lower),
            per_mean=(~incident & (term < RESIDUAL)).astype(float),
            weight=np.array(cohort.weight, dtype=float),
            per_time=per_time if per_time.any() else None,
            log_upper=log(np.where(bounded, before + cohort.upper, np.inf))
            if bounded.any()
            else None,
            censored=None if cure_predictors is None else ~cohort.event,
            predictors=predictors,
            cure_predictors=cure_predictors,
            has_biased=bool(np.any((term == BIASED) | (whole_length & truncated))),
        )
        if not truncated.any():
            return rows
        cutoff_term = np.select([incident, whole_length], [SURVIVAL, BIASED], RESIDUAL)
        return replace(rows, cutoff_term=cutoff_term, log_cutoff=log(cohort.truncation))

    @property
    def arrays(self) -> dict[str, Array]:
        named = {field.name: getattr(self, field.name) for field in fields(self)[:-1]}
        return {name: array for name, array in named.items() if array is not None}

    def __len__(self) -> int:
        return len(self.term)

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{name: each[..., index] for name, each in self.arrays.items()})

    def weighted(self, weight: np.ndarray) -> Self:
        return replace(self, weight=weight)

    def stretched(self, log_factor: np.ndarray) -> Self:
        """The rows with all their times multiplied."""
        times = {name: each for name, each in self.arrays.items() if name.startswith("log_")}
        return replace(self, **{name: each + log_factor for name, each in times.items()})
