"""A table from delimited text."""

import csv
import io
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from bayesresid.cohort.columns import MAX_ROWS, check_rows
from bayesresid.cohort.labels import fold
from bayesresid.errors import DataError
from bayesresid.reading.cells import BLANKS, decimal_mark, is_ambiguous, patterns
from bayesresid.reading.header import HEAD, Rows, find_header, with_header
from bayesresid.reading.table import Table

_ENCODINGS = ("utf-8", "windows-1252")
#: A column of decimals with more distinct values than this is a measurement, and not labels.
_MOST_LABELS = 1000


def read_text(
    path: Path,
    wanted: Sequence[str],
    labels: Sequence[str],
    decimal: str | None,
    encoding: str | None,
) -> Table:
    raw = path.read_bytes()
    check_rows(raw.count(b"\n") - HEAD if len(raw) > MAX_ROWS else 0)
    encoding = encoding or UnicodeDammit(raw, user_encodings=_ENCODINGS).original_encoding
    text = io.TextIOWrapper(io.BytesIO(raw), encoding, newline="")
    lines = [line.removeprefix("\ufeff") for line in islice(text, HEAD)]
    if any("\0" in line for line in lines):
        raise DataError(f"{path} is not plain text. Check its extension, or give encoding=.")
    separator, head, width, position = _find_separator(lines, wanted)
    if not width:
        raise DataError(f"{path} is empty. It needs a header and at least one row.")
    header, *sample = head[position:]
    if not any("".join(row[len(header) :]).strip() for row in sample):
        # Separators that trail some rows make room for cells, but hold none.
        header = [*header, *[""] * (max(map(len, sample), default=0) - len(header))]

    hint, mark = (decimal, decimal) if decimal else _decimal_marks(sample, separator)
    # Columns that the parser could misread stay text, until the whole of each has been seen.
    doubtful = sample if mark is None else []
    as_text = {k: object for row in doubtful for k, cell in enumerate(row) if is_ambiguous(cell)}
    as_text |= {k: object for k, name in enumerate(header) if fold(name) in map(fold, labels)}
    read = partial(
        pd.read_csv,
        compression=None,
        sep=separator,
        decimal=mark if mark and mark != separator else ".",
        encoding=encoding,
        skiprows=position + 1,
        names=range(len(header)),
        index_col=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=list(BLANKS),
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            # Only a path is read on several cores, and a pipe cannot be read twice.
            source = path.absolute() if path.is_file() else io.BytesIO(raw)
            body = read(source, dtype=object if mark == separator else as_text or None)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        long = [i for i, row in enumerate(sample) if any(row[len(header) :])]
        cause = f"row {long[0] + position + 2} is longer than the header" if long else error
        raise DataError(
            f"The rows of {path} do not line up: {str(cause).strip()}. "
            f"Put quotes around cells that hold {separator!r}, and close every quote."
        ) from error
    # Two labels may be one number, as 1.1 and 1.10 are.
    if few := [k for k, column in body.items() if _may_be_labels(column)]:
        for k, spelt in read(io.BytesIO(raw), usecols=few, dtype=object).items():
            if spelt.nunique() > body[k].nunique():
                body[k] = spelt
    # Looking for padding cell by cell would take half as long as reading the file did.
    edges = [b" " + end for end in (separator.encode(), b"\r", b"\n", b'"')] + [b'" ']
    padded = (
        any(byte in raw for byte in b"\x00\x80\xa0#")  # UTF-16, spaces beyond ASCII, and #N/A.
        or (separator != "\t" and b"\t" in raw)
        or (b" " in raw and (raw.endswith(b" ") or any(edge in raw for edge in edges)))
    )
    return Table(with_header(body, header, position), decimal_hint=hint, may_be_padded=padded)


def _may_be_labels(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and 0 < column.iloc[: 2 * _MOST_LABELS].nunique() < _MOST_LABELS


def _find_separator(lines: list[str], wanted: Sequence[str]) -> tuple[str, Rows, int, int]:
    """The separator that gives the best header, the rows, and that header's width and position."""
    found = []
    # A single column ties on every separator. The comma loses, as it may be the decimal mark.
    for rank, separator in enumerate(",|;\t"):
        head = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        (names, width), position = find_header(head, wanted)
        found.append((names, width, rank, (separator, head, width, position)))
        if names == len(set(wanted)) > 1:
            break
    return max(found)[-1]


def _decimal_marks(sample: Rows, separator: str) -> tuple[str | None, str | None]:
    """The decimal mark that the cells show, and the one to parse with; None where in doubt."""
    cells = patterns(cell for row in sample for cell in row)
    shown = decimal_mark(cells)
    unclear = "".join(filter(is_ambiguous, cells))
    if shown == separator and "." in unclear:  # A quoted "1,2" may be a list, and not a number.
        return None, None
    # Semicolons belong to the locales in which 1.234 may be over a thousand.
    in_doubt = separator == ";" or "," in unclear
    return shown, shown or (None if in_doubt else ".")
