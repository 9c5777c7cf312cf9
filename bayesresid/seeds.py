"""Seeds that a paper can state."""

from typing import Any

import numpy as np

from bayesresid.validation import whole_number


def resolve_seed(random_seed: Any) -> int:
    """A seed that can be written down, also when the user gave none, or gave a generator."""
    if isinstance(random_seed, np.random.Generator) or random_seed is None:
        return int(np.random.default_rng(random_seed).integers(2**31))
    return whole_number("random_seed", random_seed, 0)
