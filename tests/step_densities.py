"""A fitted decreasing density as functions of time."""

import numpy as np


def density(fit, times):
    """f(t), left-continuous, with f(0) = f(0+) and zero past the last edge."""
    return np.append(fit.heights, 0.0)[np.searchsorted(fit.edges[1:], times)]


def survival(fit, times):
    """The mass beyond t, that at ∞ included."""
    masses = np.append(fit.heights * np.diff(fit.edges), fit.mass_at_infinity)
    return np.interp(times, fit.edges, masses[::-1].cumsum()[::-1])
