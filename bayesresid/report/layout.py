"""The parts of a page. A table is cells of plain text, and a small picture of each interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesresid.results.display import INTERVAL, number


@dataclass(frozen=True)
class Strip:
    """An interval on an axis from 0 to 100."""

    estimate: float
    lower: float
    upper: float
    reference: float | None = None


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row. `axis` heads the strips: left, middle and right."""

    headings: list[str]
    rows: list[list[str]]
    labels: int
    caption: str = ""
    strips: Sequence[Strip | None] = ()
    axis: Sequence[str] = ()


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, pictures and tables."""

    heading: str
    parts: Sequence[str | Picture | Table]


def plain(frame: pd.DataFrame, headings: Mapping[str, str], caption: str = "") -> Table:
    """The index, and the columns in `headings`, whose cells are text already."""
    rows = frame[list(headings)].reset_index().astype(str).to_numpy().tolist()
    names = [name[:1].upper() + name[1:] for name in map(str, frame.index.names)]
    return Table([*names, *headings.values()], rows, len(names), caption)


def intervals(
    frame: pd.DataFrame, level: str, caption: str = "", what: str = "Estimate", share: bool = False
) -> Table:
    decimals = 3 if share else None
    cells = pd.DataFrame({"estimate": [shown(x, decimals) for x in frame["estimate"]]}, frame.index)
    headings = {"estimate": what}
    if frame["lower"].notna().any():
        cells["span"] = [span(a, b, decimals) for a, b in frame[["lower", "upper"]].to_numpy()]
        headings["span"] = f"{level} interval"
    return plain(cells, headings, caption)


def shares(frame: pd.DataFrame, level: str, caption: str, what: str = "Estimate") -> Table:
    """Intervals, each also drawn on an axis from 0 to 1."""
    strips = [_strip(100 * row, None) for row in frame[INTERVAL].to_numpy()]
    table = intervals(frame, level, caption, what, share=True)
    return replace(table, strips=strips, axis=("0", "0.5", "1"))


def ratios(frame: pd.DataFrame, level: str, what: str) -> Table:
    """Intervals, each also drawn on a log axis with 1 at its middle."""
    with np.errstate(divide="ignore"):
        logs = np.log(frame[INTERVAL].to_numpy())
    reach = min(np.abs(logs[np.isfinite(logs)]).max(initial=1e-3), 20)
    strips = [_strip(50 + 50 * np.clip(row / reach, -1, 1), 50) for row in logs]
    axis = [number(np.exp(-reach)), "1", number(np.exp(reach))]
    return replace(intervals(frame, level, what=what), strips=strips, axis=axis)


def _strip(row: np.ndarray, reference: float | None) -> Strip | None:
    if np.isnan(row[0]):
        return None
    estimate, lower, upper = np.where(np.isnan(row), row[0], row).round(2).tolist()
    return Strip(estimate, lower, upper, reference)


def shown(value: float, decimals: int | None = None) -> str:
    """Three significant digits, unless a number of decimals is given."""
    if np.isnan(value):
        return "–"
    if decimals:
        return f"{value:z.{decimals}f}"
    return signed("∞" if value == np.inf else "-∞" if value == -np.inf else number(value))


def signed(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")


def span(lower: float, upper: float, decimals: int | None = None) -> str:
    if np.isnan(lower) and np.isnan(upper):
        return "–"
    return f"{shown(lower, decimals)} to {shown(upper, decimals)}"
