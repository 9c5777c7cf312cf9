"""Each row's design and time before entry, from what the user gave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesresid.cohort.columns import Floats, Origin, counted, factorize, listing, numbers, vector
from bayesresid.cohort.schemes import (
    DESIGN_NAMES,
    DESIGNS,
    SCHEMES,
    Scheme,
    default_design,
    design_named,
    scheme_codes,
    scheme_named,
    scheme_of,
    trait,
    without_onset,
)
from bayesresid.errors import DataError


def designs_and_onsets(
    design: Any, time_before: Any, origin: Origin, n: int
) -> tuple[NDArray[np.int8], Floats, list[str]]:
    """Each row's design and time before entry, and a note on onsets that are unknown."""
    before = np.full(n, np.nan)
    if time_before is not None:
        before = numbers(time_before, "time_before", origin, n, blanks=True)
    known = ~np.isnan(before)
    chosen = default_design(onsets_known=bool(known.any())) if design is None else design
    designs = design_codes(chosen, origin, n)
    with_onset = scheme_codes(designs, np.ones(n, bool))

    from_onset = ~trait("from_entry", with_onset)
    fix = 'Their time runs from onset. For late entry, use design="delayed-entry".'
    fault = "is given for a design that has no time before entry"
    origin.refuse(from_onset & (before > 0), "time_before", fault, fix, before)
    before[from_onset] = np.nan

    if design is not None:
        fix = (
            "Delayed entry needs every row's onset. Give it, or leave out design= to read such "
            "rows as residual times, which assumes steady onsets."
        )
        lacking = trait("given_entry", with_onset) & ~known
        origin.refuse(lacking, "time_before", "is missing", fix)
    unknown = trait("uses_onset", with_onset) & ~known
    if time_before is None or not (unknown.any() and isinstance(chosen, str)):
        return designs, before, []
    designs[unknown] = without_onset()
    rows = counted(unknown.sum(), "row")
    return designs, before, [f"{rows} with no time before entry: read as residual (forward) times."]


def changed_designs(design: str, designs: NDArray[np.int8], before: Floats) -> NDArray[np.int8]:
    """Each row's design, once the known onsets are ignored or used as `design` says."""
    code = design_named(design)
    if code is None or not (target := scheme_of(code)).from_entry:
        valid = listing(each.design for each in SCHEMES if each.from_entry)
        raise DataError(f"with_design takes one of {valid}, not {design!r}.")
    known = ~np.isnan(before)
    if target.uses_onset and not known.any():
        raise DataError("No onset is known. Give the time before entry with time_before=.")
    if not target.uses_onset and trait("whole_length", scheme_codes(designs, known)).any():
        raise DataError(
            "A whole length from onset does not tell the residual time. Give the time from "
            "entry, with the time before entry as time_before=."
        )
    return np.where(known, code, designs).astype(np.int8)


def check_options(schemes: tuple[Scheme, ...], *, onset_rate: bool, window: bool) -> None:
    """Refuse an option that these schemes have no use for, or lack."""
    if {scheme.windowed for scheme in schemes} != {window}:
        raise DataError(
            'window= and design="waiting-time" go together, for every row: give both or neither.'
        )
    if onset_rate and not any(each.takes_growth for each in schemes):
        other = ' or, to use the rate together with known onsets, give design="length-biased"'
        raise DataError(
            f"The {schemes[0].design} design has no use for growth= or onset_counts=. "
            f"Leave that out{other * schemes[0].uses_onset}."
        )


def design_codes(design: Any, origin: Origin, length: int) -> NDArray[np.int8]:
    """The design of each row, from one name or from one a row."""
    if isinstance(design, str):
        return np.full(length, DESIGNS.index(scheme_named(design).design), dtype=np.int8)
    array = vector(design, "design", origin, length)
    if array.dtype.kind in "iu" and "design" not in origin.columns:
        # Numbers can be another cohort's `design`. In a file their meaning is unknown.
        result = np.where((array >= 0) & (array < len(DESIGNS)), array.astype(np.int8), -1)
    else:
        codes, labels = factorize(array)
        origin.refuse_missing(codes < 0, "design")
        result = np.array([-1 if (d := design_named(x)) is None else d for x in labels])[codes]
    origin.refuse(result < 0, "design", "is not a design", f"Use {DESIGN_NAMES}.", array)
    return result.astype(np.int8)
