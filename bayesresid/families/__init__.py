"""Distributions of the lifetime from onset: one file a family."""

from collections.abc import Sequence

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.exponential import Exponential
from bayesresid.families.family import Family
from bayesresid.families.flexible import Flexible
from bayesresid.families.gamma import Gamma
from bayesresid.families.gengamma import GeneralizedGamma
from bayesresid.families.lifetime import Lifetime, lifetime_named
from bayesresid.families.loglogistic import LogLogistic
from bayesresid.families.lognormal import LogNormal
from bayesresid.families.mixture import Mixture
from bayesresid.families.weibull import Weibull
from bayesresid.names import check_families

__all__ = [
    "Exponential",
    "Family",
    "FamilyLike",
    "Flexible",
    "Gamma",
    "GeneralizedGamma",
    "Lifetime",
    "LogLogistic",
    "LogNormal",
    "Mixture",
    "Weibull",
    "resolve_families",
    "resolve_mixture",
]

MAX_COMPONENTS = 12

type FamilyLike = str | type[Lifetime]


def resolve_families(
    families: FamilyLike | Sequence[FamilyLike], *, repeats: bool = False
) -> list[type[Lifetime]]:
    """The classes that a user means by names, classes, or one of either."""
    listed = (
        list(families) if np.iterable(families) and not isinstance(families, str) else [families]
    )
    found = []
    for each in listed:
        if isinstance(each, str):
            found.append(lifetime_named(*check_families([each])))
        elif isinstance(each, type) and issubclass(each, Family | Flexible):
            if "name" not in vars(each):
                raise DataError(f"The family {each.__name__} needs a name of its own: name = ...")
            found.append(each)
        else:
            raise DataError(f"A family is a name or a subclass of Family, not {each!r}.")
    if not found:
        raise DataError("Name at least one family.")
    if not repeats and len({each.name for each in found}) < len(found):
        raise DataError("A family is listed twice. Only a mixture can repeat one.")
    return found


def resolve_mixture(families: Sequence[FamilyLike]) -> list[type[Family]]:
    """The classes of a mixture's components."""
    found = resolve_families(families, repeats=True)
    parametric = [each for each in found if issubclass(each, Family)]
    if len(parametric) < len(found):
        raise DataError("The flexible family follows any shape alone. Fit it outside a mixture.")
    if not 2 <= len(found) <= MAX_COMPONENTS:
        raise DataError(f"A mixture has from 2 to {MAX_COMPONENTS} components, not {len(found)}.")
    return parametric
