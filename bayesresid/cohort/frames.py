"""One kind of table from the several that users hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresid.cohort.columns import counted
from bayesresid.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


def as_frame(table: Any, argument: str) -> pd.DataFrame:
    """A pandas frame with text for column names, from a pandas or polars frame or a dict."""
    import pandas as pd

    if isinstance(table, pd.Series):
        table = table.to_frame()
    elif isinstance(table, Mapping):
        try:
            only_scalars = all(np.ndim(value) == 0 for value in table.values())
            table = pd.DataFrame(dict(table), index=[0] if only_scalars else None)
        except ValueError as error:
            raise DataError(f"The columns of {argument} must be flat and of one length.") from error
    elif hasattr(table, "to_pandas"):
        table = table.to_pandas()
    if not isinstance(table, pd.DataFrame):
        raise DataError(
            f"{argument} must be a data frame or a dict of columns, not {type(table).__name__}."
        )
    table = table.copy(deep=False)
    table.columns = pd.Index([str(name) for name in table.columns])
    return table


def covariate_frame(covariates: Any, n: int) -> pd.DataFrame | None:
    if covariates is None:
        return None
    frame = as_frame(covariates, "covariates")
    if frame.columns.empty:
        return None
    if len(frame) != n:
        raise DataError(
            f"covariates has {counted(len(frame), 'row')} but time has {n:,}. Give one a row."
        )
    return frame.reset_index(drop=True)
