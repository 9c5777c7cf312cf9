"""Remove the bias that many slopes leave in the lifetime's own parameters, under late entry.

Each slope is uncertain, which spreads the lifetimes more, and each is fitted to the noise, which
spreads them less. In other designs the two about cancel. With late entry they do not, and the
median falls. A prior that depends on the data makes up the difference (Arellano and Bonhomme,
2006). Here it shifts the draws, as it would shift the centre of a normal posterior.
"""

import numpy as np

from bayesresid.families.lifetime import RESIDUAL
from bayesresid.inference.compiled import split
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.observation.spec import ModelSpec

#: With this many events for each slope on time, the median's bias is about 2% at most.
_ENOUGH_EVENTS = 50
_MOST_CENSORED = 2000


def is_biased(spec: ModelSpec) -> bool:
    effect, cohort = spec.effect("time"), spec.cohort
    slopes = 0 if effect is None else effect.size
    return cohort.any("given_entry") and cohort.n_events < _ENOUGH_EVENTS * slopes


def bias_shift(model: CohortModel, spec: ModelSpec, points: np.ndarray) -> np.ndarray:
    """What to add to each draw."""
    places = split(model.shapes, np.arange(points.shape[1])[None])
    centre = points.mean(0)

    def among(*names: str) -> np.ndarray:
        """The draws' departures from their centre in these variables, and 0 in the others."""
        own = np.concatenate([places[name].ravel() for name in names if name in places])
        return (points - centre) * np.isin(np.arange(len(centre)), own)

    chosen, copies = _sample_of_rows(spec)
    rows = spec.rows[chosen].within(nodes=16)
    slopes = np.vstack(
        [_axes(among(name), among(name)) for name in ("time", "shape") if name in places]
    )
    weight = copies * rows.weight
    squared_weight = weight * rows.weight / spec.cohort.counts[chosen]

    def informations(point: np.ndarray) -> np.ndarray:
        """Along each slope: the likelihood's curvature, and the variance of its score."""
        values = model.at(np.r_[[point], point + slopes, point - slopes]).log_likelihood(rows)
        ahead, behind = np.split(values[1:] - values[0], 2)
        return np.array([-(ahead + behind) @ weight, (ahead - behind) ** 2 @ squared_weight / 4])

    # A slope that its prior holds near zero is hardly fitted to the noise.
    fitted = informations(centre)[1].clip(max=1)

    def log_prior(point: np.ndarray) -> float:
        curvature, variance = informations(point)
        return ((1 + fitted) @ curvature - variance.sum()) / 2

    # Only the scale and the inequality of lifetimes move. A finer shift would chase the noise.
    lifetime = model.at(points).lifetime
    features = np.hstack([lifetime.log_mean, lifetime.log_term(RESIDUAL, lifetime.log_mean)])
    own = _axes(among(*model.lifetime_prior.coordinates), features)
    low, middle, high = np.array([[log_prior(centre + k * x) for x in own] for k in (-0.5, 0, 0.5)])
    # Newton's step, since one extreme row can make that prior very steep on one side.
    return ((high - low) / (1 + 4 * (2 * middle - low - high).clip(0))) @ own


def _axes(departures: np.ndarray, features: np.ndarray) -> np.ndarray:
    """How the draws move with one sd of each principal component of their features."""
    components, sizes, _ = np.linalg.svd(features - features.mean(0), full_matrices=False)
    return components[:, sizes > 1e-8].T @ departures / np.sqrt(len(departures))


def _sample_of_rows(spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    """Every event and some of the censored, with the number of rows that each stands for."""
    events, censored = (np.flatnonzero(x) for x in (spec.cohort.event, ~spec.cohort.event))
    some = np.random.default_rng(0).permutation(censored)[:_MOST_CENSORED]
    copies = np.repeat([1, len(censored) / max(len(some), 1)], [len(events), len(some)])
    return np.r_[events, some], copies
