"""Fit one model by NUTS: a family of a stack, or a mixture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesresid.estimators.tables import (
    by_chain,
    loo_table,
    parameters,
    remaining_problems,
    summaries,
)
from bayesresid.families import Mixture
from bayesresid.inference.compress import Compressor
from bayesresid.inference.loo import Loo, Units, leave_one_out
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.nuts import Diagnostics, Sampling
from bayesresid.inference.overfit import bias_shift, is_biased
from bayesresid.inference.posterior import Posterior, sample_posterior
from bayesresid.inference.prior import Prior
from bayesresid.inference.stacking import GRACE
from bayesresid.inference.survey import adjust_for_design
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.record import BayesianRecord, Record


@dataclass(frozen=True)
class Sampler:
    """What the models of one fit share. Without `units`, the rows are ignored: the prior alone."""

    spec: ModelSpec
    prior: Prior
    options: Sampling
    seed: int
    data: Compressor
    units: Units | None

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        models: list[CohortModel],
        prior: Prior,
        options: Sampling,
        seed: int,
        prior_only: bool = False,
    ) -> Self:
        if prior_only:
            nothing = Compressor(spec.rows[:1].weighted(np.zeros(1)).factors, enabled=False)
            return cls(spec, prior, options, seed, nothing, None)
        knots = tuple(sorted(knot for model in models for knot in model.lifetime_prior.knots))
        data = Compressor(spec.rows.factors, options.compress)
        return cls(spec, prior, options, seed, data, Units.of(spec.rows, spec.cohort, knots))

    def rng(self, name: str) -> np.random.Generator:
        """A stream for each name, so that a family's draws do not depend on its company."""
        return np.random.default_rng([self.seed, *name.encode()])

    def record(self, diagnostics: Diagnostics | None, **fields: Any) -> Record:
        bayesian = BayesianRecord(
            prior=self.prior,
            sampling=self.options,
            prior_only=self.units is None,
            grace=GRACE,
            diagnostics=diagnostics,
        )
        corrected = self.units is not None
        return Record(random_seed=self.seed, bayesian=bayesian, noise_corrected=corrected, **fields)

    def sample(
        self, name: str, model: CohortModel, report: Callable[[float], None]
    ) -> tuple[dict[str, Any], Loo | None]:
        """The fields of this model's result, and its leave-one-out densities at the units."""
        options, rng = self.options, self.rng(name)
        posterior = sample_posterior(model, self.data, options, rng, report)
        trace, tables, loo = posterior.trace, {}, None
        diagnostics = replace(
            trace.diagnostics,
            nodes=len(posterior.approximation.model.factors),
            compression_error=posterior.compression_error,
        )
        if self.units is not None:
            loo = leave_one_out(posterior, self.units, options, rng)
            tables["loo"] = loo_table(loo, self.units)
            diagnostics = replace(
                diagnostics, max_pareto_k=float(loo.pareto_k.max()), refits=loo.refits
            )
        draws, log_prior = self._reported(posterior)
        variables, coords = parameters(draws.lifetime)
        shared, shared_coords = summaries(draws, self.spec)
        tables |= {
            "posterior": by_chain(variables | shared, options, **coords, **shared_coords),
            "sample_stats": by_chain(trace.statistics, options),
            "log_prior": by_chain({"prior": log_prior}, options),
        }
        notes = remaining_problems(name, diagnostics, options, loo)
        record = self.record(diagnostics, name=name, notes=notes)
        return {
            "spec": self.spec,
            "ensemble": Ensemble.of(draws),
            "tables": tables,
            "record": record,
        }, loo

    def _reported(self, posterior: Posterior) -> tuple[SurvivalModel, np.ndarray]:
        """The draws and their log prior, adjusted for bias, a survey's design and growth."""
        model, points = posterior.approximation.model, posterior.trace.points
        cohort, growth = self.spec.cohort, {}
        # A mixture's components trade places, so its draws have no centre to shift.
        is_mixture = isinstance(posterior.draws.lifetime, Mixture)
        if self.units is not None and is_biased(self.spec) and not is_mixture:
            points = points + bias_shift(model, self.spec, points)
        if self.units is not None and cohort.is_survey:
            points = adjust_for_design(model, self.spec, points)
        if self.units is not None and (rate := cohort.onset_rate) and rate.growth_sd:
            deviates = self.rng("growth").standard_normal(len(points))
            points = points + posterior.growth_shift(deviates)
            growth = {"growth": rate.growth + rate.growth_sd * deviates[:, None, None]}
        unmoved = points is posterior.trace.points
        draws = posterior.draws if unmoved else model.at(points)
        reported = SurvivalModel(draws.lifetime.relabelled(), {**draws.effects, **growth})
        log_prior = posterior.log_prior if unmoved else model.log_prior(points)
        return reported, log_prior - model.log_latent(points)
