"""Results side by side: their leave-one-out scores in a table, and their curves in a plot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresid.errors import DataError
from bayesresid.estimators.bayesian import BayesianFit
from bayesresid.estimators.stack import StackFit
from bayesresid.results.groups import GroupedResult
from bayesresid.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = ["rank", "elpd", "se", "elpd_diff", "dse", "p"]


def compare(results: Mapping[str, Result]) -> pd.DataFrame:
    """Rank Bayesian fits of one cohort by ELPD, the expected log density of a new row.

    There is a row for each result, best first, and one for each family of a stack, named as in
    "stack: weibull". A stack is scored with each row left out of its weights too.

    - `elpd`, `se`, `p`: the leave-one-out score, its standard error, and the effective number of
      parameters.
    - `elpd_diff`, `dse`: the difference from the best, and its standard error.
    - `stacking_weight`, `pseudo_bma_weight`: ArviZ's point weights. A stack whose families are
      listed has none, since it would compete with them.
    - `posterior_weight`: a family's mean weight within its own stack.
    - `warning`: whether any Pareto k is too high for the score to be trusted.

    Results fitted with `by` are compared within each group.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=3, mean=5), 300, random_seed=1)
    >>> stack = br.fit(cohort, ["exponential", "weibull"], random_seed=1)
    >>> br.compare({"stack": stack}).index[-1]
    'stack: exponential'
    """
    _check(results)
    (first_name, first), *_ = results.items()
    for name, result in results.items():
        if result.cohort.fingerprint != first.cohort.fingerprint:
            raise DataError(
                f"{first_name!r} and {name!r} were fitted to different data, so their scores "
                "cannot be compared. Fit both to the same rows, design and weights."
            )
    if not any(isinstance(each, GroupedResult) for each in results.values()):
        return _table(results)
    if len({_grouping(each) for each in results.values()}) > 1:
        raise DataError("Results with groups are compared group by group. Give all the same by.")
    tables = {
        group: _table({name: each.components[group] for name, each in results.items()})
        for group in first.components
    }
    return pd.concat(tables, names=["group"])


def plot_curves(
    results: Mapping[str, Result],
    ax: "Axes | None" = None,
    *,
    times: Any = None,
    newdata: Any = None,
    ci_prob: float = 0.95,
) -> "Axes":
    """Draw the survival curves of any results together, and return the axes.

    By default `times` reaches as far as the longest of the results' own plots.
    """
    from bayesresid.results.plots import plot_survival

    _check(results)
    if len(units := {each.cohort.unit for each in results.values()} - {None}) > 1:
        listed = " and ".join(sorted(map(str, units)))
        raise DataError(f"The results are in {listed}. Convert the cohorts to one unit.")
    if times is None:
        times = max((each.time_grid() for each in results.values()), key=np.max)
    return plot_survival(results, ax, times=times, newdata=newdata, ci_prob=ci_prob)


def _check(results: Any) -> None:
    if not (isinstance(results, Mapping) and results):
        raise DataError('Give a dict of results by name, such as {"stack": fit, "other": other}.')
    for name, result in results.items():
        if not isinstance(result, Result):
            raise DataError(f"{name!r} is a {type(result).__name__}, not the result of a fit.")


def _grouping(result: Result) -> tuple[tuple[str, str], ...]:
    groups = result.components if isinstance(result, GroupedResult) else {}
    return tuple((name, each.cohort.fingerprint) for name, each in groups.items())


def _table(results: Mapping[str, Result]) -> pd.DataFrame:
    from arviz_stats import compare as rank

    scores, posterior, stacks = {}, {}, []
    for name, result in results.items():
        if not isinstance(result, BayesianFit):
            raise DataError(
                f"{name!r} is not a Bayesian fit, so it has no leave-one-out score. Leave it out "
                "here; plot_curves draws it beside the others."
            )
        scores[name] = result.loo()
        if isinstance(result, StackFit) and len(result.components) > 1:
            stacks.append(name)
            for family, weight in result.weights()["estimate"].items():
                if (label := f"{name}: {family}") in results:
                    raise DataError(f"{label!r} is the name of a stack's own row. Rename it.")
                scores[label], posterior[label] = result.components[family].loo(), weight

    # The Bayesian bootstrap of pseudo-BMA+ would hold 1,000 numbers for each row of the data.
    table = rank(scores, method="pseudo-BMA", round_to="none")[_COLUMNS]
    rivals = {name: each for name, each in scores.items() if name not in stacks}
    stacking = rank(_best_at_zero(rivals), method="stacking", round_to="none")
    return table.assign(
        stacking_weight=stacking["weight"].clip(0, 1),
        pseudo_bma_weight=rank(rivals, method="pseudo-BMA", round_to="none")["weight"],
        posterior_weight=pd.Series(posterior, dtype=float),
        warning=pd.Series({name: each.warning for name, each in scores.items()}),
    ).rename_axis("model")


def _best_at_zero(scores: dict[str, Any]) -> dict[str, Any]:
    """Stacking weights ignore a shift of a row, and without it a cluster's density underflows."""
    best = np.max([each.elpd_i for each in scores.values()], axis=0)
    return {name: replace(each, elpd_i=each.elpd_i - best) for name, each in scores.items()}
