"""Fit the cause given the lifetime, with a draw for each draw of the time to any exit."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from scipy.linalg import sqrtm
from threadpoolctl import threadpool_limits

from bayesresid.families import Lifetime, Mixture
from bayesresid.families.steps import Steps
from bayesresid.inference.variational import Quadratic, approximate
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.survey import SurveyDesign, total_covariance
from bayesresid.results.blend import susceptible
from bayesresid.results.causes.bins import Bins
from bayesresid.results.causes.exits import Exits, fisher
from bayesresid.results.causes.logits import Logits
from bayesresid.results.causes.shares import typical_model
from bayesresid.results.estimate import Estimate
from bayesresid.results.population import Population, at_mean_covariates

#: Rows that find the posterior roughly, and rows that tell how it moves with the lifetime.
_PILOT, _FOR_SHIFTS = 2000, 64
_ALL = slice(None)


def with_causes[Fit: Estimate](result: Fit) -> Fit:
    """The result with the table "causes", if its cohort has several and its curve is smooth."""
    if not result.cohort.causes or _has_steps((model := typical_model(result)).lifetime):
        return result
    with threadpool_limits(1):
        return replace(result, tables={**result.tables, "causes": _fit(result, model)})


def _has_steps(lifetime: Lifetime) -> bool:
    parts = lifetime.components if isinstance(lifetime, Mixture) else [lifetime]
    return any(isinstance(each, Steps) for each in parts)


def _fit(result: Estimate, model: SurvivalModel) -> xr.Dataset:
    spec, rng = result.spec, np.random.default_rng([result.record.random_seed, *b"causes"])
    everyone = (
        Population.of(spec).lifetime(model, None)
        if spec.has_covariates
        else at_mean_covariates(model, spec)
    )
    bins = Bins.of(susceptible(everyone), spec.start)
    logits, (exits, place) = Logits.of(bins.places, spec), Exits.of(spec, bins, model)
    pilot, few = exits.sample(_PILOT), exits.sample(_FOR_SHIFTS)
    posterior = approximate(
        *logits.priors(spec),
        partial(pilot.slopes, logits),
        None if pilot is exits else partial(exits.slopes, logits),
        lambda move: np.abs(logits.logits(move[None], few.columns, _ALL)).max(),
        rng,
    )
    variables = {
        "edge": ("bin", bins.edges),
        "basis": (("bin", "function"), logits.basis),
        "term_column": ("term", logits.column),
        "term_function": ("term", logits.function),
        "centre": ("coefficient", posterior.mean),
    }
    if result.ensemble is not None:
        noise = posterior.draw(len(result.ensemble.source), rng) - posterior.mean
        if spec.cohort.is_survey:
            noise = noise @ _for_design(result, exits, place, logits, posterior)
        shifts = result.ensemble.gather(partial(_shifts, few, logits, posterior))
        variables["draws"] = (("sample", "coefficient"), posterior.mean + noise + shifts)  # type: ignore[assignment]
    return xr.Dataset(variables)


def _shifts(
    exits: Exits, logits: Logits, posterior: Quadratic, models: SurvivalModel
) -> np.ndarray:
    """How far the coefficients move to give the same causes under each draw of the lifetime.

    A time from entry leaves the lifetime uncertain. This is one step of Fisher scoring.
    """
    centre, totals = posterior.mean[None], exits.counts.sum(1)[:, None]
    (chances,), (scores,) = logits.scores(
        centre, exits.columns, exits.weights(exits.model)[0], _ALL
    )
    precision = fisher(totals * chances, scores) + posterior.prior_precision
    (shares,), gradients = logits.shares(centre, exits.columns), []
    for block in blocks_of(len(models), len(exits) * shares.shape[-1]):
        own = np.einsum("drb,rcb->drc", exits.weights(models[block]), shares)
        gradients.append(np.tensordot(totals * (chances - own), scores))
    return np.linalg.solve(precision, np.vstack(gradients).T).T


def _for_design(
    result: Estimate, exits: Exits, place: np.ndarray, logits: Logits, posterior: Quadratic
) -> np.ndarray:
    """The matrix that gives centred draws a survey's sandwich covariance."""
    cohort = result.cohort
    runs = exits.scores(logits, lambda _: posterior.mean[None])
    scores = np.concatenate([scores[0] for *_, scores in runs])
    variance = total_covariance((scores[place, cohort.cause] * (place >= 0)[:, None]).T, cohort)
    if not result.record.widening:  # a frequentist result widens its own intervals
        variance *= SurveyDesign.of(cohort).widening(np.zeros((0, 0)))[0] ** 2
    prior = posterior.prior_precision
    root = np.linalg.cholesky(posterior.information + prior)
    whitened = np.linalg.solve(root, np.linalg.solve(root, variance + prior).T)
    return root @ sqrtm(whitened).real @ np.linalg.inv(root)
