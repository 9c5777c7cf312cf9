"""A table from each kind of file, through the library for that kind."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bayesresid.cohort.columns import check_rows
from bayesresid.cohort.frames import as_frame
from bayesresid.errors import DataError
from bayesresid.reading.statistical import PROGRAMS, read_statistical
from bayesresid.reading.table import Table
from bayesresid.reading.text import read_text
from bayesresid.reading.workbook import read_workbook

MAX_BYTES = 4 * 2**30
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FORMATS = "CSV, TSV, Excel, Parquet, Stata, SPSS or SAS"


def read_table(
    path: Path,
    wanted: Sequence[str],
    *,
    labels: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read a file whose header holds the `wanted` names. Those in `labels` keep their spelling."""
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in _SPREADSHEETS:
        raise DataError(f"{path} is not a workbook, so it has no sheets. Leave out sheet=.")
    try:
        path = path.expanduser()
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is past the limit of 4 GB. Save only the columns you need.")
        if suffix in _SPREADSHEETS:
            return read_workbook(path, wanted, sheet)
        if suffix in PROGRAMS:
            return read_statistical(path, encoding)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return read_text(path, wanted, labels, decimal, encoding)
    except DataError, ImportError, MemoryError:
        raise
    except OSError as error:
        raise DataError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from error
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise DataError(
            f"Cannot read {path}: {str(error).strip()}. Check that it is a whole {_FORMATS} file "
            "with the right extension and, for text, its encoding=."
        ) from error


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_rows(file.metadata.num_rows)
        frame = as_frame(file.read().to_pandas(), "The file")
    frame = frame.reset_index(drop=frame.index.names == [None])
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Table(frame, "record")
