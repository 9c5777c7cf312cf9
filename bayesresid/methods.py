"""Every estimator under the name that the command line and study specifications use."""

from typing import Any

from bayesresid import baselines
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.estimators.mixture import fit_mixture
from bayesresid.estimators.stack import fit
from bayesresid.names import METHODS
from bayesresid.results.result import Result

_SHARED = ("random_seed", "cores", "progressbar")
_MODEL = ("families", "formula", "shape", "by", "cure")
_BAYESIAN = (*_MODEL, "prior", "draws", "tune", "chains", "target_accept", "compress")
_NPMLE = ("correction", "tail", "by", "bootstrap")
_STACKER = ("families", "combine", "folds", "times", *_NPMLE)

#: Each method's function, and the options that it takes besides the shared ones.
_ESTIMATORS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "stack": (fit, _BAYESIAN),
    "mixture": (fit_mixture, _BAYESIAN),
    "mle": (baselines.mle, ("family", *_MODEL, "intervals", "bootstrap")),
    "mle-mixture": (baselines.mixture, (*_MODEL, "starts", "bootstrap")),
    "npmle": (baselines.npmle, _NPMLE),
    "brier-stack": (baselines.brier_stack, _STACKER),
    "density-stack": (baselines.density_stack, _STACKER),
    "cure-em": (baselines.cure_em, ("formula", "cure", "bootstrap")),
}


def options_of(method: str) -> tuple[str, ...]:
    """The names of the options that a method takes."""
    if method not in METHODS:
        raise DataError(f"Unknown method {method!r}. The methods are: {', '.join(METHODS)}.")
    return (*_ESTIMATORS[method][1], *_SHARED)


def estimate(method: str, cohort: Cohort, **options: Any) -> Result:
    """Run a method by its name. `families` also names the one family of "mle".

    An option that is None counts as not given, and so does `cure=False`. The exception is the
    NPMLE's `correction`, where None, or "none" in a file, asks for no correction.

    >>> import bayesresid as br
    >>> estimate("mle", br.Cohort([1, 2, 6], True), families=["exponential"], bootstrap=0).method
    'Maximum likelihood of the exponential family'
    """
    valid = options_of(method)
    given = {
        name: value
        for name, value in options.items()
        if value is not None and not (name == "cure" and value is False)
    }
    for name in given:
        if name not in valid:
            able = [each for each in METHODS if name in options_of(each)]
            advice = f"The methods that take it are: {', '.join(able)}." if able else ""
            raise DataError(
                f"The method {method} takes no option {name!r}. "
                + (advice or f"Its options are: {', '.join(valid)}.")
            )
    if "correction" in valid and options.get("correction", "") in (None, "none"):
        given["correction"] = None
    if method == "mle" and "families" in given:
        if "family" in given:
            raise DataError("Give either family or families, not both.")
        given["family"] = given.pop("families")
    return _ESTIMATORS[method][0](cohort, **given)
