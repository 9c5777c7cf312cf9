"""A cohort's state as an xarray Dataset of numbers and JSON, which netCDF stores whole."""

import json
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bayesresid.cohort.encoding import decode, encode_columns
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.version1 import migrated
from bayesresid.errors import DataError


def _defaults(time: NDArray[Any], event: NDArray[Any], time_before: Any) -> dict[str, Any]:
    """The columns of a plain forward cohort, which need not be stored."""
    n = len(time)
    return {
        "lower": time,
        "upper": np.where(event, time, np.inf),
        "time_before": np.full(n, np.nan),
        "before": np.full(n, np.nan) if time_before is None else np.array(time_before),
        "before_width": np.zeros(n),
        "start": np.zeros(n),
        "truncation": np.full(n, np.inf),
        "cut_off": np.zeros(n, bool),
        "cause": None,
        "design": np.zeros(n, dtype=np.int8),
        "counts": np.ones(n),
        "weights": None,
        "stratum": None,
        "cluster": None,
        "stratum_size": None,
    }


def to_dataset(state: dict[str, Any], description: str) -> xr.Dataset:
    variables = {"time": ("row", state["time"]), "event": ("row", state["event"].astype(np.int8))}
    for name, default in _defaults(state["time"], state["event"], state["time_before"]).items():
        values = state[name]
        if values is not None and (default is None or not np.array_equal(values, default, True)):
            variables[name] = ("row", values)
    frame = state["_covariates"]
    covariates, layout = encode_columns(() if frame is None else frame.items())
    variables |= covariates
    details = {"unit": state["unit"], "notes": state["notes"], "covariates": layout}
    details |= {"causes": state["causes"], "onset_rate": msgspec.to_builtins(state["onset_rate"])}
    return xr.Dataset(variables, attrs={"description": description, "cohort": json.dumps(details)})


def from_dataset(dataset: xr.Dataset) -> dict[str, Any]:
    try:
        dataset = migrated(dataset)
        details = json.loads(dataset.attrs["cohort"])
        time, event = np.array(dataset["time"], float), np.array(dataset["event"], bool)
        state = {"time": time, "event": event} | {
            name: np.array(dataset[name]) if name in dataset else default
            for name, default in _defaults(time, event, dataset.get("time_before")).items()
        }
        columns = []
        for position, kind in enumerate(details["covariates"]):
            labels = dataset.get(f"labels_{position}")
            content = None if labels is None else labels.to_numpy().tobytes()
            column = decode(np.array(dataset[f"covariate_{position}"]), kind, content)
            columns.append(column.rename(kind["name"]))
        return state | {
            "_covariates": pd.concat(columns, axis=1) if columns else None,
            "causes": tuple(details["causes"]),
            "onset_rate": msgspec.convert(details["onset_rate"], OnsetRate | None),
            "unit": details["unit"],
            "notes": tuple(details["notes"]),
        }
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise DataError(f"This is not a stored cohort, or it is damaged: {error}") from error
