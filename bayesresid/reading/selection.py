"""Which of a table's rows go into the cohort."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort.columns import Flags, Floats, counted, factorize, listing
from bayesresid.cohort.labels import codes_named, several
from bayesresid.cohort.weighting import stratum_sizes
from bayesresid.errors import DataError
from bayesresid.reading.table import Table


def matching(table: Table, where: Mapping[str, Any]) -> Table:
    """The rows in which each column has its value, or one of its list of values."""
    keep = np.ones(len(table), dtype=bool)
    conditions = []
    for given, value in where.items():
        name = table.find(given)
        names, wanted = table.names_of(name), several(value)
        chosen = []
        for item in wanted:
            if not (codes := codes_named(item, names)):
                raise DataError(
                    f"Column {name!r} is never {item!r}. "
                    f"Choose from its values: {listing(names.values())}."
                )
            chosen += codes
        keep &= table.codes(name).isin(chosen).to_numpy()
        conditions.append(f"{name} is {' or '.join(map(str, wanted))}")
    condition = " and ".join(conditions)
    if not keep.any():
        raise DataError(f"There is no row where {condition}. Loosen where=.")
    return table.keep(keep).noting(
        f"Kept the {keep.sum():,} of {len(keep):,} rows where {condition}."
    )


def complete(table: Table, needed: Mapping[str, Flags | np.bool_], *, drop: bool) -> Table:
    """The rows that have a value in each column that they need one in."""
    gaps = {name: table.frame[name].isna().to_numpy() & rows for name, rows in needed.items()}
    gaps = {name: rows for name, rows in gaps.items() if rows.any()}
    if not gaps:
        return table
    missing = np.logical_or.reduce(list(gaps.values()))
    total = counted(missing.sum(), "row")
    if missing.all() or not drop:
        places = "; ".join(
            f"column {name!r} is missing {_locate(table, name, rows)}"
            for name, rows in gaps.items()
        )
        fix = "" if missing.all() else ", or drop those rows with drop_missing=True"
        overall = f"Values are missing in {total}: {places}" if len(gaps) > 1 else "C" + places[1:]
        raise DataError(f"{overall}. Fill in the values{fix}.")
    return table.keep(~missing).noting(f"Dropped {total} with a missing value in {listing(gaps)}.")


def sizes_of_strata(whole: Table, kept: Table, columns: Mapping[str, str]) -> Floats | None:
    """For each row kept, the size of its stratum in the whole table, which a variance needs."""
    if len(kept) == len(whole) or columns.keys().isdisjoint({"weights", "strata", "clusters"}):
        return None
    n = len(whole)
    stratum, cluster = (
        factorize(whole.codes(columns[name]))[0] if name in columns else np.zeros(n, np.intp)
        for name in ("strata", "clusters")
    )
    counts = np.ones(n)
    if "counts" in columns:
        given = pd.to_numeric(whole.codes(columns["counts"]), errors="coerce")
        counts = given.to_numpy(float, na_value=0.0)
    placed = (stratum >= 0) & (cluster >= 0)
    nested = (stratum * n + cluster)[placed] if "clusters" in columns else None
    sizes = stratum_sizes(stratum[placed], nested, counts[placed].clip(0))
    return sizes[np.searchsorted(whole.places[placed], kept.places)]


def _locate(table: Table, name: str, rows: Flags) -> str:
    held = table.unread(name).to_numpy()
    return table.origin().locate(rows, None if pd.isna(held[rows.argmax()]) else held)
