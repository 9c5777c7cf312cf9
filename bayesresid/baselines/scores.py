"""Folds, and the weights on the simplex that score best on held-out rows."""

import numpy as np
from scipy.optimize import nnls

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.nonparametric.product_limit import product_limit

_MAX_STEPS = 200


def deal_folds(
    cohort: Cohort, weight: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """The weight that each fold holds out of each row: axes (fold, row).

    People, or a survey's clusters, are dealt in turn, those with an event first, so that every
    fold leaves events to fit. The copies of one person in a resample stay together.
    """
    unit = np.arange(len(cohort)) if cohort.cluster is None else cohort.cluster
    present = np.bincount(unit, weight) > 0
    sizes = present * (cohort.counts.astype(np.int64) if cohort.cluster is None else 1)
    has_event = np.bincount(unit, weight * cohort.event) > 0
    if sizes.sum() < folds or sizes[has_event].sum() < 2:
        raise DataError(
            f"Cross-validation in {folds} folds needs that many "
            f"{'people' if cohort.cluster is None else 'clusters'}, two of them with an event. "
            "Lower folds, or fit one family."
        )
    order = rng.permutation(len(sizes))
    order = order[np.argsort(~has_event[order], kind="stable")]
    dealt = (np.r_[0, sizes[order].cumsum()] + np.arange(folds)[:, None]) // folds
    share = np.empty((folds, len(sizes)))
    share[:, order] = np.diff(dealt) / np.maximum(sizes[order], 1)
    return share[:, unit] * weight


def brier_times(cohort: Cohort, count: int) -> np.ndarray:
    """Equally spaced strictly within the range of the observed times."""
    time = cohort.midpoints
    return np.linspace(time.min(), time.max(), count + 2)[1:-1]


def brier_weights(
    cohort: Cohort, held_out: np.ndarray, times: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """Minimise Σₜ Σᵢ Δᵢ(t) / Gᵢ(t) · (1[xᵢ > t] − Σₖ aₖ Rₖ(t))², with Rₖ fitted without row i.

    `predicted` has the axes (fold, time, candidate). Gᵢ(t) is G(t) for a row that outlasts t,
    and G(xᵢ−) for an earlier event. A fold's rows share their predictions, so the sum over them
    is, but for a constant, one weighted square.
    """
    time = cohort.midpoints
    table = product_limit(time, cohort.event, held_out.sum(0))
    passed = np.searchsorted(times, time)
    per_event = cohort.event * _inverse(table.censoring_survival(time, "left"))

    def up_to(weights: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(passed, each, len(times) + 1) for each in weights]).cumsum(1)

    reached = up_to(held_out)
    alive = (reached[:, -1:] - reached[:, :-1]) * _inverse(table.censoring_survival(times))
    known = alive + up_to(held_out * per_event)[:, :-1]
    errors = (predicted - (alive * _inverse(known))[..., None]) * np.sqrt(known)[..., None]
    return _least_squares_on_simplex(errors.reshape(-1, predicted.shape[-1]))


def density_weights(log_densities: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Maximise Σᵢ wᵢ log Σₖ aₖ pᵢₖ, given log p with the axes (row, candidate).

    This is the limit of the usual EM, reached by Newton steps that can set a weight to exactly 0.
    A row that every candidate finds impossible favours none of them.
    """
    top = log_densities.max(1)
    possible = top > -np.inf
    densities = np.exp(log_densities[possible] - top[possible, None])
    share = weight[possible] / weight[possible].sum()
    mix = np.full(densities.shape[1], 1 / densities.shape[1])
    for _ in range(_MAX_STEPS):
        ratios = densities / (densities @ mix)[:, None]
        if (share @ ratios).max() < 1 + 1e-9:  # bounds what any other weights gain, per row
            break
        step = _least_squares_on_simplex((ratios - 2) * np.sqrt(share)[:, None]) - mix
        change = ratios @ step
        # A row whose density collapsed would win it back only one doubling a step.
        length = 0.9 / max(-change.min(), 0.9)
        while share @ np.log1p(length * change) < 0 and length > 1e-6:
            length /= 2
        mix = mix + length * step
    return mix / mix.sum()


def _least_squares_on_simplex(errors: np.ndarray) -> np.ndarray:
    """The weights a that minimise |errors @ a|.

    That is homogeneous in a, so a soft constraint on the sum changes only the solution's scale.
    """
    size = errors.shape[1]
    root = np.linalg.qr(errors, mode="r")
    design = np.r_[root / (np.abs(root).max() or 1.0), np.ones((1, size))]
    weights = nnls(design, np.eye(len(design))[-1], maxiter=100 * size)[0]
    return weights / weights.sum()


def _inverse(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 where nobody is left to carry the weight."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 0)
