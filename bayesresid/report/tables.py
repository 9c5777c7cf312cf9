"""Tables as CSV files that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import Any

import pandas as pd

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A named index becomes the first columns, and an unnamed one is left out."""
    table = table.reset_index(drop=table.index.names == [None])
    text = table.select_dtypes(exclude=["number", "bool"])
    table = table.assign(**{name: column.map(no_formula) for name, column in text.items()})
    table.rename(columns=no_formula).to_csv(path, index=False)


def no_formula(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula.

    >>> no_formula("=1+1"), no_formula("-1.5"), no_formula("men")
    ("'=1+1", '-1.5', 'men')
    """
    if not (isinstance(cell, str) and cell.lstrip().startswith(_STARTS_A_FORMULA)):
        return cell
    return cell if cell.removeprefix("-").replace(".", "", 1).isdecimal() else f"'{cell}"
