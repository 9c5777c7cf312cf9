"""Draws that may come from several families."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Ensemble[Batch]:
    """Batches of draws, and for each draw in order the batch that it comes from."""

    parts: tuple[Batch, ...]
    source: np.ndarray

    @staticmethod
    def of(batch: Any) -> Ensemble[Any]:
        return Ensemble((batch,), np.zeros(len(batch), np.int16))

    @staticmethod
    def pick(batches: list[Any], choice: np.ndarray) -> Ensemble[Any]:
        """Take draw s from the batch `choice[s]`."""
        used, source = np.unique(choice, return_inverse=True)
        return Ensemble(tuple(batches[k][choice == k] for k in used), source.astype(np.int16))

    def thinned(self, most: int) -> Ensemble[Batch]:
        """At most this many draws, evenly spaced."""
        keep = np.arange(len(self.source)) % -(-len(self.source) // most) == 0
        used, source = np.unique(self.source[keep], return_inverse=True)
        parts: Any = self.parts
        return Ensemble(tuple(parts[k][keep[self.source == k]] for k in used), source)

    def map[Other](self, change: Callable[[Batch], Other]) -> Ensemble[Other]:
        return Ensemble(tuple(map(change, self.parts)), self.source)

    def gather(self, quantity: Callable[[Batch], np.ndarray]) -> np.ndarray:
        """`quantity` of every draw, in order."""
        values = [quantity(part) for part in self.parts]
        gathered = np.empty((len(self.source), *values[0].shape[1:]))
        for k, each in enumerate(values):
            gathered[self.source == k] = each
        return gathered
