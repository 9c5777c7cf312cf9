"""A simulated cohort to try the package on."""

from typing import Any

from bayesresid.cohort import Cohort
from bayesresid.families import Weibull
from bayesresid.study.simulation import simulate

#: Years from the onset of a dementia-like illness to death. The median is 4.5.
DEMO_LIFETIME = Weibull(shape=1.5, scale=5.75)


def demo_cohort(random_seed: Any = None) -> Cohort:
    """800 simulated prevalent cases, followed for five years, with some lost on the way.

    >>> cohort = demo_cohort(random_seed=1)
    >>> cohort.size, cohort.follow_up, cohort.unit
    (800, 5.0, 'years')
    """
    return simulate(
        DEMO_LIFETIME, 800, censoring=0.1, follow_up=5.0, unit="years", random_seed=random_seed
    )
