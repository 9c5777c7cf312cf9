"""Fit one model by NUTS: a family of a stack, or a mixture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesresid.estimators.bayesian import by_chain, loo_table, settings, unmended
from bayesresid.families import Flexible, Lifetime, Mixture
from bayesresid.families.builtin import BuiltIn
from bayesresid.inference.compress import Compressor
from bayesresid.inference.compress_covariates import compressor_of
from bayesresid.inference.loo import Loo, Units, leave_one_out
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.space import Space
from bayesresid.inference.nuts import Sampling
from bayesresid.inference.posterior import sample_posterior
from bayesresid.inference.prior import Prior
from bayesresid.inference.survey import adjust_for_design
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.population import Blend, at_mean_covariates


@dataclass(frozen=True)
class Job:
    """What the models of one fit share. Without `units`, the rows are ignored: the prior alone."""

    sample: Sample
    prior: Prior
    options: Sampling
    seed: int
    data: Compressor
    units: Units | None

    @classmethod
    def of(
        cls,
        sample: Sample,
        spaces: list[Space],
        prior: Prior,
        options: Sampling,
        seed: int,
        prior_only: bool = False,
    ) -> Self:
        if prior_only:
            return cls(
                sample,
                prior,
                options,
                seed,
                Compressor(sample.rows[:1].weighted(np.zeros(1))),
                None,
            )
        data = compressor_of(sample.rows)
        knots = tuple(sorted(knot for space in spaces for knot in space.knots))
        return cls(sample, prior, options, seed, data, Units.of(data, knots, sample.cohort.cluster))

    def rng(self, name: str) -> np.random.Generator:
        """A stream for each name, so that a family's draws do not depend on its company."""
        return np.random.default_rng([self.seed, *name.encode()])

    @property
    def info(self) -> dict[str, Any]:
        return settings(self.prior, self.options, self.seed) | {"prior_only": self.units is None}

    def run(
        self, name: str, space: Space, report: Callable[[float], None]
    ) -> tuple[dict[str, Any], Loo | None]:
        """The fields of this model's result, and its leave-one-out densities at the units."""
        sample, options, rng = self.sample, self.options, self.rng(name)
        model = CohortModel(space, self.prior, self.data.rows)
        posterior = sample_posterior(model, self.data, options, rng, report)
        trace, draws, tables, loo = posterior.trace, posterior.draws, {}, None
        diagnostics = dict(trace.diagnostics)
        if self.units is not None:
            loo = leave_one_out(posterior, self.units, options, rng)
            tables["loo"] = loo_table(loo, self.units)
            diagnostics |= {"max_pareto_k": float(loo.pareto_k.max()), "refits": loo.refits}
            if sample.cohort.cluster is not None:
                draws = model.at(adjust_for_design(model, sample, trace.points))
        draws = replace(draws, lifetime=draws.lifetime.relabelled())
        variables, coords = _parameters(draws.lifetime)
        effects, effect_coords = headline(Ensemble.of(draws), sample)
        log_prior = model.on(model.rows[:0]).density()(trace.points)[0]
        tables |= {
            "posterior": by_chain(variables | effects, options, **coords, **effect_coords),
            "sample_stats": by_chain(trace.statistics, options),
            "log_prior": by_chain({"prior": log_prior}, options),
        }
        info = {
            "name": name,
            "diagnostics": diagnostics,
            "notes": unmended(name, trace, options, loo),
        }
        fields = {
            "sample": sample,
            "ensemble": Ensemble.of(draws),
            "tables": tables,
            "info": self.info | info,
        }
        return fields, loo


def headline(
    models: Ensemble[SurvivalModel], sample: Sample
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each draw's median, mean and effects, which mean the same in every family.

    With covariates or cure, the first two are those of a susceptible case at the mean covariates.
    """
    variables: dict[str, Any] = {
        "median": models.gather(lambda model: model.lifetime.quantile(0.5)),
        "mean": models.gather(lambda model: model.lifetime.mean),
    }
    coords = {}
    if (stretch := sample.stretch) is not None:
        slopes = models.gather(lambda model: model.coefficients / stretch.scale)
        variables["log_time_ratio"], coords["covariate"] = ("covariate", slopes), stretch.names
    if sample.has_cure:
        blends: Ensemble[Blend] = models.map(lambda model: at_mean_covariates(model, sample))  # type: ignore[arg-type, return-value]
        variables["cured" if sample.cure_at_onset else "cured_among_prevalent"] = blends.gather(
            lambda each: each.cured
        )
    if (cure := sample.cure) is not None:
        slopes = models.gather(lambda model: -model.cure[..., 1:] / cure.scale)
        variables["log_cure_odds_ratio"], coords["cure_covariate"] = (
            ("cure_covariate", slopes),
            cure.names,
        )
    return variables, coords


def _parameters(lifetime: Lifetime) -> tuple[dict[str, Any], dict[str, Any]]:
    if isinstance(lifetime, Flexible):
        variables = {"knot_time": lifetime.knots, "log_hazard": lifetime.log_hazard}
        knots = np.arange(lifetime.knots.shape[-1])
        return {name: ("knot", each) for name, each in variables.items()}, {"knot": knots}
    if isinstance(lifetime, Mixture):
        names = lifetime.labels
        variables = {
            "weights": ("family", lifetime.weights),
            "prevalent_weights": ("family", lifetime.prevalent_weights),
        }
        for name, component in zip(names, lifetime.components, strict=True):
            own = {"mean": component.mean} | _parameters(component)[0]
            variables |= {f"{name}_{parameter}": values for parameter, values in own.items()}
        return variables, {"family": names}
    variables = {name: values for name, values in lifetime.parameters.items() if name != "log_mean"}
    if isinstance(lifetime, BuiltIn):
        variables |= {"scale": lifetime.scale} | (
            {"gini": lifetime.gini} if lifetime.shapes else {}
        )
    return variables, {}
