"""Does the model fit at each value of a covariate, and not only on average?"""

from typing import NamedTuple

import numpy as np

from bayesresid.checks.finding import Finding, judged, p_text
from bayesresid.checks.observed import largest_multiplier_sums, simulated_p_value
from bayesresid.checks.residuals import Residuals
from bayesresid.observation.spec import ModelSpec

_CELLS, _MULTIPLIERS = 6, 1999
#: A column is tested if about this many events carry its variation. Fewer are too skewed.
_FEWEST_EVENTS = 20


class CovariateTest(NamedTuple):
    p_value: float
    #: The formula's column whose misfit is clearest.
    column: str


def covariate_test(
    residuals: Residuals, spec: ModelSpec, rng: np.random.Generator
) -> CovariateTest | None:
    """Sum the residuals times each column up to several times, after Lin, Wei and Ying (1993).

    Fitting makes the whole sum about 0. A group whose curve has another shape has too many events
    at first and too few later, or the reverse. None if no column has enough events.
    """
    effect, cohort = spec.effect("time"), spec.cohort
    columns = (effect.predictors.matrix(cohort.covariates) - effect.centre).T
    events = cohort.counts * cohort.event
    testable = (columns**2 @ events) ** 2 > _FEWEST_EVENTS * (columns**4 @ events)
    if not testable.any():
        return None
    columns = columns[testable] / columns[testable].std(1, keepdims=True)
    edges = residuals.observed.grid(_CELLS, cohort.n_events, first=0.15)
    cells = residuals.in_cells(edges, columns)
    accumulate = np.kron(np.eye(len(columns)), np.tri(len(edges) - 1))
    loadings = cells.covariance_root @ accumulate.T
    sd = np.linalg.norm(loadings, axis=0)
    # Where the model can match a sum exactly, what is left of it is rounding error.
    sd[sd**2 < 1e-3 * cohort.n_events] = np.inf
    normalised = np.abs(accumulate @ (cells.seen - cells.expected)) / sd
    largest = largest_multiplier_sums(loadings / sd, cohort, _MULTIPLIERS, rng)
    p_value = simulated_p_value(normalised.max(), largest)
    worst = np.flatnonzero(testable)[normalised.argmax() // (len(edges) - 1)]
    return CovariateTest(p_value, effect.names[worst])


def covariates(test: CovariateTest, spec: ModelSpec) -> Finding:
    shape, p = spec.effect("shape"), p_text(test.p_value)
    step = "Fit each group on its own with by=, or try a curved term or an interaction in formula=."
    if shape is None or test.column not in shape.names:
        step = "Let the shape vary with it: fit with shape=True, or fit each group with by=."
    return judged(
        test.p_value,
        f"The fit shows no clear difference between low and high values of any covariate ({p}).",
        f"The shape of the curve changes with {test.column} in a way that the model does not "
        f"follow ({p}), so its effect and the groups' curves may be biased.",
        step,
    )
