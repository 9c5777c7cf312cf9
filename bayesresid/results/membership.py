"""Which rows of a cohort belong to each group of `by=`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort import Cohort
from bayesresid.cohort.labels import label_text, several
from bayesresid.errors import DataError

MAX_GROUPS = 100


def members(cohort: Cohort, by: tuple[str, ...]) -> dict[str, np.ndarray]:
    """The rows of each group."""
    for name in by or (None,):
        if name not in cohort.covariate_names:
            valid = ", ".join(map(str, cohort.covariate_names)) or "none"
            raise DataError(
                f"There is no covariate {name!r} to group by. The covariates are: {valid}."
            )
    frame = cohort.keeping(by).covariates
    for name, missing in frame.isna().sum().items():
        if missing:
            raise DataError(
                f"The column {name!r} is missing in {missing} rows. Fill them in, or read the data "
                f"with covariates=[{name!r}] and drop_missing=True."
            )
    codes, values = zip(*(pd.factorize(frame[name], sort=True) for name in by), strict=True)
    present, group = np.unique(
        np.ravel_multi_index(codes, [*map(len, values)]), return_inverse=True
    )
    if len(present) > MAX_GROUPS:
        raise DataError(
            f"There are {len(present)} values of {' and '.join(map(repr, by))}, and the limit is "
            f"{MAX_GROUPS} groups. Use a formula."
        )
    places = zip(*np.unravel_index(present, [*map(len, values)]), strict=True)
    labels = [group_label([v[k] for v, k in zip(values, each, strict=True)]) for each in places]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise DataError(
            f"Different values of {' and '.join(map(repr, by))} are all written {repeated[0]!r}, "
            "so their groups could not be told apart. Recode them."
        )
    return {label: np.flatnonzero(group == k) for k, label in enumerate(labels)}


def weight_factors(cohort: Cohort, groups: Iterable[np.ndarray]) -> np.ndarray:
    """From each group's survey weights, which add up to its own size, to the whole cohort's."""
    return np.array([cohort.weight[rows].sum() / cohort.counts[rows].sum() for rows in groups])


def group_label(values: Any) -> str:
    """From a group's value, or its value in each column."""
    return ", ".join(map(label_text, several(values)))
