"""The sampling error of a cohort's rows, under its survey design if it has one."""

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError


def cluster_strata(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster and each cluster's stratum, both counted from 0.

    A stratum of one cluster says nothing of its own variance, so such strata are pooled, and
    join the smallest other stratum if there is only one of them. That errs on the wide side.
    """
    assert cohort.cluster is not None and cohort.stratum is not None
    _, first, cluster = np.unique(cohort.cluster, return_index=True, return_inverse=True)
    if len(first) < 2:
        raise DataError("A survey needs at least two clusters to show its sampling error.")
    _, stratum, sizes = np.unique(cohort.stratum[first], return_inverse=True, return_counts=True)
    lonely = sizes[stratum] == 1
    stratum[lonely] = -1 if lonely.sum() > 1 else np.argmin(np.where(sizes > 1, sizes, np.inf))
    return cluster, np.unique(stratum, return_inverse=True)[1]


def total_covariance(scores: np.ndarray, cohort: Cohort) -> np.ndarray:
    """The design's covariance of the weighted total of `scores`, with the axes (column, row)."""
    cluster, stratum = cluster_strata(cohort)
    totals = np.array([np.bincount(cluster, each * cohort.weight) for each in scores])
    sizes = np.bincount(stratum)
    means = np.array([np.bincount(stratum, each) / sizes for each in totals])
    deviations = (totals - means[:, stratum]) * np.sqrt(sizes / (sizes - 1))[stratum]
    return deviations @ deviations.T


def degrees_of_freedom(cohort: Cohort) -> float:
    """Satterthwaite's, for `total_covariance`, from the weights alone.

    With equal clusters that is their number less that of the strata. Where a few heavy ones carry
    the variance, it is smaller.
    """
    cluster, stratum = cluster_strata(cohort)
    variances, sizes = np.bincount(cluster, cohort.weight**2), np.bincount(stratum)
    return max(variances.sum() ** 2 / (variances**2 @ (sizes / (sizes - 1))[stratum]), 1.0)


def replicate_weights(
    cohort: Cohort, count: int, rng: np.random.Generator, *, bayesian: bool = False
) -> np.ndarray:
    """Row weights of `count` resamples.

    People are drawn with replacement, or given Dirichlet weights if `bayesian`. In a survey, all
    but one of each stratum's clusters are drawn with replacement and scaled up (Rao and Wu).
    """
    if cohort.cluster is None:
        if bayesian:
            return rng.standard_gamma(cohort.counts, (count, len(cohort)))
        return rng.multinomial(int(cohort.size), cohort.counts / cohort.size, count).astype(float)
    cluster, stratum = cluster_strata(cohort)
    order, sizes = np.argsort(stratum, kind="stable"), np.bincount(stratum)
    starts, spans = (np.repeat(each, sizes - 1) for each in (np.cumsum(sizes) - sizes, sizes))
    drawn = order[starts + rng.integers(spans, size=(count, len(spans)))]
    times = np.array([np.bincount(each, minlength=len(stratum)) for each in drawn])
    return (times * (sizes / (sizes - 1))[stratum])[:, cluster] * cohort.weight
