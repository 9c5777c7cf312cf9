"""Tidy tables from a study's records, with Monte Carlo errors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesresid.study.replicate import FitRecord
from bayesresid.study.spec import ALL_TRUTHS, Study

SCENARIO = ["truth", "setting"]
CELL = [*SCENARIO, "estimator"]
_WITHOUT_UNIT = (
    r"(coverage|interval_score|sign|relative).*|width(_q.|_profiles|_centres|_causes)?"
    r"|failed|warned"
)


def replicate_table(records: Sequence[FitRecord]) -> pd.DataFrame:
    """A row a replicate and estimator."""
    labels = pd.DataFrame(
        [each.key for each in records], columns=[*SCENARIO, "replicate", "estimator"]
    )
    metrics = pd.DataFrame([each.metrics | {"failed": float(bool(each.error))} for each in records])
    return labels.join(metrics).assign(error=[each.error for each in records])


def summary_table(replicates: pd.DataFrame) -> pd.DataFrame:
    """A row a metric: its mean over the replicates that have it, and that mean's standard error."""
    wide = replicates.drop(columns=["replicate", "error"]).set_index(CELL)
    long = wide.rename_axis(columns="metric").stack(future_stack=True).dropna()
    with np.errstate(invalid="ignore"):  # an unbounded interval's width has no standard error
        table = (
            long.groupby([*CELL, "metric"], sort=False)
            .agg(value="mean", mcse="sem", replicates="count")
            .reset_index()
        )
    # Only metrics without a unit can be averaged over truths.
    shares = table[table["metric"].str.fullmatch(_WITHOUT_UNIT)]
    pooled = shares.groupby(["setting", "estimator", "metric"], sort=False).agg(
        value=("value", "mean"), mcse=("mcse", _error_of_mean), replicates=("replicates", "sum")
    )
    return _with_pooled(table, pooled)


def ratio_table(
    replicates: pd.DataFrame, reference: list[str], metric: str = "disse"
) -> pd.DataFrame:
    """Each estimator's mean DISSE over that of the better reference, on the same cohorts.

    For paired errors a and b, the ratio ρ = ā / b̄ has the standard error sd(a − ρb) / (b̄ √m).
    """
    rows = []
    scored = replicates.dropna(subset=metric) if metric in replicates else replicates[:0]
    for scenario, group in scored.groupby(SCENARIO, sort=False):
        errors = group.pivot(index="replicate", columns="estimator", values=metric)
        references = errors.filter(items=reference).dropna()
        if references.empty:
            continue
        better = references.mean().idxmin()
        for name in group["estimator"].unique():
            both = errors[name].notna() & errors[better].notna()
            own, other = errors[name][both], errors[better][both]
            ratio = own.mean() / other.mean()
            mcse = (own - ratio * other).sem() / other.mean()
            rows.append((*scenario, name, better, ratio, mcse, len(own)))
    table = pd.DataFrame(rows, columns=[*CELL, "reference", "ratio", "mcse", "replicates"])
    if table.empty:
        return table
    logs = table.assign(ratio=np.log(table["ratio"]), mcse=table["mcse"] / table["ratio"])
    pooled = logs.groupby(["setting", "estimator"], sort=False).agg(
        ratio=("ratio", "mean"), mcse=("mcse", _error_of_mean), replicates=("replicates", "sum")
    )
    pooled["ratio"] = np.exp(pooled["ratio"])
    return _with_pooled(table, pooled.assign(mcse=pooled["mcse"] * pooled["ratio"], reference=""))


def curve_table(records: Sequence[FitRecord], study: Study) -> pd.DataFrame:
    """The true curve, the mean estimate, and the range of the middle 95% of the estimates."""
    targets = {each.key: each.target for each in study.scenarios}
    cells: dict[tuple[str, str, str], list[list[float]]] = {}
    for each in records:
        if each.curve:
            cells.setdefault((each.truth, each.setting, each.estimator), []).append(each.curve)
    tables = []
    for cell, listed in cells.items():
        target, curves = targets[cell[:2]], pd.DataFrame(listed)
        columns = {"time": target.times, "survival": target.survival(target.times)}
        columns |= {"mean": curves.mean(), "mcse": curves.sem()}
        columns |= {"lower": curves.quantile(0.025), "upper": curves.quantile(0.975)}
        tables.append(pd.DataFrame(dict(zip(CELL, cell, strict=True)) | columns))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=CELL)


def time_table(records: Sequence[FitRecord]) -> pd.DataFrame:
    """Seconds a fit, kept apart since no other figure changes from one run to the next."""
    rows = [(each.truth, each.setting, each.estimator, each.seconds) for each in records]
    seconds = pd.DataFrame(rows, columns=[*CELL, "seconds"]).groupby(CELL, sort=False)["seconds"]
    return seconds.agg(seconds="mean", mcse="sem", median="median").reset_index()


def _error_of_mean(errors: pd.Series) -> float:
    """The standard error of a mean of independent figures, given theirs."""
    return float(np.linalg.norm(errors) / len(errors))


def _with_pooled(table: pd.DataFrame, pooled: pd.DataFrame) -> pd.DataFrame:
    if table["truth"].nunique() == 1:
        return table
    return pd.concat([table, pooled.reset_index().assign(truth=ALL_TRUTHS)], ignore_index=True)
