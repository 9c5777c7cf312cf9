"""The steps from a table to a cohort: choose the rows, then turn columns into arguments."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort import Cohort
from bayesresid.cohort.columns import Flags, Floats, Origin, check_rows, factorize
from bayesresid.cohort.design import design_codes, designs_and_onsets
from bayesresid.cohort.events import read_exits
from bayesresid.cohort.frames import as_frame
from bayesresid.cohort.labels import codes_named, positions_of, several
from bayesresid.cohort.schemes import DESIGN_NAMES, present, scheme_codes, trait
from bayesresid.errors import DataError, error_prefix
from bayesresid.reading.calendar import Calendar, holds_numbers
from bayesresid.reading.coding import check_flag, check_measurement
from bayesresid.reading.files import read_table
from bayesresid.reading.options import DATES, Options, named_columns
from bayesresid.reading.selection import complete, matching, sizes_of_strata
from bayesresid.reading.table import Table
from bayesresid.validation import positive

_TIMES = ("time", "upper", "time_before", "resolution")
_CUT_OFFS = ("censor_at", "truncate_at", "start_at")
#: What `Cohort` is given as it stands, unless it names a column.
_PASSED_ON = (
    *("event", "event_value", "censored_value", "design", "rounding", "resolution", *_CUT_OFFS),
    *("growth", "window", "unit"),
)

type Columns = Mapping[str, str]


def assemble(options: Options) -> Cohort:
    given, where, listed = named_columns(options), options["where"] or {}, options["covariates"]
    listed = None if listed is None else several(listed)
    whole = _open(
        options["source"],
        [*given.values(), *(listed or ()), *where],
        labels=[given[name] for name in ("strata", "clusters") if name in given],
        **{name: options[name] for name in ("decimal", "encoding", "sheet")},
    )
    if "design" in given and not positions_of(given["design"], list(whole.frame)):
        raise DataError(
            f"{given['design']!r} is neither a column nor one of the designs {DESIGN_NAMES}."
        )
    columns = {argument: whole.find(name) for argument, name in given.items()}
    listed = None if listed is None else list(dict.fromkeys(map(whole.find, listed)))

    table = matching(whole, where) if where else whole
    if calendar := _calendar(table, columns, options):
        table = calendar.select(table, drop_reversed=options["drop_reversed"])
    needed = _needed(table, columns, options) | dict.fromkeys(listed or (), np.True_)
    table = complete(table, needed, drop=options["drop_missing"])

    origin = replace(
        table.origin(**columns),
        stratum_sizes=sizes_of_strata(whole, table, columns),
        event_names=whole.names_of(columns["event"]) if "event" in columns else {},
    )
    arguments = {name: options[name] for name in _PASSED_ON}
    for argument, name in columns.items():
        if argument not in DATES:
            arguments[argument] = _column(table, whole, argument, name, options)
    if calendar:
        arguments, origin = _from_spells(table, calendar, arguments, origin)
    return Cohort(
        **arguments,
        onset_counts=_onset_counts(options["onset_counts"], options["decimal"]),
        covariates=_covariates(table, listed, set(columns.values())),
        origin=origin,
    )


def _open(source: Any, wanted: Sequence[str], decimal: str | None = None, **how: Any) -> Table:
    if isinstance(source, str | os.PathLike):
        table = read_table(Path(source), wanted, decimal=decimal, **how)
    else:
        table = Table(as_frame(source, "A source that is not a path"), "index")
    check_rows(len(table))
    table = replace(table, decimal=decimal).tidied()
    if not len(table):
        table.find(wanted[0])
        raise DataError("There are no rows under the header. Give at least one.")
    return table


def _onset_counts(source: Any, decimal: str | None) -> Any:
    if source is None:
        return None
    names = ["before", "count"]
    with error_prefix("In onset_counts"):
        table = _open(source, names)
        # This file may have a decimal mark of its own, so the one given only settles a doubt.
        table = replace(table, decimal_hint=table.decimal_hint or decimal)
        table = complete(table, {table.find(name): np.True_ for name in names}, drop=False)
        return {name: table.numbers(table.find(name)) for name in names}


def _trait(name: str, table: Table, columns: Columns, design: str | None) -> Flags:
    """A field of each row's scheme, were its onset known. It holds for a row with no design."""
    result = np.ones(len(table), bool)
    if design is not None:
        values: Any = design
        rows = result.copy()
        if "design" in columns:
            rows = table.frame[columns["design"]].notna().to_numpy()
            table = table.keep(rows)
            values = table.values(table.frame[columns["design"]])
        codes = design_codes(values, table.origin(**columns), len(table))
        result[rows] = trait(name, scheme_codes(codes, result[rows]))
    return result


