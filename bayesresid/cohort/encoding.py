"""Any column of a frame as numbers and text, and back. Nothing is pickled."""

import datetime as dt
import json
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

#: A value or a code for each row, what restores their type, and the labels of the codes.
type Encoded = tuple[NDArray[Any], dict[str, Any], bytes | None]

# The objects that JSON lacks, subclasses first: each type, its parts, and how they make one.
_OBJECTS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "timestamp": (pd.Timestamp, lambda x: [x.isoformat()], pd.Timestamp),
    "datetime": (dt.datetime, lambda x: [x.isoformat()], dt.datetime.fromisoformat),
    "date": (dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "time": (dt.time, lambda x: [x.isoformat()], dt.time.fromisoformat),
    "span": (pd.Timedelta, lambda x: [str(x)], pd.Timedelta),
    "timedelta": (dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
    "complex": (complex, lambda x: [x.real, x.imag], complex),
    "bytes": (bytes, lambda x: [x.hex()], bytes.fromhex),
    "period": (pd.Period, lambda x: [x.start_time, x.freqstr], pd.Period),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "tuple": (tuple, list, lambda *items: items),
    "list": (list | np.ndarray, list, lambda *items: list(items)),
    "dict": (dict, lambda x: list(x.items()), lambda *items: dict(items)),
}


def encode_columns(
    columns: Iterable[tuple[Any, pd.Series]],
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A dataset's variables for these named columns, and a description of each."""
    variables, layout = {}, []
    # netCDF restricts names, so covariates go by position.
    for position, (name, column) in enumerate(columns):
        values, kind, labels = encode(column)
        variables[f"covariate_{position}"] = ("row", values)
        if labels is not None:
            variables[f"labels_{position}"] = (f"byte_{position}", np.frombuffer(labels, np.uint8))
        layout.append({"name": name} | kind)
    return variables, layout


def encode(column: pd.Series) -> Encoded:
    dtype = column.dtype
    kind: dict[str, Any] = {"dtype": str(dtype)}
    if isinstance(dtype, pd.SparseDtype):
        return encode(column.sparse.to_dense())
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        return column.to_numpy().view(np.int64), kind, None
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return column.to_numpy({"b": np.int8, "f": np.float64}.get(dtype.kind, dtype)), kind, None
    if isinstance(dtype, pd.CategoricalDtype):
        codes, labels = column.cat.codes.to_numpy(), pd.Series(dtype.categories)
        kind |= {"ordered": bool(dtype.ordered), "categories": str(labels.dtype)}
    elif dtype == np.dtype(object) and pd.api.types.infer_dtype(column) != "string":
        # pandas cannot hash a list, and would take 1, 1.0 and True for one label.
        texts = column.map(lambda cell: json.dumps(_plain(cell)), na_action="ignore")
        codes, distinct = pd.factorize(texts)
        return codes, kind, f"[{','.join(distinct)}]".encode()
    elif isinstance(dtype, pd.ArrowDtype):
        codes, labels = np.arange(len(column)), column
    else:
        codes, distinct = pd.factorize(column)
        labels = pd.Series(distinct, dtype=dtype)
    if _is_plain(labels.dtype):
        return codes, kind, json.dumps([_plain(label) for label in labels.tolist()]).encode()
    table = pa.Table.from_pandas(labels.to_frame("labels"), preserve_index=False)
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as stream:
        stream.write_table(table)
    kind["arrow"] = "arrow" if isinstance(labels.dtype, pd.ArrowDtype) else "pandas"
    return codes, kind, sink.getvalue().to_pybytes()


def decode(values: NDArray[Any], kind: dict[str, Any], content: bytes | None) -> pd.Series:
    dtype = kind["dtype"]
    if content is None:
        return pd.Series(values.astype(np.dtype(dtype)))
    if "arrow" in kind:
        table = pa.ipc.open_stream(content).read_all()
        as_arrow = kind["arrow"] == "arrow"
        labels = table.to_pandas(
            types_mapper=pd.ArrowDtype if as_arrow else None, ignore_metadata=as_arrow
        )["labels"]
    else:
        own = kind["categories"] if dtype == "category" else dtype
        cells = json.loads(content, object_hook=_object)
        labels = pd.Series(cells, dtype=None if own == "str" else own)  # pandas 2 has no "str"
    if dtype == "category":
        categories = pd.Index(labels, dtype=labels.dtype).rename(None)
        return pd.Series(pd.Categorical.from_codes(values, categories, kind["ordered"]))
    taken = labels.array.take(values, allow_fill=True)
    return pd.Series(taken, dtype=object if dtype == "object" else None)


def _is_plain(dtype: Any) -> bool:
    """Whether JSON holds labels of this type, and its name restores it."""
    if isinstance(dtype, np.dtype):
        return dtype.kind not in "mM"
    if isinstance(dtype, pd.ArrowDtype):
        return False
    return isinstance(dtype, pd.StringDtype) or dtype.kind in "biuf"


def _plain(cell: Any) -> Any:
    """A cell as JSON holds it. An object of an unknown type is kept as its text."""
    if isinstance(cell, np.number | np.bool_) and not isinstance(cell, np.timedelta64):
        cell = cell.item()
    if cell is None or isinstance(cell, str | int | float):
        return cell
    if cell is pd.NA or cell is pd.NaT:
        return None
    for name, (kind, parts, _) in _OBJECTS.items():
        if isinstance(cell, kind):
            return {name: [_plain(part) for part in parts(cell)]}
    return str(cell)


def _object(tagged: dict[str, list[Any]]) -> Any:
    ((name, parts),) = tagged.items()
    return _OBJECTS[name][2](*parts)
