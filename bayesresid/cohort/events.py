"""Which rows ended, and by which cause, from flags in whatever coding the study used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.columns import Flags, Origin, factorize, listing, vector
from bayesresid.cohort.labels import codes_named, fold, label_text, several, truth_of
from bayesresid.cohort.schemes import Scheme
from bayesresid.errors import DataError

MAX_CAUSES = 12


@dataclass(frozen=True)
class Exits:
    """Event flags, with notes on their coding. With several `causes`, each row has its own."""

    event: Flags
    notes: tuple[str, ...] = ()
    cause: NDArray[np.int16] | None = None
    causes: tuple[str, ...] = ()


def read_exits(
    event: Any,
    event_value: Any,
    censored_value: Any,
    origin: Origin,
    *,
    implied: Flags,
    optional: Flags,
    schemes: Sequence[Scheme],
) -> Exits:
    """Blank `optional` rows take the `implied` flag. Exits that were read already pass through."""
    if isinstance(event, Exits):
        return event
    coded = event_value is not None or censored_value is not None
    if event is None:
        if not optional.all() or coded:
            raise DataError(
                "event is required: say which rows ended in the event (1) and which were "
                "censored (0), or give event=True if nobody was censored."
            )
        return Exits(implied.copy())
    array = vector(event, "event", origin, len(implied))
    if not coded and array.dtype.kind in "biuf" and ((array == 0) | (array == 1)).all():
        return Exits(array.astype(bool))

    codes, labels = factorize(array)
    origin.refuse_missing((codes < 0) & ~optional, "event")
    names = {label: label_text(label) for label in labels} | dict(origin.event_names)

    def shown(values: Sequence[Any]) -> str:
        return listing(x if names[x] == label_text(x) else names[x] for x in values)

    if not coded:
        truths = [truth_of(label) for label in labels]
        unknown = np.array([truth is None for truth in truths] + [False])[codes]
        fix = (
            f"Its values are {shown(labels)}: say which is the event with event_value=, or "
            "which mean censoring with censored_value=, if the others are several ways out."
        )
        origin.refuse(unknown, "event", "is neither 0 nor 1", fix, array)
        return Exits(np.where(codes < 0, implied, np.array([*truths, False])[codes]))

    ordered = sorted(labels, key=lambda x: (0, x) if isinstance(x, Real) else (1, fold(x)))
    events, censored = (
        [label for label in ordered if label in meant]
        for meant in (
            _codes_of(event_value, "event_value", names, origin),
            _codes_of(censored_value, "censored_value", names, origin),
        )
    )
    if event_value is not None and not events:
        raise DataError(f"{origin.name('event')} never has the event_value in the rows kept.")
    if set(events) & set(censored):
        raise DataError(
            "event_value and censored_value share a value. Give each value one meaning."
        )
    others: dict[str, list[Any]] = {}
    for label in ordered:
        if label not in events and label not in censored:
            others.setdefault(_meaning(label, names), []).append(label)
    if censored_value is None:
        censored = [label for group in others.values() for label in group]
        if len(others) > 1 and any(scheme.needs_onset_rate for scheme in schemes):
            raise DataError(
                f"{origin.name('event')} has other values besides the event: {shown(censored)}. "
                "In this design another way out is not censoring, since it also acted before "
                "entry. Say which values mean censoring with censored_value=; the rest are then "
                "competing causes."
            )
        others = {}
    groups = [events] * bool(events) + list(others.values())
    if len(groups) > MAX_CAUSES:
        raise DataError(
            f"There are {len(groups):,} causes, and the limit is {MAX_CAUSES}. Merge some."
        )
    place = {label: k for k, group in enumerate(groups) for label in group}
    cause = np.array([place.get(label, -1) for label in labels] + [-1], np.int16)[codes]
    flags = np.where(codes < 0, implied, cause >= 0)
    rest = f"; censored: {shown(censored)}" if censored else ""
    notes = (f"Read as {'the event' if len(groups) < 2 else 'causes'}: {shown([*place])}{rest}.",)
    if len(groups) < 2:
        return Exits(flags, notes)
    if not all(scheme.followed for scheme in schemes):
        raise DataError("Without follow-up, no cause of exit is seen. Leave out censored_value=.")
    origin.refuse_missing(flags & (codes < 0), "event")
    spellings = [{fold(names[label]): names[label] for label in group[::-1]} for group in groups]
    return Exits(flags, notes, cause, tuple(" or ".join([*x.values()][::-1]) for x in spellings))


def _meaning(label: Any, names: Mapping[Any, str]) -> str:
    """What spellings of one value share. A column of flags may mix 1, TRUE and yes."""
    if len(names) <= 32 and all(truth_of(code) is not None for code in names):
        return str(truth_of(label))
    return fold(names[label])


def _codes_of(given: Any, argument: str, names: Mapping[Any, str], origin: Origin) -> set[Any]:
    """The codes of the value, or values, that an option names."""
    values = [] if given is None else several(given)
    found = [codes_named(value, names, any_case=True) for value in values]
    absent = [value for value, codes in zip(values, found, strict=True) if not codes]
    # A file in which nobody is censored has no such code, and among numbers 0 is the usual one.
    if argument == "censored_value" and all(fold(code).isdigit() for code in names):
        absent = [value for value in absent if fold(value) != "0"]
    if absent:
        raise DataError(
            f"{origin.name('event')} never has the {argument} {listing(absent)}. "
            f"Choose from its values: {listing(names.values())}."
        )
    meant = {code for codes in found for code in codes}
    if all(truth_of(code) is not None for code in names):
        return {code for code in names if truth_of(code) in map(truth_of, meant)}
    return meant
