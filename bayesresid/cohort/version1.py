"""A cohort's dataset of format 1, in today's layout.

Users can save such a dataset by itself, so it is converted here and not with a result's file.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.cohort.encoding import encode_columns
from bayesresid.cohort.weighting import stratum_sizes


def migrated(rows: xr.Dataset) -> xr.Dataset:
    """A dataset of a later format is returned as it is."""
    details = json.loads(rows.attrs["cohort"])
    if "causes" in details:
        return rows
    # A survey without clusters had one for each row, which is the same only without counts.
    if "cluster" in rows and "counts" not in rows and (np.diff(rows["cluster"]) > 0).all():
        rows = rows.drop_vars("cluster")
    if "stratum" in rows:
        cluster = rows["cluster"].to_numpy() if "cluster" in rows else None
        counts = rows["counts"].to_numpy() if "counts" in rows else np.ones(rows.sizes["row"])
        sizes = stratum_sizes(rows["stratum"].to_numpy(), cluster, counts)
        rows = rows.assign(stratum_size=("row", sizes))
    variables, layout = encode_columns(
        (kind["name"], _covariate(rows, position, kind))
        for position, kind in enumerate(details["covariates"])
    )
    details |= {"covariates": layout, "causes": [], "onset_rate": None}
    rows = rows.drop_vars([name for name in rows if str(name).startswith("labels_")])
    return rows.assign(variables).assign_attrs(cohort=json.dumps(details))


def _covariate(rows: xr.Dataset, position: int, kind: dict[str, Any]) -> pd.Series:
    values, dtype = rows[f"covariate_{position}"].to_numpy(), kind["dtype"]
    if "zone" in kind:
        # A zone of dateutil's was written as the path of its file.
        zone = kind["zone"].removesuffix("')").split("zoneinfo/")[-1].replace("tzutc()", "UTC")
        return pd.Series(values.astype(dtype)).dt.tz_localize("UTC").dt.tz_convert(zone)
    if f"labels_{position}" not in rows:
        return pd.Series(values.astype(dtype))
    labels = json.loads(rows[f"labels_{position}"].to_numpy().tobytes())
    if dtype == "category":
        return pd.Series(pd.Categorical.from_codes(values, labels, kind["ordered"]))
    # pandas cannot parse the names of sparse types, and pandas 2 has no "str".
    inferred = dtype == "str" or dtype.startswith("Sparse")
    cells = pd.Series(labels, dtype=None if inferred else dtype)
    return cells.reindex(values).reset_index(drop=True)
