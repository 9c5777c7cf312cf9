"""Many small arrays as one vector of bytes, since each netCDF variable costs milliseconds."""

import math
from typing import Any

import numpy as np
import xarray as xr

#: Where an array lies: its first byte, its NumPy type and its shape.
type Place = dict[str, Any]


class Packer:
    def __init__(self) -> None:
        self._chunks: list[np.ndarray] = []
        self._size = 0

    def array(self, values: np.ndarray) -> Place:
        if values.dtype.kind in "OUT":
            return {"text": values.tolist()}
        place = {"start": self._size, "type": values.dtype.str, "shape": values.shape}
        padding = np.zeros(-values.nbytes % 8, np.uint8)
        self._chunks += [np.ravel(values).view(np.uint8), padding]
        self._size += values.nbytes + len(padding)
        return place

    def table(self, table: xr.Dataset) -> dict[str, Any]:
        def variables(named: Any) -> dict[str, Any]:
            return {name: [each.dims, self.array(each.to_numpy())] for name, each in named.items()}

        return {"data": variables(table), "coords": variables(table.coords), "attrs": table.attrs}

    def packed(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, np.uint8), *self._chunks])


class Unpacker:
    def __init__(self, packed: np.ndarray) -> None:
        self._packed = packed

    def array(self, place: Place) -> np.ndarray:
        if "text" in place:
            return np.array(place["text"])
        count = math.prod(place["shape"])
        return np.frombuffer(self._packed, place["type"], count, place["start"]).reshape(
            place["shape"]
        )

    def table(self, saved: dict[str, Any]) -> xr.Dataset:
        data, coords = (
            {name: (dims, self.array(place)) for name, (dims, place) in saved[part].items()}
            for part in ("data", "coords")
        )
        return xr.Dataset(data, coords, saved["attrs"])
