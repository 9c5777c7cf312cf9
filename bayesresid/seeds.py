"""Seeds that a paper can state."""

from typing import Any

import numpy as np

from bayesresid.errors import DataError


def resolve_seed(random_seed: Any) -> int:
    """A seed that can be written down, also when the user gave none, or gave a generator."""
    if isinstance(random_seed, np.random.Generator) or random_seed is None:
        return int(np.random.default_rng(random_seed).integers(2**31))
    if not (isinstance(random_seed, int | np.integer) and random_seed >= 0):
        raise DataError(f"random_seed must be a whole number from 0 up, not {random_seed!r}.")
    return int(random_seed)
