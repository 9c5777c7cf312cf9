"""A mapping that a result can hand out without being changed through it."""

from collections.abc import Iterator, Mapping
from typing import Any

import xarray as xr

from bayesresid.nonparametric.rows import freeze_arrays


class Frozen[Value](Mapping[str, Value]):
    """A mapping that cannot be changed. A dataset comes out as a copy, of read-only arrays."""

    def __init__(self, items: Mapping[str, Value]) -> None:
        self._items: dict[str, Any] = dict(items)
        tables = [each for each in self._items.values() if isinstance(each, xr.Dataset)]
        freeze_arrays([each.data for table in tables for each in table.variables.values()])

    def __reduce__(self) -> Any:
        # Unpickled arrays can be written to, so they go through the constructor.
        return type(self), (self._items,)

    def __getitem__(self, name: str) -> Value:
        found = self._items[name]
        return found.copy() if isinstance(found, xr.Dataset) else found  # type: ignore[return-value]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)
