"""The maximum of a model's likelihood, under any weights of the rows."""

from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families import Family, resolve_families
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.space import FamilySpace
from bayesresid.inference.newton import Mode, maximise
from bayesresid.inference.prior import Prior
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows
from bayesresid.observation.sample import Sample

#: The likelihood never reads the prior, which only says where a search starts.
UNUSED_PRIOR = Prior()
_COMPRESS_FROM = 400
#: Stand-ins are fine enough when finer ones move the maximum by less than this in log-likelihood.
_SETTLED = 1e-5
#: The kernels interpolate in longer runs of rows, and those errors would add up in a total.
_EXACT_RUN = 1000


@dataclass(frozen=True)
class Likelihood:
    """The rows that have weight in a cohort, a resample or a fold. All models share them."""

    rows: Rows
    compressor: Compressor | None

    @classmethod
    def of(cls, rows: Rows, weight: np.ndarray) -> Self:
        kept = rows.weighted(weight)[weight > 0]
        worthwhile = len(kept) >= _COMPRESS_FROM and kept.predictors is None
        return cls(kept, Compressor(kept) if worthwhile else None)

    def maximise(self, model: CohortModel, *starts: np.ndarray) -> Mode:
        """The best of the maxima that these starts lead to, by default the model's own."""
        if self.compressor is None:
            return _best(model, self.rows, starts or model.box[:1])
        mode = _best(model, self.compressor.at_level(2), starts or model.box[:1])
        for level in count(4, 2):
            rows = self.compressor.at_level(level)
            coarse, mode = mode, _best(model, rows, [mode.point])
            move = mode.point - coarse.point
            exact = len(rows) == len(self.compressor.distinct)
            if exact or abs(move @ mode.information @ move) < 2 * _SETTLED:
                break
        return mode

    def total(self, model: SurvivalModel) -> float:
        """The log-likelihood of the rows themselves."""
        rows = self.rows if self.compressor is None else self.compressor.distinct
        runs = (rows[start : start + _EXACT_RUN] for start in range(0, len(rows), _EXACT_RUN))
        return float(sum(model.log_likelihood(run)[0] @ run.weight for run in runs))


def _best(model: CohortModel, rows: Rows, starts: Any) -> Mode:
    density, (_, low, high) = model.on(rows).density(prior_power=0.0), model.box
    # A family's parameters are reported, so they need more digits than the likelihood does.
    tolerance = 1e-10 if model.space.identified else 1e-7
    modes = [maximise(density, np.array([start, low, high]), tolerance) for start in starts]
    best = max(modes, key=lambda mode: mode.value)
    if not np.isfinite(best.value):
        raise DataError(
            "The likelihood is zero where the search starts. Look for an outlying time, such as "
            "a code of 9999 for a missing one."
        )
    return best


def converged(mode: Mode) -> np.ndarray:
    """The maximum of a resample or, if none was reached, its failure."""
    if not mode.converged:
        raise DataError("The search for the maximum did not converge.")
    return mode.point


def parametric_families(families: Any) -> list[type[Family]]:
    found = resolve_families(families)
    parametric = [each for each in found if issubclass(each, Family)]
    if len(parametric) < len(found):
        raise DataError(
            "The flexible family needs its smoothing prior, so only the Bayesian stack can fit "
            "it. Its frequentist counterpart is npmle."
        )
    return parametric


def family_model(family: type[Family], sample: Sample) -> CohortModel:
    return CohortModel(FamilySpace(family, UNUSED_PRIOR, sample.cohort), UNUSED_PRIOR, sample.rows)


def at_bound(model: CohortModel, point: np.ndarray) -> np.ndarray:
    """The free coordinates that the search has pushed as far as it may."""
    return model.free & ((point <= model.box[1]) | (point >= model.box[2]))


def search_notes(name: str, model: CohortModel, mode: Mode) -> list[str]:
    if not mode.converged:
        return [f"Warning: the search for the maximum of {name} did not converge."]
    if at_bound(model, mode.point).any():
        return [
            f"Warning: the likelihood of {name} still rises at the limit set for a parameter, so "
            "the estimate lies on that limit. The Bayesian fit needs no such limit."
        ]
    return []
