"""How many people each row stands for, and its place in a survey."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.columns import Floats, Origin, factorize, numbers, vector


def weighting(
    counts: Any, weights: Any, strata: Any, clusters: Any, origin: Origin, n: int
) -> dict[str, Any]:
    """Each row's count, and its weight, stratum and cluster if this is a survey."""
    state: dict[str, Any] = dict.fromkeys(("weights", "stratum", "cluster", "stratum_size"))
    state["counts"] = whole = np.ones(n) if counts is None else numbers(counts, "counts", origin, n)
    if counts is not None:
        fix = "Counts are numbers of people; give survey weights as weights=."
        origin.refuse(whole % 1 != 0, "counts", "is not a whole number", fix, whole)
    if weights is not None:
        state["weights"] = numbers(weights, "weights", origin, n)
    if weights is None and strata is None and clusters is None:
        return state

    def encode(labels: Any, argument: str) -> NDArray[np.int64]:
        codes, _ = factorize(vector(labels, argument, origin, n))
        origin.refuse_missing(codes < 0, argument)
        return codes.astype(np.int64)

    stratum = np.zeros(n, dtype=np.int64) if strata is None else encode(strata, "strata")
    if clusters is not None:  # Surveys reuse cluster labels in each stratum; the codes do not.
        state["cluster"] = encode(stratum * n + encode(clusters, "clusters"), "clusters")
    sizes = stratum_sizes(stratum, state["cluster"], whole)
    if origin.stratum_sizes is not None:
        sizes = np.maximum(sizes, origin.stratum_sizes)
    return state | {"stratum": stratum, "stratum_size": sizes}


def stratum_sizes(
    stratum: NDArray[np.int64], cluster: NDArray[np.int64] | None, counts: Floats
) -> Floats:
    """For each row, the clusters in its stratum or, where there are no clusters, the people."""
    if cluster is None:
        return np.bincount(stratum, counts)[stratum]
    first = np.unique(cluster, return_index=True)[1]
    return np.bincount(stratum[first]).astype(float)[stratum]
