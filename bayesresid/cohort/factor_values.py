"""The values of a formula's factors, and what each must remember of the data to give them again."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresid.cohort.columns import (
    Floats,
    Origin,
    as_floats,
    factorize,
    find_column,
    listing,
    show,
)
from bayesresid.cohort.formula import Factor
from bayesresid.cohort.labels import label_text, positions_of
from bayesresid.cohort.outliers import missing_codes, outliers
from bayesresid.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

_NUMERAL = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_STATE_KEYS = {
    "plain": [set(), {"levels"}],
    "C": [{"levels"}],
    "poly": [{"alpha", "norms2"}],
    "bs": [{"knots", "lower_bound", "upper_bound"}],
}


def learn(factor: Factor, frame: pd.DataFrame, most_levels: int) -> dict[str, Any]:
    """A factor's state: its levels with the reference first, or the constants of its basis."""
    state: dict[str, Any] = {}
    column, _ = _complete(factor.columns[0], frame)
    is_text = column.dtype.kind in "OSU" and not _is_spelt_out(column)
    if factor.kind == "C" or (factor.kind == "plain" and factor.is_column and is_text):
        state["levels"] = _levels(factor, column, frame, most_levels)
        return state
    values = _numbers(factor, frame)
    _refuse_outliers(factor, values, frame)
    if factor.kind != "plain":
        _basis(factor, values, state)
    return state


def check_state(factor: Factor, state: Any) -> None:
    """Refuse a saved state that `learn` could not have written."""
    if not isinstance(state, dict) or set(state) not in _STATE_KEYS[factor.kind]:
        raise DataError(f"{factor.label!r} has the wrong kind of state.")
    if "levels" in state:
        levels = state["levels"]
        if not (isinstance(levels, list) and levels and all(isinstance(x, str) for x in levels)):
            raise DataError(f"The levels of {factor.label!r} are not a list of names.")
    elif state:
        if len(state.get("knots", [])) > 100:
            raise DataError(f"{factor.label!r} has too many knots.")
        _basis(factor, np.array([state.get("lower_bound", 0)], dtype=float), state)


def values_of(factor: Factor, state: dict[str, Any], frame: pd.DataFrame) -> Any:
    """Level codes, one column of numbers, or a dict of basis columns, as formulaic takes them."""
    import pandas as pd

    if "levels" not in state:
        values = _numbers(factor, frame)
        return values if factor.kind == "plain" else _basis(factor, values, state)
    levels = state["levels"]
    column, origin = _complete(factor.columns[0], frame)
    codes, labels = factorize(column)
    found = [positions_of(label_text(label), levels) for label in labels[: 10 * len(levels)]]
    recode = np.full(len(labels), -1)
    recode[: len(found)] = [positions[0] if len(positions) == 1 else -1 for positions in found]
    fix = f"The levels that were fitted are {listing(levels)}."
    origin.refuse(recode[codes] < 0, "x", "has an unknown level", fix, column)
    return pd.Series(pd.Categorical.from_codes(recode[codes], range(len(levels))))


def _complete(name: str, frame: pd.DataFrame) -> tuple[pd.Series, Origin]:
    column = frame[find_column(name, frame)]
    origin = Origin({"x": str(column.name)}, frame.index)
    fix = "Fill in the values, or read the data with covariates=[...] and drop_missing=True."
    origin.refuse(column.isna().to_numpy(), "x", "is missing", fix)
    return column, origin


def _is_spelt_out(column: pd.Series) -> bool:
    """Whether these are numbers that were left as text, lest labels such as 1.1 and 1.10 merge."""
    import pandas as pd

    if column.dtype == "category":
        return False
    values = pd.to_numeric(pd.Series(factorize(column)[1], dtype=object), errors="coerce")
    return bool(values.notna().all() and not values.is_unique)


def _column(name: str, frame: pd.DataFrame) -> Floats:
    column, origin = _complete(name, frame)
    if column.dtype.kind in "mM":
        raise DataError(f"Column {name!r} holds dates or spans. Make it a number first.")
    array = column.to_numpy()
    return as_floats(array.astype(float) if array.dtype == bool else array, "x", origin)


