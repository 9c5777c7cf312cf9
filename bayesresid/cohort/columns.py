"""Checks on one column at a time, with errors that point to the user's own column and row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.labels import positions_of
from bayesresid.errors import DataError

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Origin:
    """Where arrays came from: each argument's column, each row's label, and how they were read."""

    columns: Mapping[str, str] = field(default_factory=dict)
    rows: Sequence[Any] | None = None
    row_word: str = "index"
    notes: tuple[str, ...] = ()
    #: Whether `time` is a stop less a start, which were recorded as times from onset.
    start_stop: bool = False
    #: For each row, the size of its stratum before any rows were left out: see `stratum_sizes`.
    stratum_sizes: Floats | None = None
    #: The event column's values before any rows were left out, with the file's name for each.
    event_names: Mapping[Any, str] = field(default_factory=dict)

    def name(self, argument: str) -> str:
        return f"Column {self.columns[argument]!r}" if argument in self.columns else argument

    def locate(self, bad: Flags, values: Any = None) -> str:
        """Say how many rows are flagged, and where the first one is."""
        first, count = int(np.argmax(bad)), int(np.count_nonzero(bad))
        place = f"{self.row_word} {first if self.rows is None else self.rows[first]}"
        if values is not None:
            place += f" ({show(np.asarray(values)[first])})"
        return f"in 1 row, at {place}" if count == 1 else f"in {count:,} rows, first at {place}"

    def refuse(self, bad: Flags, argument: str, fault: str, fix: str, values: Any = None) -> None:
        """Raise a DataError if any row is flagged."""
        if bad.any():
            raise DataError(f"{self.name(argument)} {fault} {self.locate(bad, values)}. {fix}")

    def refuse_missing(self, missing: Flags, argument: str) -> None:
        how = "drop those rows with drop_missing=True" if self.columns else "leave those rows out"
        self.refuse(missing, argument, "is missing", f"Fill in the values, or {how}.")


def show(value: Any) -> str:
    """A value as a message quotes it."""
    if isinstance(value, float | np.floating):
        return f"{value:.10g}"
    return repr(str(value)[:60]) if isinstance(value, str) else str(value)[:60]


def listing(values: Iterable[Any], most: int = 12) -> str:
    """Values as a message lists them."""
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(show(value) for value in values[:most]) + rest


def counted(count: float | np.number, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def find_column(name: str, columns: Iterable[Any]) -> Any:
    """The column of this name, or else the only one that differs from it in case or spaces."""
    columns = list(columns)
    matches = [columns[position] for position in positions_of(name, columns)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DataError(f"{len(matches)} columns are called {name!r}. Give each its own name.")
    if not columns:
        raise DataError(f"There is no column {name!r}, nor any other. Give them as covariates=.")
    close = get_close_matches(str(name), [str(column) for column in columns], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise DataError(f"There is no column {name!r}.{hint} The columns are: {listing(columns, 30)}.")


def vector(values: Any, argument: str, origin: Origin, length: int | None = None) -> NDArray[Any]:
    """One value a row. A scalar stands for every row once the length is known."""
    name = origin.name(argument)
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()  # Masked values become None.
    try:
        # NumPy would turn a NaN in a list of words into the word "nan".
        array = np.asarray(values)
        if array.dtype.kind == "U" and isinstance(values, list | tuple):
            array = np.asarray(values, dtype=object)
    except ValueError as error:
        raise DataError(f"{name} must be a flat sequence with one value a row.") from error
    if array.ndim == 0 and length is not None:
        return np.full(length, array)
    if array.ndim != 1:
        raise DataError(f"{name} must have one value a row, but its shape is {array.shape}.")
    if length is not None and len(array) != length:
        raise DataError(
            f"{name} has {counted(len(array), 'value')} but time has {length:,}. "
            "Give one value a row."
        )
    return array


def numbers(
    values: Any, argument: str, origin: Origin, length: int | None = None, *, blanks: bool = False
) -> Floats:
    """A fresh array of finite numbers, none negative. With `blanks`, NaN may stand for unknown."""
    result = as_floats(vector(values, argument, origin, length), argument, origin)
    if not blanks:
        origin.refuse_missing(np.isnan(result), argument)
    fix = "Correct the values or leave those rows out."
    origin.refuse(np.isinf(result), argument, "is infinite", fix)
    origin.refuse(result < 0, argument, "is negative", fix, result)
    return result


def as_floats(array: NDArray[Any], argument: str, origin: Origin) -> Floats:
    if array.dtype.kind in "iuf":
        return widened(array)
    if array.dtype.kind in "bcmM":
        hint = " For dates, use read_cohort with entry= and exit=." * (array.dtype.kind == "M")
        raise DataError(f"{origin.name(argument)} must hold numbers, not {array.dtype}.{hint}")
    import pandas as pd

    result = np.array(
        pd.to_numeric(pd.Series(array, dtype=object), errors="coerce"), dtype=np.float64
    )
    unread = np.isnan(result) & ~pd.isna(array)
    origin.refuse(unread, argument, "is not a number", "Write plain numbers there.", array)
    return result


def widened(array: NDArray[Any]) -> Floats:
    """In double precision. A single-precision 2.3 becomes 2.3, and not 2.29999995."""
    result = array.astype(np.float64)
    if array.dtype != np.float32:
        return result
    with np.errstate(all="ignore"):
        magnitude = np.floor(np.log10(np.abs(result)))
        for digits in (7, 6):
            scale = 10.0 ** np.maximum(digits - 1 - magnitude, 0)
            short = np.round(array * scale) / scale
            result = np.where(short.astype(np.float32) == array, short, result)
    return result


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise DataError(
            f"There are more than {MAX_ROWS:,} rows, which is the limit. "
            "Merge equal rows and give their counts=."
        )


def factorize(array: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """Codes and distinct labels, in order of appearance. A missing value has code -1."""
    import pandas as pd

    try:
        codes, labels = pd.factorize(array)
    except TypeError:
        raise DataError("A column of labels holds lists. Give one value a cell.") from None
    return codes, list(labels)
