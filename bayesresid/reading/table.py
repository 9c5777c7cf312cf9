"""A table of raw columns that knows the user's own row numbers."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesresid.cohort.columns import Flags, Floats, Origin, factorize, find_column, widened
from bayesresid.cohort.labels import fold, label_text
from bayesresid.cohort.units import in_unit
from bayesresid.errors import DataError
from bayesresid.reading.cells import (
    as_spans,
    decimal_mark,
    holds_text,
    marks_of,
    parse_numbers,
    spellings,
    tidy_text,
)

_TOTALS = frozenset({"total", "totals", "total:", "sum", "grand total"})


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Indexed by the row numbers that the user sees."""
    row_word: str = "row"
    decimal_hint: str | None = None
    """The decimal mark for a column that does not show its own, or None if there is no telling."""
    decimal: str | None = None
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)
    column_labels: Mapping[str, str | None] = field(default_factory=dict)
    unreadable: Mapping[str, pd.Series] = field(default_factory=dict)
    """By column and position, the cells that are missing but not blank: errors and missing codes.

    A blank can mean "no end yet", and these never do.
    """
    positions: NDArray[np.intp] | None = None
    """Where the rows were before any were left out."""
    notes: tuple[str, ...] = ()
    may_be_padded: bool = True

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, name: str) -> str:
        return str(find_column(name, self.frame.columns))

    def origin(self, **columns: str) -> Origin:
        return Origin(columns, self.frame.index, self.row_word, self.notes)

    def refuse(self, name: str, rows: Flags, fault: str, fix: str, values: Any) -> None:
        self.origin(cells=name).refuse(rows, "cells", fault, fix, values)

    def noting(self, *notes: str) -> Table:
        return replace(self, notes=(*self.notes, *notes))

    def keep(self, rows: Flags) -> Table:
        if rows.all():
            return self
        return replace(self, frame=self.frame[rows], positions=self.places[rows])

    @property
    def places(self) -> NDArray[np.intp]:
        return np.arange(len(self)) if self.positions is None else self.positions

    def unread(self, name: str) -> pd.Series:
        """For each row, what an unreadable cell held."""
        return self.unreadable.get(name, pd.Series(dtype=object)).reindex(self.places)

    def names_of(self, name: str) -> dict[Any, str]:
        """A column's values, and the codes that only its labels list, each with its name."""
        codes = factorize(self.codes(name))[1]
        return {code: label_text(code) for code in codes} | dict(self.value_labels.get(name, {}))

    def tidied(self) -> Table:
        """Without stray spaces and, in a sheet or a text file, without empty rows or a total."""
        frame = self.frame.copy(deep=False)
        unreadable = dict(self.unreadable)
        for position, (name, column) in enumerate(self.frame.items() if self.may_be_padded else ()):
            if not holds_text(column):
                continue
            tidy, errors = tidy_text(column)
            if len(errors):
                unreadable[name] = errors
            if tidy is not column:
                frame.isetitem(position, tidy)
        table = replace(self, frame=frame, unreadable=unreadable)
        # Elsewhere an empty row is a person with missing values, not a gap in the layout.
        if self.row_word != "row":
            return table
        empty = np.ones(len(frame), dtype=bool)
        for _, column in frame.items():
            if not (empty := empty & column.isna().to_numpy()).any():
                break
        return table.keep(~empty)._without_total()

    def _without_total(self) -> Table:
        """Drop a last row that is called a total and does add up a column."""
        if len(self) < 3 or _TOTALS.isdisjoint(map(fold, self.frame.iloc[-1])):
            return self
        for _, column in self.frame.items():
            values = self.values(column)
            if values.dtype.kind in "iuf":
                *rest, last = values.to_numpy(dtype=float)
                if last > np.nanmax([0, *rest]) and np.isclose(np.nansum(rest), last, rtol=1e-3):
                    note = f"Left out row {self.frame.index[-1]}, which is a total."
                    return self.keep(np.arange(len(self)) < len(self) - 1).noting(note)
        return self

    def numbers(self, name: str) -> Floats:
        column = self.frame[name]
        if column.dtype.kind in "iuf":
            single = column.dtype.kind == "f" and column.dtype.itemsize == 4
            return widened(column.to_numpy(np.float32 if single else float, na_value=np.nan))
        if column.dtype.kind in "mM":
            raise DataError(
                f"Column {name!r} holds dates or spans, not numbers. "
                "Give dates as entry= and exit=, and a unit= for either."
            )
        return self._parse(column)

    def times(self, name: str, unit: str | None) -> Floats:
        """Numbers as they are, and durations in the unit."""
        if (spans := as_spans(self.frame[name])) is None:
            return self.numbers(name)
        return in_unit(spans.to_numpy(), "time", self.origin(time=name), unit)

    def codes(self, name: str) -> pd.Series:
        """A column's own values, whatever labels the file gives them."""
        return self._typed(self.frame[name])

    def values(self, column: pd.Series) -> pd.Series:
        """As `codes`, but with their labels in their place if each has one."""
        labels = self.value_labels.get(str(column.name))
        if labels and column.dropna().isin(list(labels)).all():
            levels = list(dict.fromkeys(labels[code] for code in sorted(labels, key=_code_order)))
            return column.map(labels).astype(pd.CategoricalDtype(levels))
        return self._typed(column)

    def _typed(self, column: pd.Series) -> pd.Series:
        """A column as numbers, if every cell is one."""
        if column.dtype == np.float32:
            return pd.Series(widened(column.to_numpy()), column.index, name=column.name)
        if not holds_text(column):
            return column
        if all(marks_of(cell) for cell in column.iloc[:100] if isinstance(cell, str)):
            with suppress(DataError, TypeError):
                numbers = pd.Series(self._parse(column), column.index, name=column.name)
                if numbers.nunique() == column.nunique():
                    return numbers
                # 1.1 and 1.10 are one number, but may be two labels.
                spelt = spellings(column, self._mark(column) or ".")
                return numbers if numbers.nunique() == spelt.nunique() else spelt
        return column

    def _parse(self, column: pd.Series) -> Floats:
        return parse_numbers(column, self.origin(cells=str(column.name)), self._mark(column))

    def _mark(self, column: pd.Series) -> str | None:
        return self.decimal or decimal_mark(factorize(column)[1]) or self.decimal_hint


def _code_order(code: Any) -> tuple[bool, Any]:
    """Numbers before the letters that Stata and SAS use for kinds of missing value."""
    return isinstance(code, str), code
