"""The options of `read_cohort`, and those that make no sense together."""

from collections.abc import Mapping
from typing import Any

from bayesresid.cohort.schemes import design_named, scheme_of
from bayesresid.errors import DataError
from bayesresid.validation import refuse_any

DATES = ("onset", "entry", "exit")
_COLUMNS = (
    *("time", "entry", "exit", "onset", "event", "upper", "design", "time_before", "resolution"),
    *("counts", "weights", "strata", "clusters"),
)

type Options = Mapping[str, Any]


def named_columns(options: Options) -> dict[str, str]:
    """The arguments that name a column. Options are checked here, before any file is read."""
    given = {name: options[name] for name in _COLUMNS if options[name] is not None}
    design = design_named(options["design"])
    for name, is_value in {
        "event": options["event"] is True,
        "design": design is not None,
        "resolution": not isinstance(options["resolution"], str),
    }.items():
        if is_value:
            given.pop(name, None)
    for argument, name in given.items():
        if not isinstance(name, str):
            raise DataError(f"{argument} must name a column. For arrays of values, use Cohort.")
    dated = given.keys() & set(DATES)
    cut, codes = options["prevalent_on"] is not None, options["resolution_codes"]
    faults = {
        "Name the time column with time=, or the date columns with entry= and exit=; not both.": (
            bool(dated) if "time" in given else not dated >= {"entry", "exit"}
        ),
        "prevalent_on and follow_until need entry= and exit=. With time=, use censor_at=.": (
            not dated and (cut or options["follow_until"] is not None)
        ),
        "Give the onset in only one way: onset=, time_before= or prevalent_on=.": (
            ("onset" in given) + ("time_before" in given) + cut > 1
        ),
        "prevalent_on cuts a prevalent cohort, whose design must count time from entry.": (
            cut
            and "design" not in given
            and design is not None
            and not scheme_of(design).from_entry
        ),
        "upper= goes with time=, not with dates.": bool(dated) and "upper" in given,
        "resolution_codes must be a dict, and resolution= must name the column of its codes.": (
            codes is not None and not (isinstance(codes, Mapping) and "resolution" in given)
        ),
        'where must be a dict of columns and values, as in {"wave": 2002}.': (
            not isinstance(options["where"], Mapping | None)
        ),
        "dayfirst must be True or False.": not isinstance(options["dayfirst"], bool | None),
        'decimal must be "." or ",".': options["decimal"] not in (None, ".", ","),
    }
    refuse_any(faults)
    return given
