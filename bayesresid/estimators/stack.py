"""The Bayesian stack: each family's posterior, mixed by a posterior over stacking weights."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.estimators.bayesian import (
    BayesianFit,
    by_chain,
    loo_table,
    resolve_prior,
    unmended,
)
from bayesresid.estimators.single import Job, headline
from bayesresid.families import FamilyLike, Lifetime, resolve_families
from bayesresid.inference import nuts
from bayesresid.inference.loo import Loo, importance_loo
from bayesresid.inference.models.spaces import space_of
from bayesresid.inference.models.weights import WeightsModel
from bayesresid.inference.prior import Prior
from bayesresid.inference.stacking import sample_weights
from bayesresid.names import DEFAULT_FAMILIES
from bayesresid.observation.sample import Sample
from bayesresid.progress import Report, progress
from bayesresid.results.curves import Values
from bayesresid.results.display import Section
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.groups import fit_groups
from bayesresid.seeds import resolve_seed


class StackFit(BayesianFit):
    """Each draw is one family's, picked with the probabilities of one draw of the weights.

    `idata` holds the weights, the picked family, and each draw's median and mean. The families'
    parameters are in `components`.
    """

    kind = "stack"

    def weights(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The posterior mean of each family's weight, with its interval.

        These say how to mix the families for prediction. They are not the probabilities that a
        family is true.
        """
        interval = Values(None, self._weights).interval(ci_prob, mean=True)
        return pd.DataFrame(interval, pd.Index(list(self.components), name="family"))

    @property
    def _weights(self) -> np.ndarray:
        return self.tables["posterior"]["weights"].to_numpy().reshape(-1, len(self.components))

    def _details(self) -> list[Section]:
        title = "Stacking weights, with 95% intervals (not the probabilities that a family is true)"
        return [(title, self.weights())] if len(self.components) > 1 else []

    def _log_likelihood(self, rows: slice) -> np.ndarray:
        """The weights' own likelihood, whose LOO is the stack's."""
        if len(self.components) == 1:
            return super()._log_likelihood(rows)
        if self.cohort.cluster is not None or self.info["prior_only"]:
            raise DataError("This stack has no log-likelihood by row. Its components have one.")
        held_out = [
            each.tables["loo"]["elpd"].to_numpy()[rows] for each in self.components.values()
        ]
        return _mixed(self._weights, np.array(held_out))


def fit(
    cohort: Cohort,
    families: FamilyLike | Sequence[FamilyLike] = DEFAULT_FAMILIES,
    *,
    formula: str | None = None,
    by: str | None = None,
    cure: bool | str = False,
    prior: Prior | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **sampling: Any,
) -> Any:
    """Estimate the survival curve from onset by Bayesian stacking, and return a `StackFit`.

    NUTS samples each family, PSIS gives leave-one-out densities pᵢₖ, and NUTS samples weights
    w ~ Dirichlet with likelihood Πᵢ Σₖ wₖ pᵢₖ. A run with divergences, a high R-hat or a low ESS
    is repeated with more care, and a row with a high Pareto k is refitted exactly. Whatever is
    left is in the printed result.

    - `families`: names, or subclasses of `Family`. One family is a stack of one.
    - `formula`: covariates that stretch time, such as "age + sex".
    - `by`: a column whose groups are each fitted on their own.
    - `cure`: True, or a formula for the cured share, if some never have the event.
    - `sampling`: `draws` (1000), `tune` (200), `chains` (4), `cores` and `target_accept` (0.85).

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=2, mean=5), 400, censoring=0.3, random_seed=1)
    >>> result = br.fit(cohort, ["weibull", "gamma"], random_seed=1)
    >>> mean = result.summary().loc["mean"]
    >>> bool(mean["lower"] < 5 < mean["upper"])
    True
    """
    classes, prior, seed = (
        resolve_families(families),
        resolve_prior(prior),
        resolve_seed(random_seed),
    )
    options = nuts.Sampling.of(sampling)

    def fit_one(cohort: Cohort, seed: int) -> StackFit:
        return _stack(Sample.of(cohort, formula, cure), classes, prior, options, seed, progressbar)

    return fit_one(cohort, seed) if by is None else fit_groups(cohort, by, seed, fit_one)


