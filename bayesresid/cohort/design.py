"""How each row was sampled: the study design, and a survey's strata and clusters."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.columns import (
    Floats,
    Origin,
    counted,
    factorize,
    fold,
    listing,
    numbers,
    vector,
)
from bayesresid.errors import DataError


class Design(IntEnum):
    """What a row's time measures."""

    FORWARD = 0
    """From entry to the event, in someone whose onset came before entry."""
    BACKWARD = 1
    """From onset to the survey: the current duration."""
    LENGTH_BIASED = 2
    """From entry if the time before entry is known, and otherwise the whole length from onset."""
    INCIDENT = 3
    """From onset, in someone followed since onset."""

    @property
    def label(self) -> str:
        """The name that users write."""
        return self.name.lower().replace("_", "-")


_BY_NAME = {design.label: design for design in Design}
DESIGN_NAMES = listing(_BY_NAME)


def design_named(name: Any) -> Design | None:
    if isinstance(name, Design):
        return name
    return _BY_NAME.get(fold(name).replace("_", "-").replace(" ", "-"))


def design_codes(design: Any, origin: Origin, length: int) -> NDArray[np.int8]:
    """The design of each row, from one name or from one a row."""
    if isinstance(design, str | Design):
        if (named := design_named(design)) is None:
            raise DataError(f"Unknown design {design!r}. The designs are {DESIGN_NAMES}.")
        return np.full(length, named, dtype=np.int8)
    array = vector(design, "design", origin, length)
    if array.dtype.kind in "iu" and "design" not in origin.columns:
        # Numbers can be members of Design. In a file they are codes whose meaning is unknown.
        result = np.where(np.isin(array, list(Design)), array.astype(np.int8), -1)
    else:
        codes, labels = factorize(array)
        origin.refuse_missing(codes < 0, "design")
        result = np.array([-1 if (d := design_named(x)) is None else d for x in labels])[codes]
    origin.refuse(result < 0, "design", "is not a design", f"Use {DESIGN_NAMES}.", array)
    return result.astype(np.int8)


def survey_codes(
    strata: Any, clusters: Any, origin: Origin, length: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Stratum and cluster codes. Surveys reuse cluster labels in each stratum; the codes do not."""

    def encode(labels: Any, argument: str) -> NDArray[np.int64]:
        codes, _ = factorize(vector(labels, argument, origin, length))
        origin.refuse_missing(codes < 0, argument)
        return codes.astype(np.int64)

    stratum = np.zeros(length, dtype=np.int64) if strata is None else encode(strata, "strata")
    if clusters is None:
        return stratum, np.arange(length, dtype=np.int64)
    return stratum, encode(stratum * length + encode(clusters, "clusters"), "clusters")


def onsets(
    design: Any, time_before: Any, origin: Origin, n: int
) -> tuple[NDArray[np.int8], Floats, list[str]]:
    """Each row's design and time before entry, and a note on onsets that are unknown."""
    designs = design_codes(design, origin, n)
    if time_before is None:
        return designs, np.full(n, np.nan), []
    before = numbers(time_before, "time_before", origin, n, blanks=True)
    from_onset = (designs == Design.BACKWARD) | (designs == Design.INCIDENT)
    mend = 'Their time runs from onset. For late entry, use design="length-biased".'
    fault = "is given for a backward or incident design"
    origin.refuse(from_onset & (before > 0), "time_before", fault, mend, before)
    before[from_onset] = np.nan
    unknown = (designs == Design.LENGTH_BIASED) & np.isnan(before)
    if not (unknown.any() and isinstance(design, str | Design)):
        return designs, before, []
    designs[unknown] = Design.FORWARD
    rows = counted(unknown.sum(), "row")
    return designs, before, [f"{rows} with no time before entry: read as residual (forward) times."]


def weighting(
    counts: Any, weights: Any, strata: Any, clusters: Any, origin: Origin, n: int
) -> dict[str, Any]:
    """Each row's count, and its weight, stratum and cluster if this is a survey."""
    state: dict[str, Any] = {
        "counts": np.ones(n),
        "weights": None,
        "stratum": None,
        "cluster": None,
    }
    if counts is not None:
        state["counts"] = whole = numbers(counts, "counts", origin, n)
        mend = "Counts are numbers of people; give survey weights as weights=."
        origin.refuse(whole % 1 != 0, "counts", "is not a whole number", mend, whole)
    if weights is not None:
        state["weights"] = numbers(weights, "weights", origin, n)
    if not (weights is None and strata is None and clusters is None):
        state["stratum"], state["cluster"] = survey_codes(strata, clusters, origin, n)
    return state
