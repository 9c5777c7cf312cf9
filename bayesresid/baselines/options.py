"""What a baseline can take, and what it says of the rest."""

import numpy as np

from bayesresid.cohort import Cohort, Design
from bayesresid.errors import DataError

_ALTERNATIVES = "Maximum likelihood (mle) and the Bayesian stack can."


def refuse_option(method: str, name: str) -> DataError:
    mends = {
        "formula": f"{method} cannot take covariates (formula). {_ALTERNATIVES} "
        "For a curve in each group, use by.",
        "cure": f"{method} cannot take a cured share (cure). {_ALTERNATIVES}",
    }
    return DataError(mends.get(name, f"{method} takes no option {name!r}. Leave it out."))


def require_design(method: str, cohort: Cohort, *designs: Design) -> None:
    """Refuse rows of any other design, and truncated ones."""
    other = cohort.design[~np.isin(cohort.design, designs)]
    if other.size:
        raise DataError(
            f"{method} needs {' or '.join(each.label for each in designs)} times, and cannot "
            f"take {Design(other[0]).label} ones. {_ALTERNATIVES}"
        )
    if np.isfinite(cohort.truncation).any():
        raise DataError(
            f"{method} cannot take truncated times. {_ALTERNATIVES} Or use censor_at in place "
            "of truncate_at."
        )


def midpoint_notes(reader: str, cohort: Cohort) -> list[str]:
    count = int(cohort.counts[cohort.event & (cohort.lower < cohort.upper)].sum())
    note = f"{reader} reads an event within an interval at its midpoint ({count:,} of them)."
    return [note] if count else []
