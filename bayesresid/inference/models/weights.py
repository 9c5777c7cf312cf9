"""The model of a stack's weights."""

from dataclasses import dataclass

import numpy as np

from bayesresid.numerics.arrays import Array


def simplex(values: np.ndarray) -> np.ndarray:
    """Weights from the coordinates in which PyMC samples a Dirichlet."""
    logits = np.concatenate([values, -values.sum(-1, keepdims=True)], axis=-1)
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@dataclass(frozen=True)
class WeightsModel:
    """w ~ Dirichlet(concentration), with likelihood Πᵢ Σₖ wₖ pᵢₖ over leave-one-out densities."""

    log_densities: np.ndarray  # (family, unit)
    counts: np.ndarray
    concentration: np.ndarray

    structure = ("weights",)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"weights": (len(self.concentration) - 1,)}

    @property
    def data(self) -> dict[str, np.ndarray]:
        densities = np.exp(self.log_densities - self.log_densities.max(0))
        return {"densities": densities, "counts": self.counts, "concentration": self.concentration}

    def declare(self, data: dict[str, Array]) -> None:
        import pymc as pm

        weights = pm.Dirichlet("weights", data["concentration"])
        pm.Potential("likelihood", data["counts"] * pm.math.log(weights @ data["densities"]))
