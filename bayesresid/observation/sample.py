"""A cohort together with the covariates that a model gives it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesresid.cohort import Cohort, Design, Predictors
from bayesresid.errors import DataError
from bayesresid.observation.rows import Rows


@dataclass(frozen=True)
class Scaled:
    """A formula's columns, centred and scaled so that any unit samples alike."""

    predictors: Predictors
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, formula: str, cohort: Cohort) -> Self:
        predictors = Predictors.from_formula(formula, cohort.covariates)
        matrix = predictors.matrix(cohort.covariates)
        centre = np.average(matrix, axis=0, weights=cohort.weight)
        scale = np.sqrt(np.average((matrix - centre) ** 2, axis=0, weights=cohort.weight))
        # An indicator keeps its step of 1, or a rare level would have next to no prior.
        indicator = ((matrix == 0) | (matrix == 1)).all(0)
        return cls(predictors, centre, np.where(indicator, 1.0, scale))

    @property
    def names(self) -> list[str]:
        return list(self.predictors.names)

    def __call__(self, frame: Any) -> np.ndarray:
        """The scaled matrix, with the axes (column, row)."""
        return np.ascontiguousarray(((self.predictors.matrix(frame) - self.centre) / self.scale).T)


@dataclass(frozen=True)
class Sample:
    """What an estimator is asked to fit: the cohort, what stretches time, and what cures."""

    cohort: Cohort
    stretch: Scaled | None = None
    has_cure: bool = False
    cure: Scaled | None = None

    @classmethod
    def of(cls, cohort: Cohort, formula: str | None = None, cure: bool | str = False) -> Self:
        if not isinstance(cohort, Cohort):
            raise DataError(
                f"Expected a Cohort, not a {type(cohort).__name__}. Make one with "
                "read_cohort(table, time=..., event=...) or Cohort(time, event)."
            )
        if cure:
            _check_cure(cohort)
        return cls(
            cohort,
            None if formula is None else Scaled.of(formula, cohort),
            bool(cure),
            Scaled.of(cure, cohort) if isinstance(cure, str) else None,
        )

    @property
    def has_covariates(self) -> bool:
        return self.stretch is not None or self.cure is not None

    @property
    def cure_at_onset(self) -> bool:
        """Whether the cured share is that of new cases; otherwise it is among the prevalent."""
        return self.has_cure and self.cohort.design[0] == Design.INCIDENT

    def predictors(self, frame: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The matrices for time and for cure; the second starts with its intercept."""
        for_time = None if self.stretch is None else self.stretch(frame)
        if not self.has_cure:
            return for_time, None
        intercept = np.ones((1, len(frame)))
        return for_time, intercept if self.cure is None else np.r_[intercept, self.cure(frame)]

    @cached_property
    def rows(self) -> Rows:
        if self.stretch is None and not self.has_cure:
            return Rows.of(self.cohort)
        return Rows.of(self.cohort, *self.predictors(self.cohort.covariates))

    def to_json(self) -> str:
        """All but the cohort."""
        saved: dict[str, Any] = {"has_cure": self.has_cure}
        for name, scaled in (("stretch", self.stretch), ("cure", self.cure)):
            if scaled is not None:
                saved[name] = [scaled.predictors.to_json(), list(scaled.centre), list(scaled.scale)]
        return json.dumps(saved)

    @classmethod
    def from_json(cls, text: str, cohort: Cohort) -> Self:
        saved = json.loads(text)
        for name in {"stretch", "cure"} & saved.keys():
            predictors, centre, scale = saved[name]
            saved[name] = Scaled(
                Predictors.from_json(predictors), np.array(centre), np.array(scale)
            )
        return cls(cohort, **saved)


def _check_cure(cohort: Cohort) -> None:
    designs = set(np.unique(cohort.design))
    if not (designs == {Design.INCIDENT} or designs == {Design.FORWARD}):
        raise DataError(
            "A cure model needs every row to be incident, or every row to be forward. In backward "
            "and length-biased designs the cured would have infinite weight, and the cured share "
            "at onset differs from that among the prevalent, so designs cannot be mixed."
        )
    if np.isfinite(cohort.truncation).any():
        raise DataError("Truncation removes the cured from the data. Use censor_at with cure.")
    if cohort.event.all():
        raise DataError("Everybody had the event, so nobody can be cured. Leave out cure.")
