"""The ways of sampling lifetimes. All other code reads this table, and never asks for a design."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.columns import Flags, listing
from bayesresid.cohort.labels import fold
from bayesresid.errors import DataError


class Law(IntEnum):
    """How an observed time is distributed, up to a constant, where onsets come at the rate g."""

    LIFETIME = 0
    """From onset to the event: f(t)."""
    RESIDUAL = 1
    """From entry to the event, over all onsets: ∫ g(a) f(a + t) da, which is S(t) if g is 1."""
    AGE = 2
    """From onset to entry: g(t) S(t)."""
    WHOLE = 3
    """The whole length of a prevalent case: f(t) ∫₀ᵗ g, which is t f(t) if g is 1."""


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """A row's likelihood is the chance of its time under `law`, over its chance to be sampled."""

    #: The name of its design, as users write it.
    design: str
    #: What the rows are, in a cohort's description and in a paper's methods.
    times: str
    in_methods: str
    law: Law
    #: The law of a row that was censored by the end of its follow-up.
    censored_law: Law
    #: The law that gives the chance of being sampled.
    normaliser: Law
    #: Whether the recorded time runs from entry, so that a time before entry can go with it.
    from_entry: bool = False
    #: Whether the likelihood adds the time before entry to the recorded time.
    uses_onset: bool = False
    #: Whether it is conditional on being alive at entry, and so assumes nothing about onsets.
    given_entry: bool = False
    #: Whether it rests on the rate of onsets, which by default is taken to be steady.
    needs_onset_rate: bool = False
    #: Whether rows are followed up, and so need an event flag and can show a cause.
    followed: bool = True
    allows_cure: bool = False
    #: Whether times end at a `window`, over which new cases are spread evenly.
    windowed: bool = False
    #: How far the rows pin down the typical residual time (1), and not the mean lifetime (0).
    size_bias: float = 0.0

    @property
    def residual(self) -> bool:
        """Whether steady onsets give the recorded times the density S(t) / μ."""
        return self.law in (Law.RESIDUAL, Law.AGE) and not self.windowed

    @property
    def whole_length(self) -> bool:
        return self.law == Law.WHOLE

    @property
    def takes_growth(self) -> bool:
        """Whether a rate of onsets that is not steady can be given."""
        return self.needs_onset_rate and not self.windowed

    @property
    def product_limit(self) -> bool:
        """Whether Kaplan–Meier's curve, with any late entry, estimates the curve from onset."""
        return not self.needs_onset_rate


FORWARD = Scheme(
    design="forward",
    times="residual times from entry (forward)",
    in_methods="residual times from entry into a prevalent cohort",
    law=Law.RESIDUAL,
    censored_law=Law.RESIDUAL,
    normaliser=Law.RESIDUAL,
    from_entry=True,
    needs_onset_rate=True,
    allows_cure=True,
    size_bias=1.0,
)
BACKWARD = Scheme(
    design="backward",
    times="current durations (backward)",
    in_methods="current durations",
    law=Law.AGE,
    censored_law=Law.AGE,
    normaliser=Law.AGE,
    needs_onset_rate=True,
    followed=False,
    size_bias=1.0,
)
KNOWN_ONSET = Scheme(
    design="length-biased",
    times="times from entry with a known onset (length-biased)",
    in_methods="length-biased lifetimes with known onsets",
    law=Law.LIFETIME,
    censored_law=Law.LIFETIME,
    normaliser=Law.RESIDUAL,
    from_entry=True,
    uses_onset=True,
    needs_onset_rate=True,
    size_bias=0.75,
)
WHOLE_LENGTH = Scheme(
    design="length-biased",
    times="whole lengths from onset (length-biased)",
    in_methods="length-biased lifetimes",
    law=Law.WHOLE,
    censored_law=Law.LIFETIME,  # follow-up censors only the part after entry
    normaliser=Law.WHOLE,
    needs_onset_rate=True,
    size_bias=0.75,
)
INCIDENT = Scheme(
    design="incident",
    times="times from onset (incident)",
    in_methods="lifetimes followed from onset",
    law=Law.LIFETIME,
    censored_law=Law.LIFETIME,
    normaliser=Law.LIFETIME,
    allows_cure=True,
)
DELAYED_ENTRY = Scheme(
    design="delayed-entry",
    times="lifetimes with a known onset, followed from a later entry (delayed entry)",
    in_methods="lifetimes with delayed entry (left truncation)",
    law=Law.LIFETIME,
    censored_law=Law.LIFETIME,
    normaliser=Law.LIFETIME,
    from_entry=True,
    uses_onset=True,
    given_entry=True,
    allows_cure=True,
    size_bias=0.75,
)
WAITING_TIME = Scheme(
    design="waiting-time",
    times="waiting times to the first event in a window",
    in_methods="waiting times to a first event",
    law=Law.RESIDUAL,
    censored_law=Law.RESIDUAL,
    normaliser=Law.RESIDUAL,
    needs_onset_rate=True,
    followed=False,
    windowed=True,
    size_bias=1.0,
)

SCHEMES = (FORWARD, BACKWARD, KNOWN_ONSET, INCIDENT, DELAYED_ENTRY, WAITING_TIME, WHOLE_LENGTH)
#: A design's place here is its code, which saved cohorts hold. New ones go at the end.
DESIGNS = tuple(dict.fromkeys(scheme.design for scheme in SCHEMES))
DESIGN_NAMES = listing(DESIGNS)


def design_named(name: Any) -> int | None:
    """The code of a design, however its name is spelt."""
    label = fold(name).replace("_", "-").replace(" ", "-")
    return DESIGNS.index(label) if label in DESIGNS else None


def scheme_of(design: int, *, onset_known: bool = True) -> Scheme:
    """A design that has a scheme with onsets and one without is told apart by that."""
    own = [scheme for scheme in SCHEMES if scheme.design == DESIGNS[design]]
    return next((scheme for scheme in own if scheme.uses_onset == onset_known), own[0])


def scheme_named(design: Any) -> Scheme:
    if (code := design_named(design)) is None:
        raise DataError(f"Unknown design {design!r}. The designs are {DESIGN_NAMES}.")
    return scheme_of(code)


def default_design(*, onsets_known: bool) -> str:
    return (DELAYED_ENTRY if onsets_known else FORWARD).design


def without_onset() -> int:
    """The design of a row that is timed from entry, and whose onset is unknown."""
    return DESIGNS.index(FORWARD.design)


def scheme_codes(design: NDArray[np.int8], onset_known: Flags) -> NDArray[np.int8]:
    """Each row's place in `SCHEMES`."""
    places = [
        [SCHEMES.index(scheme_of(code, onset_known=known)) for known in (False, True)]
        for code in range(len(DESIGNS))
    ]
    return np.array(places, np.int8).ravel()[2 * design + onset_known]


def present(codes: NDArray[np.int8]) -> tuple[Scheme, ...]:
    return tuple(SCHEMES[code] for code in np.flatnonzero(np.bincount(codes)))


def trait(name: str, codes: NDArray[np.int8]) -> NDArray[Any]:
    """One column of the table, for each row."""
    column = np.array([getattr(scheme, name) for scheme in SCHEMES])
    return (column.astype(np.int8) if column.dtype.kind == "i" else column)[codes]
