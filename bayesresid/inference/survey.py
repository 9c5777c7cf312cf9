"""Widen a weighted posterior to the sampling error of the survey's design."""

import numpy as np
from scipy import special

from bayesresid.inference.models.cohort import CohortModel
from bayesresid.observation.resample import degrees_of_freedom, total_covariance
from bayesresid.observation.sample import Sample

_DIFFERENCE = 1e-3


def scores(model: CohortModel, sample: Sample, point: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The slope of each row's log-likelihood along each row of `basis`: axes (direction, row)."""
    slopes = []
    for step in _DIFFERENCE * basis:
        ahead, behind = model.at(np.array([point + step, point - step])).log_likelihood(sample.rows)
        slopes.append((ahead - behind) / (2 * _DIFFERENCE))
    return np.array(slopes)


def adjust_for_design(model: CohortModel, sample: Sample, points: np.ndarray) -> np.ndarray:
    """Stretch the draws about their mean until they have the sandwich covariance.

    In units of the posterior's own spread, its precision of 1 is part likelihood and part prior.
    The likelihood's part is replaced by the design's variance of the score; the prior's stays.
    That variance rests on few clusters, so it is raised until 95% intervals are Student's.
    """
    centre, free = points.mean(0), model.free
    root = np.linalg.cholesky(np.atleast_2d(np.cov(points[:, free].T))).T
    basis = np.eye(len(centre))[free].T.dot(root.T).T
    slopes = scores(model, sample, centre, basis)
    share, axes = np.linalg.eigh((slopes * sample.cohort.weight) @ slopes.T)
    from_prior = (axes * np.maximum(1 - share, 0)) @ axes.T
    # A likelihood's part above 1 is the scores' noise or a curved ridge, not more information.
    capped = (axes / np.sqrt(np.maximum(share, 1))) @ axes.T
    student = special.stdtrit(degrees_of_freedom(sample.cohort), 0.975) / special.ndtri(0.975)
    from_design = student**2 * capped @ total_covariance(slopes, sample.cohort) @ capped
    variance, axes = np.linalg.eigh(from_design + from_prior)
    standard = np.linalg.solve(root.T, (points - centre)[:, free].T).T
    return centre + standard @ (axes * np.sqrt(np.maximum(variance, 0))) @ axes.T @ basis
