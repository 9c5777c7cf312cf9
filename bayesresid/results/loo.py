"""Leave-one-out scores: of one result for ArviZ, and of several in one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.inference.psis import good_k
from bayesresid.results.estimate import Estimate
from bayesresid.results.membership import members, weight_factors

#: ArviZ has no counts, so its pointwise values repeat a row's, for at most this many people.
MAX_POINTWISE = 1_000_000


@dataclass(frozen=True)
class Scores:
    """The left-out log density of each unit: a person of a row or, if there are any, a cluster."""

    elpd: np.ndarray
    pareto_k: np.ndarray
    #: How many alike each unit stands for.
    counts: np.ndarray
    p_loo: float
    draws: int
    subsampling_se: float

    @classmethod
    def of(cls, result: Estimate) -> Self:
        if result.groups:
            return cls._of_groups(result)
        if "loo" not in result.tables:
            raise DataError(
                "These draws are from the prior alone, so there is nothing to leave out."
                if result.record.prior_only
                else f"{result.method} is not a Bayesian fit, so it has no leave-one-out score."
            )
        table = result.tables["loo"]
        return cls(
            table["elpd"].to_numpy(),
            table["pareto_k"].to_numpy(),
            _units(result.cohort)[1],
            float(table.attrs["p_loo"]),
            int(table.attrs["draws"]),
            float(table.attrs["subsampling_se"]),
        )

    @classmethod
    def _of_groups(cls, result: Estimate) -> Self:
        """The groups are independent, so a cluster that spans several has the sum of its scores."""
        cohort, (unit, counts) = result.cohort, _units(result.cohort)
        elpd, pareto_k = np.zeros(len(counts)), np.full(len(counts), -np.inf)
        groups = members(cohort, result.record.by).values()
        scores = list(map(cls.of, result.components.values()))
        factors = weight_factors(cohort, groups)
        for rows, each, factor in zip(groups, scores, factors, strict=True):
            own = np.unique(unit[rows])
            elpd[own] += factor * each.elpd
            pareto_k[own] = np.maximum(pareto_k[own], each.pareto_k)
        p_loo = float(factors @ [each.p_loo for each in scores])
        error = float(np.linalg.norm(factors * [each.subsampling_se for each in scores]))
        return cls(elpd, pareto_k, counts, p_loo, min(each.draws for each in scores), error)

    @property
    def warning(self) -> bool:
        return bool((self.pareto_k > good_k(self.draws)).any())

    def total(self, less: Any = 0.0) -> tuple[float, float]:
        """The sum over people or clusters, and its standard error."""
        values, units = self.elpd - less, self.counts.sum()
        total = float(self.counts @ values)
        variance = self.counts @ (values - total / units) ** 2 / max(units - 1, 1)
        return total, float(np.sqrt(units * variance))


def elpd_data(result: Estimate) -> Any:
    """The score as ArviZ's `ELPDData`, with `subsampling_se` beside its own fields.

    Where counts add up to more than `MAX_POINTWISE` there are no pointwise values. `az.compare`
    then refuses it, where a value for each row would have given wrong differences.
    """
    from arviz_stats.utils import ELPDDataLOO

    scores = Scores.of(result)
    (elpd, se), units = scores.total(), int(scores.counts.sum())

    def pointwise(values: np.ndarray) -> Any:
        if units > max(MAX_POINTWISE, len(values)):
            return None
        return xr.DataArray(np.repeat(values.astype(float), scores.counts.astype(int)), dims="unit")

    found = ELPDDataLOO(
        elpd=elpd,
        se=se,
        p=scores.p_loo,
        n_samples=scores.draws,
        n_data_points=units,
        scale="log",
        warning=scores.warning,
        good_k=good_k(scores.draws),
        elpd_i=pointwise(scores.elpd),
        pareto_k=pointwise(scores.pareto_k),
    )
    found["subsampling_se"] = scores.subsampling_se
    return found


def loo_table(results: Mapping[str, Estimate]) -> pd.DataFrame:
    """A row for each of these fits of one cohort, best first, with its shortfall from the best."""
    scores = {name: Scores.of(each) for name, each in results.items()}
    best = max(scores.values(), key=lambda each: each.total()[0])
    rows = {
        name: {
            **dict(zip(("elpd", "se"), each.total(), strict=True)),
            **dict(zip(("elpd_diff", "dse"), each.total(less=best.elpd), strict=True)),
            "p_loo": each.p_loo,
            "max_pareto_k": float(each.pareto_k.max()),
            "subsampling_se": each.subsampling_se,
            "warning": each.warning,
        }
        for name, each in scores.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    return table.sort_values("elpd", ascending=False, kind="stable")


def _units(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unit, and each unit's count."""
    if cohort.cluster is None:
        return np.arange(len(cohort)), cohort.counts
    clusters, unit = np.unique(cohort.cluster, return_inverse=True)
    return unit, np.ones(len(clusters))
