"""The mode of a log density, and its curvature there."""

from dataclasses import dataclass, replace

import numpy as np

from bayesresid.inference.compiled import LogDensity
from bayesresid.numerics.differences import average_slopes, slopes

#: A search that stalls has converged only if it promised to gain less than this.
_STALLED = 1e-3
_LONGEST_STEP = 2.0
_BULK_STEPS = 12


@dataclass(frozen=True)
class Mode:
    point: np.ndarray
    value: float
    #: Minus the Hessian. Rows and columns of coordinates that are held fixed are 0.
    information: np.ndarray
    converged: bool


def maximise(
    density: LogDensity, box: np.ndarray, tolerance: float = 1e-7, steps: int = 200
) -> Mode:
    """Newton's method within `box` (start, low, high), until it can gain less than `tolerance`.

    The kernels have no second derivatives, so the Hessian is a difference of gradients.
    """
    point, low, high = box
    free = np.flatnonzero(low < high)
    axes_of_free, information = np.eye(len(point))[free], np.zeros((len(point),) * 2)
    (value,), (gradient,) = density(point[None])
    for _ in range(steps if np.isfinite(value) else 0):
        curves = slopes(lambda points: density(points)[1], point, axes_of_free, gradient)
        information[free[:, None], free] = -curves[:, free]
        moving = (low < high) & np.where(gradient > 0, point < high, point > low)
        # The sizes of the eigenvalues give an uphill step at a saddle too.
        curvature, axes = np.linalg.eigh(information[moving][:, moving])
        along = (gradient[moving] @ axes) / np.maximum(np.abs(curvature), 1e-9)
        step = np.zeros(len(point))
        step[moving] = axes @ np.clip(along, -_LONGEST_STEP * len(free), _LONGEST_STEP * len(free))
        if (promised := step @ gradient / 2) < tolerance:
            return Mode(point, value, information, True)
        step *= min(1.0, _LONGEST_STEP * np.sqrt(len(free)) / 2 / np.sqrt(step @ step))
        for _ in range(30):
            trial = np.minimum(np.maximum(point + step, low), high)
            (trial_value,), (trial_gradient,) = density(trial[None])
            if trial_value > value:
                break
            step /= 3
        else:
            # On a flat ridge Newton's step overshoots, so judge by the gradient that is left too.
            left = min(promised, np.abs(gradient[moving]).max())
            return Mode(point, value, information, bool(left < _STALLED))
        point, value, gradient = trial, trial_value, trial_gradient
    return Mode(point, value, information, False)


def whitening(information: np.ndarray, free: np.ndarray, widest: float = np.inf) -> np.ndarray:
    """A basis in which the normal approximation is standard, with no sd above `widest`."""
    curvature, axes = np.linalg.eigh(((information + information.T) / 2)[free][:, free])
    basis = np.zeros((len(curvature), len(free)))
    basis[:, free] = (axes / np.sqrt(np.maximum(np.abs(curvature), max(widest**-2, 1e-12)))).T
    return basis


def with_broad_curvature(density: LogDensity, mode: Mode, free: np.ndarray) -> Mode:
    """With the curvature taken over half a standard deviation, since a mode can sit on a kink."""
    information = mode.information
    for _ in range(3):
        basis = whitening(information, free, widest=0.7)
        curves = -slopes(lambda points: density(points)[1], mode.point, basis, step=0.5) @ basis.T
        inverse = np.linalg.pinv(basis)
        information = inverse @ (curves + curves.T) @ inverse.T / 2
    return replace(mode, information=information)


def bulk_of(density: LogDensity, mode: Mode, box: np.ndarray) -> Mode:
    """The centre and precision of a normal that fits the whole density, and not only its peak.

    With many intercepts the peak overfits, and is far narrower than the posterior. These are
    Newton's steps with the slopes averaged over the normal itself (Opper and Archambeau, 2009).
    """
    point, information, (low, high) = mode.point, mode.information, box[1:]
    for _ in range(_BULK_STEPS):
        basis = whitening(information, low < high, widest=1.0)
        averaged = average_slopes(lambda points: density(points)[1], point, basis, box[1:])
        curvature, axes = np.linalg.eigh(-basis @ averaged[1:] @ basis.T)
        # The averages are noisy, and hold only nearby, so each step goes part of the way.
        basis = (axes * np.clip(np.abs(curvature), 0.05, 20) ** -0.35).T @ basis
        step = basis @ averaged[0] / 2
        step *= min(1.0, np.sqrt(len(step) / (step @ step)))
        point, inverse = np.clip(point + step @ basis, low, high), np.linalg.pinv(basis)
        information = inverse @ inverse.T
    return replace(mode, point=point, information=information)
