"""How each row was sampled: the study design, and a survey's strata and clusters."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.columns import Origin, factorize, fold, listing, vector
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