def _calendar(table: Table, columns: Columns, options: Options) -> Calendar | None:
    if not (dated := {argument: columns[argument] for argument in DATES if argument in columns}):
        return None
    others = ("onset", "time_before", "prevalent_on", "follow_until")
    # Numbers could be serial dates, unless the design says that they run from onset.
    start_stop = (
        options["design"] is not None
        and all(options[name] is None for name in others)
        and all(holds_numbers(table.frame[name]) for name in dated.values())
        and bool(_trait("uses_onset", table, columns, options["design"]).all())
    )
    if start_stop and (cut := [name for name in _CUT_OFFS if options[name] is not None]):
        raise DataError(
            f"{cut[0]} acts on the time from entry, while these columns run from onset. To use "
            "it, give the time from entry as time=, and the start as time_before=."
        )
    settings = ("unit", "prevalent_on", "follow_until", "dayfirst")
    return Calendar(dated, start_stop=start_stop, **{name: options[name] for name in settings})


def _needed(table: Table, columns: Columns, options: Options) -> dict[str, Any]:
    """For each column in use, the rows that must have a value there."""

    def blank(argument: str) -> Flags:
        is_read = table.unread(columns[argument]).isna().to_numpy()
        return table.frame[columns[argument]].isna().to_numpy() & is_read

    # An onset may be unknown, whatever the reason.
    needed: dict[str, Any] = dict.fromkeys(columns.keys() - {"onset", "time_before"}, np.True_)
    if "event" in columns:
        needed["event"] = _trait("followed", table, columns, options["design"])
        needed["event"] &= "upper" not in columns
    if "upper" in columns:
        needed["upper"], needed["time"] = ~blank("upper"), ~blank("time") | blank("upper")
    if options["follow_until"] is not None:
        needed["exit"] = ~blank("exit")
        if "event" in columns:
            needed["event"] &= needed["exit"]
    return {name: needed[argument] for argument, name in columns.items() if argument in needed}


def _column(table: Table, whole: Table, argument: str, name: str, options: Options) -> Any:
    """The values of one of `Cohort`'s arguments."""
    if argument == "resolution" and options["resolution_codes"] is not None:
        return _resolutions(table, name, options["resolution_codes"])
    if argument in (*_TIMES, "counts", "weights"):
        values = table.times(name, options["unit"]) if argument in _TIMES else table.numbers(name)
        cut_offs = [
            positive(option, options[option])
            for option in ("censor_at", "truncate_at")
            if options[option] is not None and argument == "time"
        ]
        check_measurement(table, name, values, min(cut_offs, default=np.inf))
        return values
    if argument == "design":
        return table.values(table.frame[name])
    if argument == "event" and options["event_value"] is options["censored_value"] is None:
        check_flag(table, name)
    # Whether labels are numbers is judged from every row, so that it cannot depend on `where`.
    labels = whole.codes(name)
    return labels if table is whole else labels.iloc[np.searchsorted(whole.places, table.places)]


def _from_spells(
    table: Table, calendar: Calendar, arguments: dict[str, Any], origin: Origin
) -> tuple[dict[str, Any], Origin]:
    """Put times in the place of dates, and censor whoever outlasted the follow-up."""
    time, before, outlasted = calendar.durations(table)
    columns = dict(origin.columns)
    if before is not None:
        arguments = arguments | {"time_before": before}
        columns["time_before"] = columns.get("onset", columns["entry"])
    if calendar.start_stop:
        for name in calendar.columns.values():
            check_measurement(table, name, table.numbers(name))
    origin = replace(origin, columns=columns, start_stop=calendar.start_stop)
    designs, before, _ = designs_and_onsets(
        arguments["design"], arguments.get("time_before"), origin, len(table)
    )
    schemes = scheme_codes(designs, ~np.isnan(before))
    is_open, has_flags = np.isnan(table.numbers(columns["exit"])), "event" in columns
    exits = read_exits(
        **{name: arguments[name] for name in ("event", "event_value", "censored_value")},
        origin=origin,
        implied=~is_open,
        optional=~trait("followed", schemes) | (is_open & has_flags),
        schemes=present(schemes),
    )
    fix = "Fill in the date of the event, or mark those rows as censored."
    origin.refuse(exits.event & is_open & has_flags, "exit", "is blank for an event", fix)
    return arguments | {"time": time, "event": calendar.censored(exits, outlasted, is_open)}, origin


def _resolutions(table: Table, name: str, meanings: Mapping[Any, float]) -> Floats:
    column, names = table.codes(name), table.names_of(name)
    units = {
        code: positive(f"The resolution of code {given}", unit)
        for given, unit in meanings.items()
        for code in codes_named(given, names, any_case=True)
    }
    codes, labels = factorize(column)
    resolution = np.array([units.get(label, np.nan) for label in labels])[codes]
    fix = "Add the code to resolution_codes, or leave those rows out with where=."
    table.refuse(name, np.isnan(resolution), "has an unknown code", fix, column)
    return resolution


def _covariates(table: Table, listed: list[str] | None, used: set[str]) -> pd.DataFrame | None:
    frame = table.frame if listed is None else table.frame[listed]
    columns = [table.values(column) for name, column in frame.items() if listed or name not in used]
    return pd.concat(columns, axis=1) if columns else None
