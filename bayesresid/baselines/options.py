"""What a baseline can take, and what it says of the rest."""

from collections.abc import Callable

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.cohort.schemes import SCHEMES, Scheme
from bayesresid.errors import DataError
from bayesresid.observation.effects import KINDS, RandomIntercept, Target
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.record import Note

_ALTERNATIVES = "Maximum likelihood (mle) and the Bayesian stack can."


def refuse_option(method: str, name: str) -> DataError:
    messages = {
        "formula": f"{method} cannot take covariates (formula). {_ALTERNATIVES} "
        "For a curve in each group, use by.",
        "cure": f"{method} cannot take a cured share (cure). {_ALTERNATIVES}",
    }
    return DataError(messages.get(name, f"{method} takes no option {name!r}. Leave it out."))


def require_schemes(method: str, cohort: Cohort, able: Callable[[Scheme], bool]) -> None:
    """Refuse rows of any scheme that the method is not `able` to read, and truncated ones."""
    if other := [scheme for scheme in cohort.schemes if not able(scheme)]:
        names = " or ".join(dict.fromkeys(scheme.design for scheme in SCHEMES if able(scheme)))
        raise DataError(
            f"{method} needs {names} times, and cannot take {other[0].design} ones. {_ALTERNATIVES}"
        )
    refuse_truncation(method, cohort)
    if cohort.start.any() or cohort.onset_rate is not None:
        raise DataError(f"{method} cannot take start_at, growth or onset_counts. {_ALTERNATIVES}")


def refuse_truncation(method: str, cohort: Cohort) -> None:
    if cohort.is_truncated:
        raise DataError(
            f"{method} cannot take truncated times. {_ALTERNATIVES} Or use censor_at in place "
            "of truncate_at."
        )


def require_finite_effects(spec: ModelSpec) -> ModelSpec:
    """Refuse a model whose likelihood has no maximum."""
    event = spec.cohort.event
    for effect in spec.effects:
        if isinstance(effect, RandomIntercept):
            raise DataError("Only the Bayesian fits take random intercepts. Use fit, or C(column).")
        if not effect.names or KINDS[effect.kind].target == Target.BACKGROUND:
            continue
        whitened = spec.rows.covariates[effect.kind]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(whitened[:, event], ddof=0)))
        if variances[0] < 1e-10:
            # The events show nothing along this direction, so the rows that differ in it have none.
            loadings = np.abs(np.linalg.solve(effect.whitening, whitened @ whitened.T @ axes[:, 0]))
            sds = np.linalg.norm(np.linalg.inv(effect.whitening), axis=1)
            name = effect.names[np.argmax(loadings / sds)]
            raise DataError(
                f"There are no events at some values of {name!r}, so its effect has no finite "
                "maximum-likelihood estimate. Merge that group with another, or use the Bayesian "
                "fit, whose prior keeps the estimate finite."
            )
    return spec


def midpoint_notes(reader: str, cohort: Cohort) -> list[Note]:
    count = int(cohort.counts[cohort.event & (cohort.lower < cohort.upper)].sum())
    note = f"{reader} reads an event within an interval at its midpoint ({count:,} of them)."
    return [Note(note)] if count else []
