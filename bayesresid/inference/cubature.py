"""A few weighted points with the moments of a cloud of many."""

import numpy as np


def cubature(deviations: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two points on each whitened axis, and their shares. Points lie along the last axis.

    They keep the cloud's mean of 0, its covariance, and its skewness along each axis.

    >>> points, shares = cubature(np.array([[-1.0, -1, -1, 3]]), np.full(4, 0.25))
    >>> points.round(6).tolist(), shares.round(6).tolist()
    ([[-1.0, 3.0]], [0.75, 0.25])
    """
    size = len(deviations)
    variances, axes = np.linalg.eigh((deviations * share) @ deviations.T)
    varies = variances > 1e-12 * max(variances[-1], 1e-12)
    sds, axes = np.sqrt(variances[varies]), axes[:, varies]
    # The symmetric root stays closest to the columns, so it sees the skew of a rare indicator.
    whitened = (axes / sds) @ axes.T @ deviations
    skew, root = (whitened * whitened * whitened) @ share, (axes * sds) @ axes.T
    gap = np.sqrt(skew**2 + 4 * size)
    below, above = (skew - gap) / 2, (skew + gap) / 2
    return np.hstack([root * below, root * above]), np.r_[above / gap, -below / gap] / size