def sample_prior(
    cohort: Cohort,
    families: FamilyLike | Sequence[FamilyLike] = DEFAULT_FAMILIES,
    *,
    formula: str | None = None,
    cure: bool | str = False,
    prior: Prior | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **sampling: Any,
) -> StackFit:
    """The curves that the prior implies, as a result to `plot` or summarise before fitting.

    The cohort gives only its scale and its covariates.

    >>> import bayesresid as br
    >>> cohort = br.Cohort([1.0, 2.5, 4.0], event=[1, 1, 0])
    >>> implied = br.sample_prior(cohort, "weibull", prior=br.Prior(mean=(2, 8)), random_seed=1)
    >>> implied.summary().loc["mean"].round().tolist()
    [4.0, 2.0, 8.0]
    """
    arguments = resolve_families(families), resolve_prior(prior), nuts.Sampling.of(sampling)
    return _stack(
        Sample.of(cohort, formula, cure),
        *arguments,
        resolve_seed(random_seed),
        progressbar,
        prior_only=True,
    )


def _stack(
    sample: Sample,
    families: list[type[Lifetime]],
    prior: Prior,
    options: nuts.Sampling,
    seed: int,
    progressbar: bool,
    prior_only: bool = False,
) -> StackFit:
    names = [family.name for family in families]
    concentration = prior.concentrations(names)
    spaces = [space_of(family, prior, sample) for family in families]
    components, loos = {}, []
    with progress(len(names) + 1, progressbar) as report:
        job = Job.of(sample, spaces, prior, options, seed, prior_only)
        for k, (name, space) in enumerate(zip(names, spaces, strict=True)):
            _report_family(report, name, k, 0.0)
            fields, loo = job.run(name, space, partial(_report_family, report, name, k))
            components[name] = BayesianFit(method=f"Posterior of the {name} family", **fields)
            loos.append(loo)
        report("Stacking", len(names))
        weights, tables, info = _weigh(job, concentration, loos)

    # Picking keeps each family's own spread. Averaging their independent draws would shrink it.
    uniform = job.rng("pick").random((options.total, 1))
    choice = (uniform > weights.cumsum(1)[:, :-1]).sum(1)
    ensemble = Ensemble.pick(
        [each.ensemble.parts[0] for each in components.values() if each.ensemble], choice
    )
    variables, coords = headline(ensemble, sample)
    variables |= {"weights": ("family", weights), "picked": choice}
    tables["posterior"] = by_chain(variables, options, family=names, **coords)
    if len(names) == 1:
        tables["sample_stats"] = components[names[0]].tables["sample_stats"]
    info["notes"] = [note for each in components.values() for note in each.notes] + info.get(
        "notes", []
    )
    title = f"stack of {', '.join(names)}" if len(names) > 1 else f"fit of the {names[0]} family"
    return StackFit(
        sample=sample,
        method=f"Prior of the {title}" if prior_only else f"Bayesian {title}",
        ensemble=ensemble,
        info=job.info | info,
        tables=tables,
        components=components,
    )


def _report_family(report: Report, name: str, finished: int, done: float) -> None:
    report(f"Fitting {name}", finished + done)


def _weigh(
    job: Job, concentration: np.ndarray, loos: list[Any]
) -> tuple[np.ndarray, dict[str, Any], dict[str, Any]]:
    """Draws of the weights, and the tables and figures that go with them."""
    options, units, rng = job.options, job.units, job.rng("weights")
    if units is None:
        return rng.dirichlet(concentration, options.total), {}, {}
    if len(loos) == 1:
        return np.ones((options.total, 1)), {"loo": loo_table(loos[0], units)}, {}

    held_out = np.array([each.elpd for each in loos])
    weights, trace = sample_weights(
        WeightsModel(held_out, units.counts, concentration), options, rng
    )

    # Each row is left out of the weights too, or fitting them would flatter the stack.
    own = importance_loo(
        lambda draws, block: _mixed(weights[draws], held_out[:, block]),
        len(weights),
        len(units.counts),
        options.cores,
    )
    in_sample = _mixed(weights.mean(0), np.array([each.in_sample for each in loos]))
    pareto_k = np.max([own.pareto_k, *(each.pareto_k for each in loos)], axis=0)
    tables = {
        "loo": loo_table(Loo(own.elpd, pareto_k, in_sample, own.draws), units),
        "sample_stats": by_chain(trace.statistics, options),
    }
    diagnostics = trace.diagnostics | {"max_pareto_k": float(own.pareto_k.max())}
    return (
        weights,
        tables,
        {
            "name": "weights",
            "diagnostics": diagnostics,
            "notes": unmended("the weights", trace, options),
        },
    )


def _mixed(weights: np.ndarray, log_densities: np.ndarray) -> np.ndarray:
    top = log_densities.max(0)
    return top + np.log(weights @ np.exp(log_densities - top))
