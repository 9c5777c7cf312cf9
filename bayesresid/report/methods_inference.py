"""The sentences of the methods that give the priors, and say where the intervals came from."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

from scipy.special import expit

from bayesresid.families import Flexible
from bayesresid.inference.models.choice import model_of
from bayesresid.inference.models.effect_priors import ODDS_SLOPE_SD, SHAPE_LIMIT_SD
from bayesresid.inference.models.lifetime_prior import shared_prior
from bayesresid.inference.models.smooth_hazard import TAIL_SD, OpenTailPrior
from bayesresid.inference.overfit import is_biased
from bayesresid.inference.prior import Prior
from bayesresid.report.findings import Findings
from bayesresid.report.words import family_names, listed
from bayesresid.results.display import number

_Z = NormalDist().inv_cdf(0.975)


def priors(found: Findings) -> Iterator[str]:
    fit, spec = found.first, found.result.spec
    prior, names = fit.record.bayesian.prior, family_names(fit)
    yield f"The priors, with their central 95% intervals, were {listed(_intervals(found))}."
    if spec.effect("shape"):
        yield (
            "Effects on the shape were shrunk towards none by a Cauchy prior, which gave even odds "
            "that the covariates together changed the spread of log lifetimes by less than a "
            f"factor of {prior.spread_ratio:g} per standard deviation. A normal density (SD "
            f"{SHAPE_LIMIT_SD:g}) multiplied it, to cut off its far tails."
        )
    if spec.effect("random"):
        yield f"The random intercepts' SD was half-normal, with scale {prior.centre_sd:g}."
    for kind, what in (("cure", "cure"), ("new_users", "new use")):
        if spec.effect(kind) and spec.effect(kind).names:
            yield f"Standardised log odds ratios of {what} were normal, with SD {ODDS_SLOPE_SD:g}."
    if "flexible" in names:
        is_open = isinstance(model_of(Flexible, fit.spec, prior).lifetime_prior, OpenTailPrior)
        tail = f", and time after follow-up was stretched by a log-normal factor (SD {TAIL_SD:g})"
        yield (
            "The flexible log hazard followed a Gaussian process about a linear trend in log time, "
            f"with an SD of up to {prior.roughness:g}{tail * is_open}."
        )
        if spec.cohort.any("uses_onset") or not spec.cohort.all("needs_onset_rate"):
            yield "It could vary more quickly wherever events came in a burst."
    if len(names) > 1:
        alphas = prior.concentrations(names, mixture=fit.kind == "mixture")
        concentration = ", ".join(f"{each:g}" for each in alphas)
        yield f"The weights, in the order above, had a Dirichlet({concentration}) prior."


def _intervals(found: Findings) -> Iterator[str]:
    fit, spec = found.first, found.result.spec
    prior, names = fit.record.bayesian.prior, family_names(fit)
    shared = shared_prior(prior, fit.cohort.scale, spec.start)
    yield f"log-normal for the mean lifetime ({_mean(found, prior, *shared['mean_prior'])})"
    if set(names) != {"exponential"}:
        centre, sd = shared["gini_prior"]
        gini = "{:.2g} to {:.2g}".format(*expit([centre - _Z * sd, centre + _Z * sd]))
        whose = " in the first group" * bool(found.groups and spec.start)
        yield f"logit-normal for its Gini coefficient ({gini}{whose})"
    if fit.kind == "mixture":
        yield f"log-normal for the components' means (a factor of {prior.mean_ratio:g})"
    if spec.effect("time"):
        yield (
            "log-normal for the effect on the time scale of one standard deviation of each "
            f"covariate, after decorrelating them (a factor of {prior.time_ratio:g} about 1)"
        )
    if spec.has_cure:
        yield "logit-normal for the cured share ({:g} to {:g})".format(*prior.cured)
    if spec.effect("new_users"):
        yield "logit-normal for the share of new users ({:g} to {:g})".format(*Prior().cured)


def _mean(found: Findings, prior: Prior, centre: float, sd: float) -> str:
    cohort, factor = found.result.cohort, math.exp(_Z * sd)
    ends = f"{number(math.exp(centre) / factor)} to {number(math.exp(centre) * factor)}"
    ends = f"{ends} {cohort.unit or ''}".strip()
    if prior.mean is not None:
        return ends
    typical = "total time over its events" if cohort.any("followed") else "mean recorded time"
    typical += ", added to the start of the risk set" * bool(found.result.start)
    if found.groups:
        return f"a factor of {factor:.3g} about each group's {typical}"
    return f"{ends}, centred on the cohort's {typical}"


def sampling(found: Findings) -> Iterator[str]:
    fit = found.first
    if fit.record.prior_only:
        yield "These draws are from the prior alone: the data gave only their scale."
    options, runs = fit.record.bayesian.sampling, found.by_group(lambda each: each.diagnostics())
    chains = "one chain" if options.chains == 1 else f"{options.chains} chains"
    rerun = ", with runs repeated where they diverged or mixed badly" * bool(runs["reruns"].any())
    yield (
        f"The No-U-Turn sampler gave {chains} of {options.draws:,} draws, after at least "
        f"{options.tune:,} tuning steps{rerun} (largest R-hat {runs['r_hat'].max():.3f}, "
        f"smallest effective sample size {runs['ess'].min():,.0f}, divergent transitions "
        f"{runs['divergences'].sum():.0f})."
    )
    if "compression_error" in runs and (error := runs["compression_error"].max()) > 0:
        yield (
            "The likelihood was summed by quadrature over the rows, with an error in its "
            f"logarithm of at most {max(error, 0.001):.1g} (SD over posterior draws)."
        )
    is_shifted = any(is_biased(each.spec) for each in found.result.fits.values())
    if is_shifted and fit.kind != "mixture" and not fit.record.prior_only:
        yield (
            "With few events for each covariate, the baseline's scale and shape were corrected for "
            "the first-order bias that the slopes leave under delayed entry."
        )
    if fit.cohort.is_survey:
        yield (
            "The likelihood carried any survey weights, and the posterior was rescaled to the "
            f"design-based (sandwich) covariance over {_units(fit)}."
        )
    yield (
        "Curves are posterior means and times are posterior medians, with equal-tailed, "
        f"pointwise {found.level} credible intervals."
    )


def resampling(found: Findings) -> Iterator[str]:
    fit = found.first
    widened = ", widened to Student's t for the survey's design" * bool(fit.record.widening)
    if resamples := fit.record.resamples:
        failed = sum(each.record.failed_resamples for each in found.result.fits.values())
        yield (
            f"Pointwise {found.level} intervals are percentiles of {resamples:,} bootstrap "
            f"resamples of {_units(fit)}{f' ({failed:,} failed and were left out)' * bool(failed)}"
            f"{widened}."
        )
        if fit.record.smoothed_bootstrap:
            yield (
                "The bootstrap was smoothed, since the ordinary one is not consistent for a "
                "decreasing density."
            )
    elif fit.has_intervals:
        yield f"Pointwise {found.level} intervals come from the normal approximation{widened}."
    else:
        yield "No intervals were computed."


def _units(fit: Any) -> str:
    units = "people" if fit.cohort.cluster is None else "clusters"
    return units + " within strata" * fit.cohort.is_survey
