"""Which rows ended in the event, from flags in whatever coding the study used."""

from typing import Any

import numpy as np

from bayesresid.cohort.columns import Flags, Origin, factorize, fold, listing, vector
from bayesresid.errors import DataError

_YES = frozenset({"1", "y", "t"})
_NO = frozenset({"0", "n", "f"})


def event_flags(
    event: Any, event_value: Any, origin: Origin, *, implied: Flags, optional: Flags
) -> tuple[Flags, list[str]]:
    """Event flags, and notes on their coding. Blank `optional` rows take the `implied` flag."""
    if event is None:
        if not optional.all() or event_value is not None:
            raise DataError(
                "event is required: say which rows ended in the event (1) and which were "
                "censored (0), or give event=True if nobody was censored."
            )
        return implied.copy(), []
    array = vector(event, "event", origin, len(implied))
    if event_value is None and array.dtype.kind in "biuf" and ((array == 0) | (array == 1)).all():
        return array.astype(bool), []

    codes, labels = factorize(array)
    origin.refuse_missing((codes < 0) & ~optional, "event")
    words = [fold(label) for label in labels]
    notes = []
    if event_value is None:
        wanted = set(_YES)
        unknown = np.array([word not in _YES | _NO for word in words] + [False])[codes]
        mend = f"Its values are {listing(labels)}: say which is the event with event_value=."
        origin.refuse(unknown, "event", "is neither 0 nor 1", mend, array)
    else:
        given = event_value if isinstance(event_value, list | tuple | set) else [event_value]
        wanted = {fold(value) for value in given}
        if absent := [value for value in given if fold(value) not in words]:
            raise DataError(
                f"{origin.name('event')} never has the event_value {listing(absent)}. "
                f"Choose from its values: {listing(labels)}."
            )
        others = [label for label, word in zip(labels, words, strict=True) if word not in wanted]
        censored = f"; censored: {listing(others)}" if others else ""
        notes.append(f"Read as the event: {listing(given)}{censored}.")
    flags = np.array([word in wanted for word in words] + [False])[codes]
    return np.where(codes < 0, implied, flags), notes
