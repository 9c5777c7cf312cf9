"""Which coordinates and prior a family gets."""

from bayesresid.families import Family, Lifetime
from bayesresid.inference.models.smooth_hazard import OpenTailSpace, SmoothHazardSpace
from bayesresid.inference.models.space import FamilySpace, Space
from bayesresid.inference.prior import Prior
from bayesresid.observation.sample import Sample


def space_of(family: type[Lifetime], prior: Prior, sample: Sample) -> Space:
    if issubclass(family, Family):
        return FamilySpace(family, prior, sample.cohort)
    # Covariates stretch each row's follow-up by a factor of its own, so it has no one end.
    return (OpenTailSpace if sample.stretch is None else SmoothHazardSpace)(prior, sample.cohort)
