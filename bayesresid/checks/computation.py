"""Can the draws and the leave-one-out densities be trusted?"""

import numpy as np

from bayesresid.checks.finding import Finding, does_not_apply
from bayesresid.cohort.columns import counted
from bayesresid.inference.psis import good_k
from bayesresid.results.result import Result


def sampler(result: Result) -> Finding:
    """The worst of every run of NUTS behind the result, after any reruns."""
    if result.record.bayesian is None:
        return does_not_apply("this method does not sample")
    runs, options = result.runs, result.record.bayesian.sampling
    found = (
        f"R-hat is at most {max(run.r_hat for run in runs.values()):.3f}, the effective sample "
        f"size is at least {min(run.ess for run in runs.values()):,.0f}, and "
        f"{counted(sum(run.divergences for run in runs.values()), 'transition')} diverged."
    )
    unmixed = [name for name, run in runs.items() if not options.has_mixed(run.r_hat, run.ess)]
    diverged = [name for name, run in runs.items() if run.divergences]
    if not (unmixed or diverged):
        return Finding(True, found)
    too_low = ["draws"] * bool(unmixed) + ["target_accept"] * bool(diverged)
    return Finding(
        False,
        f"The draws of {', '.join(dict.fromkeys(unmixed + diverged))} are in doubt. {found}",
        f"Raise {' and '.join(too_low)}, or narrow the prior. diagnostics() lists each run.",
    )


def loo(result: Result) -> Finding:
    """Pareto k of each left-out person or cluster, after any exact refits."""
    if "loo" not in result.tables:
        return does_not_apply("this result has no leave-one-out densities")
    table, cohort = result.tables["loo"], result.cohort
    counts, unit = (cohort.counts, "row") if cohort.cluster is None else (1.0, "cluster")
    pareto_k, limit = table["pareto_k"].to_numpy(), good_k(table.attrs["draws"])
    elpd = f"ELPD {np.sum(counts * table['elpd'].to_numpy()):,.1f}"
    if not (doubtful := int(np.sum(~(pareto_k <= limit)))):
        return Finding(
            True, f"Leave-one-out is reliable ({elpd}): no Pareto k is above {limit:.2f}."
        )
    return Finding(
        False,
        f"Leave-one-out is in doubt ({elpd}): Pareto k is above {limit:.2f} for {doubtful:,} of "
        f"{len(pareto_k):,} {unit}s.",
        "Find them in loo().pareto_k and look for outlying times, or use fewer covariates.",
    )
