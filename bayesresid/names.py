"""Names that the command line must know before it imports anything heavy."""

from collections.abc import Iterable

from bayesresid.errors import DataError

FAMILIES = ("exponential", "weibull", "gamma", "lognormal", "loglogistic", "gengamma", "flexible")
DEFAULT_FAMILIES = ("weibull", "gamma", "lognormal", "flexible")
#: Those of `cohort/schemes.py`, for the help.
DESIGNS = ("forward", "backward", "length-biased", "incident", "delayed-entry", "waiting-time")
METHODS = (
    *("stack", "mixture"),
    *("mle", "mle-mixture", "npmle", "brier-stack", "density-stack", "cure-em"),
)


def check_families(names: Iterable[str], also: tuple[str, ...] = ()) -> list[str]:
    """The names as the package spells them, whatever their case and hyphens."""
    valid = (*FAMILIES, *also)
    checked = []
    for name in names:
        plain = name.strip().lower().replace("-", "")
        if plain not in valid:
            raise DataError(f"Unknown family {name!r}. The families are: {', '.join(valid)}.")
        checked.append(plain)
    return checked
