"""The maximum of a model's likelihood, under any weights of the rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesresid.errors import DataError
from bayesresid.families import Family, resolve_families
from bayesresid.inference.approximation import find_mode
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.choice import Families, model_of
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode
from bayesresid.inference.prior import Prior
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.record import Note

#: The likelihood never reads the prior, which only says where a search starts.
_UNUSED_PRIOR = Prior()
#: With fewer rows than this, or than the second with covariates, compressing saves no time.
_COMPRESS_FROM = (400, 5000)
#: The kernels interpolate in longer runs of factors, and those errors would add up in a total.
_EXACT_RUN = 900
#: Above this many factors, the total comes from a fine compression.
_MOST_FACTORS, _FINE = 50_000, 5


@dataclass(frozen=True)
class Likelihood:
    """The rows that have weight in a cohort, a resample or a fold. All models share them."""

    data: Compressor
    log_constant: float

    @classmethod
    def of(cls, rows: Rows, weight: np.ndarray) -> Self:
        kept = rows.weighted(weight)[weight > 0]
        worthwhile = (
            len(kept) >= _COMPRESS_FROM[bool(kept.covariates)] or kept.seen.setting.onset_rate
        )
        return cls(Compressor(kept.factors, bool(worthwhile)), kept.weight @ kept.log_constant)

    def maximise(self, model: CohortModel, *starts: np.ndarray) -> Mode:
        """The best of the maxima that these starts lead to, by default the model's own."""
        # A family's parameters are reported, so they need more digits than the likelihood does.
        tolerance = 1e-10 if model.lifetime_prior.identified else 1e-7
        options: Any = {"prior_power": 0.0, "level": 2, "starts": starts, "tolerance": tolerance}
        return find_mode(model, self.data, **options)[1]

    def total(self, model: SurvivalModel) -> float:
        """The log-likelihood of the rows themselves."""
        factors = self.data.distinct
        if len(factors) > _MOST_FACTORS and not factors.covariates:
            factors = self.data.reference(_FINE, (), model)
        runs = (factors[start : start + _EXACT_RUN] for start in range(0, len(factors), _EXACT_RUN))
        return float(
            self.log_constant + sum(model.log_chances(run)[0] @ run.weight for run in runs)
        )


def with_drawn_growth(rows: Rows, rng: np.random.Generator) -> Rows:
    """Each resample draws its own growth, where that was given as an interval."""
    rate = rows.seen.setting.onset_rate
    return rows.within(onset_rate=rate.moved(rng.normal())) if rate and rate.growth_sd else rows


def with_growth(models: SurvivalModel, rows: Rows, deviates: ArrayLike = 0.0) -> SurvivalModel:
    """Keep the growth under which each was fitted, if it is uncertain. The incidence needs it."""
    if not ((rate := rows.seen.setting.onset_rate) and rate.growth_sd):
        return models
    growth = rate.growth + rate.growth_sd * np.reshape(deviates, (-1, 1, 1))
    return SurvivalModel(models.lifetime, {**models.effects, "growth": growth})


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


def likelihood_model(families: Families, spec: ModelSpec) -> CohortModel:
    return model_of(families, spec, _UNUSED_PRIOR)


def at_bound(model: CohortModel, point: np.ndarray) -> np.ndarray:
    """The free coordinates that the search has pushed as far as it may."""
    return model.free & ((point <= model.box[1]) | (point >= model.box[2]))


def search_notes(name: str, model: CohortModel, mode: Mode) -> list[Note]:
    if not mode.converged:
        return [Note(f"the search for the maximum of {name} did not converge.", warning=True)]
    limited = (
        f"the likelihood of {name} still rises at the limit set for a parameter, so the estimate "
        "lies on that limit. The Bayesian fit needs no such limit."
    )
    return [Note(limited, warning=True)] if at_bound(model, mode.point).any() else []
