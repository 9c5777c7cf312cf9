"""Numbers and labels from cells of text, however a locale or a spreadsheet wrote them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesresid.cohort.columns import Floats, Origin, factorize
from bayesresid.cohort.labels import fold

# Not pandas' own list, which takes the level "None" for a blank.
BLANKS = frozenset({"", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>"})
#: What stands for a formula that a program wrote, and no spreadsheet has calculated.
NO_VALUE = "#FORMULA WITHOUT A VALUE!"
# A spreadsheet's errors, in any of its languages: #DIV/0!, #NAME?, #WERT!, #N/A, #NV.
_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/ .]*[!?]|#(N/A|NV|N/D|N/B|N\.A\.|#+)|Err:\d{3}")
_SPAN = re.compile(r"(\d{1,5} days?,? )?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?|\d{1,5} days?", re.ASCII)


def _numeral(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands}\s'’]\d{{3}})+|\d+)"
    return re.compile(
        rf"[-+−]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)",
        re.I,
    )


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_NARROW = str.maketrans("０１２３４５６７８９．，－＋", "0123456789.,-+")
_TO_ONES = str.maketrans("23456789", "1" * 8)
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", other: None, "−": "-"} | dict.fromkeys(" \xa0\u202f\u2009'’"))
    for mark, other in (".,", ",.")
}


def patterns(cells: Iterable[str]) -> set[str]:
    """The cells with 1 for each digit but 0. They show the same marks, and are far fewer."""
    return set("\0".join(cells).translate(_TO_ONES).split("\0"))


def marks_of(cell: Any) -> str:
    """The decimal marks under which a cell is a number."""
    if not isinstance(cell, str):
        return ""
    cell = cell.strip().translate(_NARROW)
    return "".join(mark for mark, numeral in _NUMERALS.items() if numeral.fullmatch(cell))


def is_ambiguous(cell: Any) -> bool:
    """Whether a cell is like 1,234: one number to some readers, and another to the rest."""
    return marks_of(cell) == ".," and ("," in cell or "." in cell)


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The one decimal mark that these cells show, if there is one."""
    shown = {marks_of(cell) for cell in cells} & {".", ","}
    return shown.pop() if len(shown) == 1 else None


def holds_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OU" and column.dtype != "category"


def tidy_text(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The cells without surrounding spaces and, by position, those with a spreadsheet's error.

    Errors, and every spelling of a blank, become missing.
    """
    try:
        codes, labels = pd.factorize(column)
    except TypeError:  # Cells that hold lists are not text.
        return column, column.iloc[:0]
    given = labels.tolist()
    stripped = [cell.strip() if isinstance(cell, str) else cell for cell in given]
    if (cells := [None if cell in BLANKS else cell for cell in stripped]) != given:
        column = _spread(cells, codes, column)
    is_error = [isinstance(cell, str) and bool(_ERROR.fullmatch(cell)) for cell in cells]
    wrong = np.array([*is_error, False])[codes]
    errors = column[wrong].set_axis(np.flatnonzero(wrong))
    return column.mask(wrong).infer_objects() if len(errors) else column, errors


def _spread(cells: list[Any], codes: NDArray[np.intp], like: pd.Series) -> pd.Series:
    """A column from its distinct cells, and each row's place among them."""
    return pd.Series(np.array([*cells, None], dtype=object)[codes], like.index, name=like.name)


def as_spans(column: pd.Series) -> pd.Series | None:
    """A column of durations, typed or written as 36:30:00. In 36:30 the unit is unclear."""
    if column.dtype.kind == "m":
        return column
    if not holds_text(column) or not (known := column.notna()).any():
        return None
    if not all(_SPAN.fullmatch(str(x)) for x in column[known]):
        return None
    return pd.to_timedelta(column.map(str, na_action="ignore"))


def spellings(column: pd.Series, mark: str) -> pd.Series:
    """Numerals as Python writes them, but with their own zeros and exponents."""
    codes, cells = factorize(column)
    return _spread([fold(str(cell).translate(_TO_PYTHON[mark])) for cell in cells], codes, column)


def parse_numbers(column: pd.Series, origin: Origin, mark: str | None) -> Floats:
    """A text column's numbers, with this decimal mark or with none that is known."""
    codes, cells = factorize(column)

    def refuse(flags: list[bool], fault: str, fix: str) -> None:
        origin.refuse(np.array([*flags, False])[codes], "cells", fault, fix, column)

    values = [_number(cell, mark or ".") for cell in cells]
    fix = f"Write a plain number there, with {mark or '.'!r} for decimals, or leave it blank."
    if any(":" in str(cell) for cell, value in zip(cells, values, strict=True) if value is None):
        fix += " Durations need hours, minutes and seconds in every row, as in 36:30:00."
    refuse([value is None for value in values], "is not a number", fix)
    if mark is None:
        fix = 'Say which mark is the decimal one with decimal="," or decimal=".".'
        refuse([is_ambiguous(cell) for cell in cells], "is ambiguous", fix)
    return np.array([*values, np.nan], dtype=float)[codes]


def _number(cell: Any, mark: str) -> float | None:
    try:
        if isinstance(cell, str):
            cell = cell.translate(_NARROW)
            is_numeral = _NUMERALS[mark].fullmatch(cell)
            return float(cell.translate(_TO_PYTHON[mark])) if is_numeral else None
        return None if isinstance(cell, bool | np.bool_) else float(cell)
    except TypeError, ValueError, OverflowError:
        return None