def _refuse_outliers(factor: Factor, values: Floats, frame: pd.DataFrame) -> None:
    if factor.is_as_is:
        return
    rows = Origin(rows=frame.index)
    for name in factor.columns:
        column = _column(name, frame)
        coded = missing_codes(column)
        # A term such as I(age == 999) deals with the code itself.
        if coded.any() and f"{abs(column[coded][0]):g}" not in re.findall(r"[\d.]+", factor.label):
            raise DataError(
                f"Column {name!r} holds what looks like a code for a missing value "
                f"{rows.locate(coded, column)}, far from its other values. Make those cells blank "
                f"or, if the value is real, write the term as I({name})."
            )
    if (outlying := outliers(values)).any():
        name = factor.columns[0]
        shown = _column(name, frame) if len(set(factor.columns)) == 1 else values
        place = rows.locate(outlying, shown)
        raise DataError(
            f"{factor.label!r} is far from all its other values {place}, which would decide its "
            "effect alone. Correct the value or leave it blank. If it is real, take logarithms, "
            f"or keep it with I({name})."
        )


def _numbers(factor: Factor, frame: pd.DataFrame) -> Floats:
    values = factor.evaluate(lambda name: _column(name, frame))
    fix = "Correct the values, or change the term: a logarithm needs positive numbers."
    Origin(rows=frame.index).refuse(~np.isfinite(values), factor.label, "is not finite", fix)
    return values


def _levels(factor: Factor, column: pd.Series, frame: pd.DataFrame, most: int) -> list[str]:
    if column.dtype == "category":
        labels = list(column.cat.remove_unused_categories().cat.categories)
    else:
        codes, labels = factorize(column)
        numeral = np.array([bool(_NUMERAL.fullmatch(str(label))) for label in labels])[codes]
        if factor.kind != "C" and numeral.mean() > 0.5:
            # One stray word must not turn a measurement into dozens of categories.
            where = Origin(rows=frame.index).locate(numeral if numeral.all() else ~numeral, column)
            raise DataError(
                f"Column {factor.label!r} looks numeric but holds text {where}. Make it plain "
                f"numbers (see decimal=), or write C({factor.label}) to treat it as categories."
            )
        labels.sort(key=None if column.dtype.kind in "biuf" else str)
    levels = list(dict.fromkeys(map(label_text, labels)))
    if len(levels) == 1:
        raise DataError(
            f"{factor.label!r} is {levels[0]!r} in every row. Remove it from the formula."
        )
    if len(levels) > most + 1:
        raise DataError(
            f"{factor.label!r} has {len(levels):,} levels, and the limit is {most} design columns. "
            "Merge levels, or remove it from the formula."
        )
    for _, reference in factor.options:
        if not (positions := positions_of(reference, levels)):
            raise DataError(
                f"{factor.label!r} has no level {show(reference)}. Choose from {listing(levels)}."
            )
        levels.insert(0, levels.pop(positions[0]))
    return levels


def _basis(factor: Factor, values: Floats, state: dict[str, Any]) -> dict[int, Floats]:
    """A polynomial or spline basis. An empty `state` is filled in, and a filled one is obeyed."""
    from formulaic.transforms import basis_spline, poly

    options = dict(factor.options)
    degree = options.get("degree", 3 if factor.kind == "bs" else 1)
    if options.get("df", degree) < degree:
        raise DataError(f"{factor.label!r} needs df of at least its degree, {degree}.")
    if not state and len(np.unique(values)) <= options.get("df", degree):
        raise DataError(f"{factor.label!r} has too few distinct values. Use a simpler term.")
    if factor.kind == "poly":
        if np.log10(np.abs(values).max() + 1) * degree > 100:
            raise DataError(f"The powers in {factor.label!r} are too large. Rescale its column.")
        # formulaic keys its constants by integer, which JSON cannot.
        constants = {key: dict(enumerate(map(float, saved))) for key, saved in state.items()}
        basis = np.asarray(poly(values, _state=constants, **options))
        for key, by_degree in constants.items():
            state[key] = [float(by_degree[k]) for k in sorted(by_degree)]
        return dict(enumerate(basis.T, start=1))
    if state:
        low, high = state["lower_bound"], state["upper_bound"]
        fix = f"The spline was fitted from {low:g} to {high:g}: stay within that range."
        outside = (values < low) | (values > high)
        Origin().refuse(outside, factor.label, "is out of range", fix, values)
    return dict(enumerate(basis_spline(values, _state=state, **options).values(), start=1))
