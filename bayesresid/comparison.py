"""Results side by side: their leave-one-out scores in a table, and their curves in a plot."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesresid.baselines.scores import density_weights
from bayesresid.errors import DataError
from bayesresid.estimators.stack import StackFit
from bayesresid.results.loo import Scores, loo_table
from bayesresid.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = [
    *("rank", "elpd", "se", "elpd_diff", "dse", "p"),
    *("stacking_weight", "pseudo_bma_weight", "posterior_weight", "warning", "subsampling_se"),
]


def compare(results: Mapping[str, Result]) -> pd.DataFrame:
    """Rank Bayesian fits of one cohort by ELPD, the expected log density of a new row.

    There is a row for each result, best first, and one for each family of a stack, named as in
    "stack: weibull". A stack is scored with each row left out of its weights too.

    - `elpd`, `se`, `p`: the leave-one-out score, its standard error, and the effective number of
      parameters.
    - `elpd_diff`, `dse`: the difference from the best, and its standard error.
    - `stacking_weight`, `pseudo_bma_weight`: point weights, as in ArviZ. A stack whose families
      are listed has none, since it would compete with them.
    - `posterior_weight`: a family's mean weight within its own stack.
    - `warning`: whether any Pareto k is too high for the score to be trusted.
    - `subsampling_se`: the error in `elpd` from smoothing only a sample of very many rows.

    Results that all have the same `by` are compared within each group. Beside any other result,
    one with groups is scored on all the rows, which shows whether the groups predict better.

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
    if not _grouping(first) or len(set(map(_grouping, results.values()))) > 1:
        return _table(results)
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
    return tuple((name, each.cohort.fingerprint) for name, each in result.groups.items())


def _is_bayesian(result: Result) -> bool:
    return any(each.record.bayesian for each in (result, *result.components.values()))


def _table(results: Mapping[str, Result]) -> pd.DataFrame:
    models, posterior, stacks = dict(results), {}, []
    for name, result in results.items():
        if not _is_bayesian(result):
            raise DataError(
                f"{name!r} is not a Bayesian fit, so it has no leave-one-out score. Leave it out "
                "here; plot_curves draws it beside the others."
            )
        if isinstance(result, StackFit) and len(result.components) > 1:
            stacks.append(name)
            for family, weight in result.weights()["estimate"].items():
                if (label := f"{name}: {family}") in results:
                    raise DataError(f"{label!r} is the name of a stack's own row. Rename it.")
                models[label], posterior[label] = result.components[str(family)], weight

    table = loo_table(models).rename(columns={"p_loo": "p"})
    rivals = table.index.drop(stacks)
    scores = [Scores.of(models[name]) for name in rivals]
    stacking = density_weights(np.column_stack([each.elpd for each in scores]), scores[0].counts)
    return table.assign(
        rank=np.arange(len(table)),
        stacking_weight=pd.Series(stacking, rivals),
        pseudo_bma_weight=pd.Series(softmax(table.loc[rivals, "elpd"]), rivals),
        posterior_weight=pd.Series(posterior, dtype=float),
    )[_COLUMNS]
