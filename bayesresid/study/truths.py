"""Lifetime distributions from plain data, as a spec or a command line describes them."""

import inspect
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families import Family, Flexible, Lifetime, Mixture, resolve_families
from bayesresid.reading import read_cohort
from bayesresid.reading.dates import parse_date
from bayesresid.study.population import Population
from bayesresid.study.resampled import Resampled
from bayesresid.validation import check_keys, positive

#: The keys of a truth that are arguments of `simulate`.
EFFECTS = ("time_ratios", "shape_ratios", "centres", "centre_sd")


def lifetime_from(description: Mapping[str, Any], folder: str | Path = ".") -> Lifetime:
    """The lifetime that a table describes, in one of three ways.

    - `family`, with that family's parameters; or "gompertz", with the hazard rate · exp(shape · t).
    - `mixture`, a list of such tables, each with its `weight` at onset.
    - `file`, relative to `folder`, with options of `read_cohort`. Its times above 0 are resampled.
      `entry_before` keeps the spells that began before a date.

    >>> float(lifetime_from({"family": "weibull", "shape": 2, "scale": 2}).log_survival(2).round(6))
    -1.0
    """
    kinds = {"family", "mixture", "file"} & set(
        description if isinstance(description, Mapping) else ()
    )
    if len(kinds) != 1:
        raise DataError(
            f"A truth is a table with one of the keys family, mixture and file: {description!r}."
        )
    (kind,), options = kinds, dict(description)
    value = options.pop(kind)
    if kind == "family":
        return _family(value, options)
    if kind == "mixture":
        return _mixture(value, options)
    if not isinstance(value, str | Path):
        raise DataError(f"file is the path of a table of lifetimes, not {value!r}.")
    return _real_lifetimes(Path(folder) / value, options)


def population_from(description: Mapping[str, Any], folder: str | Path = ".") -> Population:
    """A lifetime, or `groups` or `causes` with a lifetime and a `weight` each, and any effects."""
    effects = {key: value for key, value in description.items() if key in EFFECTS}
    rest = {key: value for key, value in description.items() if key not in EFFECTS}
    kind = next((key for key in ("groups", "causes") if key in rest), None)
    if kind is None:
        return Population.of(lifetime_from(rest, folder), **effects)
    check_keys(description, [kind, *EFFECTS], f"A truth with {kind}")
    parts = rest[kind]
    if not isinstance(parts, Mapping) or not all(isinstance(x, Mapping) for x in parts.values()):
        raise DataError(f"{kind} is a table of lifetimes by label, not {parts!r}.")
    tables = {label: dict(part) for label, part in parts.items()}
    shares = {label: table.pop("weight") for label, table in tables.items() if "weight" in table}
    lifetimes = {label: lifetime_from(table, folder) for label, table in tables.items()}
    return Population.of(lifetimes, shares=shares or None, competing=kind == "causes", **effects)


def _family(name: Any, parameters: dict[str, Any]) -> Lifetime:
    if name == "gompertz":
        return _gompertz(parameters)
    (family,) = resolve_families([name])
    if not issubclass(family, Family):
        raise DataError(f"The {name} family cannot be a truth. A mixture can take any shape.")
    check_keys(parameters, list(inspect.signature(family).parameters), f"A {family.name} lifetime")
    for key, value in parameters.items():
        _check_number(key, value)
    try:
        inspect.signature(family).bind(**parameters)
    except TypeError as error:
        raise DataError(f"The {family.name} lifetime is {error}.") from None
    return family(**parameters)


def _gompertz(parameters: dict[str, Any]) -> Lifetime:
    check_keys(parameters, ["shape", "rate"], "A gompertz lifetime")
    shape, rate = (positive(name, parameters.get(name)) for name in ("shape", "rate"))
    # The knots end where the cumulative hazard is 40.
    knots = np.log1p(40 * shape / rate) / shape * np.linspace(1e-9, 1, 400)
    return Flexible(knots, np.log(rate) + shape * knots)


def _mixture(parts: Any, others: dict[str, Any]) -> Lifetime:
    check_keys(others, ["mixture"], "A mixture")
    listed = isinstance(parts, list | tuple) and len(parts) > 0
    if not listed or not all(
        isinstance(part, Mapping) and {"family", "weight"} <= set(part) for part in parts
    ):
        raise DataError("A mixture is a list of tables, each with a family and a weight.")
    tables = [dict(part) for part in parts]
    weights = [_check_number("weight", table.pop("weight")) for table in tables]
    return Mixture([_family(table.pop("family"), table) for table in tables], weights)


def _real_lifetimes(path: Path, options: dict[str, Any]) -> Lifetime:
    # Times that are coarsened, weighted or length-biased are not a list of lifetimes.
    valid = ["time", "event", "event_value", "entry", "exit", "unit", "entry_before"]
    valid += ["follow_until", "counts", "where", "drop_missing", "drop_reversed"]
    check_keys(options, [*valid, "dayfirst", "decimal", "encoding", "sheet"], "A file of lifetimes")
    before = options.pop("entry_before", None)
    if before is not None and "entry" not in options:
        raise DataError("entry_before needs entry, the column of dates on which spells began.")
    cohort = read_cohort(
        path, design="incident", covariates=[] if before is None else [options["entry"]], **options
    )
    kept = cohort.time > 0
    if before is not None:
        entry_days = cohort.covariates.iloc[:, 0].to_numpy()
        kept &= entry_days < parse_date(before, "entry_before", options.get("dayfirst"))
    if not kept.any():
        raise DataError(f"{path.name} has no lifetime above 0 among the rows chosen.")
    if censored := int((kept & ~cohort.event).sum()):
        raise DataError(
            f"{censored:,} lifetimes in {path.name} are censored, and only completed ones can be "
            "resampled. Choose early spells with entry_before, or rows with where."
        )
    return Resampled(np.repeat(cohort.time[kept], cohort.counts[kept].astype(int)))


def _check_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(float(value)):
        raise DataError(f"{name} must be a finite number, not {value!r}.")
    return float(value)
