"""A formula fitted to covariates, which codes new data as it coded the cohort."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresid.cohort.columns import Floats, counted, find_column, listing
from bayesresid.cohort.factor_values import check_state, learn, values_of
from bayesresid.cohort.formula import ParsedFormula, formula_columns, parse
from bayesresid.cohort.frames import as_frame
from bayesresid.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 200
MAX_CELLS = 250_000_000


@dataclass(frozen=True)
class Predictors:
    """The design matrix of a formula, with treatment coding and no intercept column.

    >>> data = {"age": [50, 60, 75, 80], "sex": ["f", "m", "m", "f"]}
    >>> predictors = Predictors.from_formula("age + sex", data)
    >>> predictors.names
    ['age', 'sex[T.m]']
    >>> predictors.matrix({"age": [70], "sex": ["m"]})
    array([[70.,  1.]])
    """

    formula: str
    _columns: tuple[str, ...]
    _names: tuple[str, ...]
    _states: str
    """What each factor learnt from the data (levels, knots), as JSON."""

    @classmethod
    def from_formula(cls, formula: str, frame: Any) -> Predictors:
        """Learn levels and knots from `frame`, and refuse a design that it cannot estimate."""
        parsed, frame = parse(formula), as_frame(frame, "The covariates")
        columns = dict.fromkeys(find_column(name, frame) for name in formula_columns(formula))
        states = [learn(factor, frame, MAX_COLUMNS) for factor in parsed.factors]
        names = _design(parsed, states, frame.iloc[:1])[1]
        predictors = cls(formula, tuple(columns), tuple(names), json.dumps(states))
        _require_full_rank(predictors.matrix(frame), names)
        return predictors

    @property
    def columns(self) -> list[str]:
        """The data columns that the formula uses."""
        return list(self._columns)

    @property
    def names(self) -> list[str]:
        """The columns of the design matrix."""
        return list(self._names)

    def matrix(self, frame: Any) -> Floats:
        """A row for each row of a frame or dict, and a column for each of `names`."""
        frame = as_frame(frame, "newdata")
        if len(frame) * len(self._names) > MAX_CELLS:
            raise DataError(
                f"{len(frame):,} rows by {len(self._names)} design columns is past the limit of "
                f"{MAX_CELLS:,} cells. Use fewer terms, or merge equal rows with counts=."
            )
        matrix, names, _ = _design(parse(self.formula), json.loads(self._states), frame)
        if names != self.names:
            raise DataError("The saved design columns do not match their formula. Fit it again.")
        return matrix

    def variables(self, frame: Any) -> list[frozenset[str]]:
        """For each design column, the data columns that it is made of."""
        parsed = parse(self.formula)
        coded = _design(parsed, json.loads(self._states), as_frame(frame, "newdata").iloc[:1])[2]
        factors = ([parsed.factors[int(k)] for k in re.findall(r"f(\d+)", name)] for name in coded)
        return [frozenset(name for each in own for name in each.columns) for own in factors]

    @property
    def references(self) -> dict[str, str]:
        """The reference level of each categorical factor."""
        pairs = zip(parse(self.formula).factors, json.loads(self._states), strict=True)
        return {factor.label: state["levels"][0] for factor, state in pairs if "levels" in state}

    def to_json(self) -> str:
        saved = {"formula": self.formula, "columns": self.columns, "names": self.names}
        return json.dumps(saved | {"states": json.loads(self._states)})

    @classmethod
    def from_json(cls, text: str) -> Predictors:
        """Restore what `to_json` wrote. The formula passes the same checks as a new one."""
        try:
            saved = json.loads(text)
            for factor, state in zip(parse(saved["formula"]).factors, saved["states"], strict=True):
                check_state(factor, state)
            columns, names = (tuple(map(str, saved[key])) for key in ("columns", "names"))
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise DataError(f"The saved formula cannot be used: {error}") from error
        return cls(saved["formula"], columns, names, json.dumps(saved["states"]))


def _design(
    parsed: ParsedFormula, states: list[dict[str, Any]], frame: pd.DataFrame
) -> tuple[Floats, list[str], list[str]]:
    import pandas as pd
    from formulaic import model_matrix
    from formulaic.errors import FormulaicError

    if not len(frame):
        raise DataError("The covariates have no rows. Give at least one.")
    values = [values_of(f, state, frame) for f, state in zip(parsed.factors, states, strict=True)]
    widths = [
        len(value) if isinstance(value, dict) else len(state.get("levels", [0]))
        for value, state in zip(values, states, strict=True)
    ]
    too_many = (
        f"The formula {{}} design columns, and the limit is {MAX_COLUMNS}. "
        "Use fewer interactions, or merge levels."
    )
    # The bound counts reference levels and repeated terms, so only a gross excess is refused here.
    if (bound := parsed.most_columns(widths)) > 20 * MAX_COLUMNS:
        raise DataError(too_many.format(f"gives up to {min(bound, 10**18):,}"))
    try:
        matrix = model_matrix(
            parsed.skeleton,
            pd.DataFrame(index=pd.RangeIndex(len(frame))),
            context={f"f{position}": value for position, value in enumerate(values)},
            output="numpy",
            na_action="ignore",
        )
    except FormulaicError as error:
        raise DataError("The formula's terms do not combine. Check its operators.") from error

    def label(match: re.Match[str]) -> str:
        position = int(match[1])
        name, levels = parsed.factors[position].label, states[position].get("levels")
        if match[3] is None:
            return name
        return f"{name}[{match[2] or ''}{levels[int(match[3])] if levels else match[3]}]"

    intercept, *coded = matrix.model_spec.column_names or [None]
    if intercept != "Intercept":
        raise DataError("The model always has an intercept. Do not subtract it.")
    if len(coded) > MAX_COLUMNS:
        raise DataError(too_many.format(f"gives {len(coded):,}"))
    names = [re.sub(r"f(\d+)(?:\[(T\.)?(\d+)\])?", label, name) for name in coded]
    return np.ascontiguousarray(np.asarray(matrix)[:, 1:], dtype=np.float64), names, coded


def _require_full_rank(matrix: Floats, names: list[str]) -> None:
    """Refuse columns that the intercept and earlier ones already span. Overwrites `matrix`."""
    spread = np.ptp(matrix, axis=0)
    if constant := [name for name, width in zip(names, spread, strict=True) if width == 0]:
        raise DataError(
            f"The same in every row, so without an effect to estimate: {listing(constant)}. "
            "Remove the term, or merge levels that never occur together."
        )
    if len(names) >= len(matrix):
        raise DataError(
            f"{counted(len(matrix), 'row')} cannot estimate {len(names)} design columns "
            f"({listing(names)}). Use fewer terms."
        )
    matrix -= matrix.mean(axis=0)
    matrix /= spread
    gram = matrix.T @ matrix
    correlation = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    for last in range(1, len(names)):
        slopes = np.linalg.solve(correlation[:last, :last], correlation[:last, last])
        if 1 - slopes @ correlation[:last, last] < 1e-11:
            others = [names[i] for i in np.flatnonzero(np.abs(slopes) > 1e-5)]
            raise DataError(
                f"{names[last]!r} is collinear with {listing(others)}, so their effects cannot be "
                "told apart. Remove one of them from the formula."
            )
