"""Tables as the page lays them out: cells of plain text, and a small picture of each interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesresid.results.display import number

_INTERVAL = ["estimate", "lower", "upper"]
_BINS = 25


@dataclass(frozen=True)
class Strip:
    """An interval on an axis from 0 to 100, over a histogram whose tallest bar is 1."""

    estimate: float
    lower: float
    upper: float
    reference: float | None = None
    bars: Sequence[float] = ()


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name the row. `axis` heads the strips: left, middle and right."""

    headings: list[str]
    rows: list[list[str]]
    labels: int
    caption: str = ""
    strips: Sequence[Strip | None] = ()
    axis: Sequence[str] = ()


def plain(frame: pd.DataFrame, headings: Mapping[str, str], caption: str = "") -> Table:
    """The index, and the columns in `headings`, whose cells are text already."""
    rows = frame[list(headings)].reset_index().astype(str).to_numpy().tolist()
    names = [str(name).capitalize() for name in frame.index.names]
    return Table([*names, *headings.values()], rows, len(names), caption)


def intervals(
    frame: pd.DataFrame, level: str, caption: str = "", what: str = "Estimate", share: bool = False
) -> Table:
    cells = pd.DataFrame({"estimate": frame["estimate"].apply(shown, share=share)}, frame.index)
    headings = {"estimate": what}
    if frame["lower"].notna().any():
        cells["span"] = [span(*pair, share=share) for pair in frame[["lower", "upper"]].to_numpy()]
        headings["span"] = f"{level} interval"
    return plain(cells, headings, caption)


def share_strips(frame: pd.DataFrame, draws: np.ndarray | None = None) -> list[Strip | None]:
    """Shares from 0 to 1, over the histogram of each one's row of `draws`."""
    strips = []
    for k, row in enumerate(frame[_INTERVAL].to_numpy()):
        counts = np.zeros(0) if draws is None else np.histogram(draws[k], _BINS, (0, 1))[0]
        strips.append(_strip(100 * row, None, list(counts / counts.max(initial=1))))
    return strips


def ratio_strips(frame: pd.DataFrame) -> tuple[list[Strip | None], list[str]]:
    """Ratios on a log axis with 1 at its middle, and that axis's labels."""
    with np.errstate(divide="ignore"):
        logs = np.log(frame[_INTERVAL].to_numpy())
    reach = min(np.abs(logs[np.isfinite(logs)]).max(initial=1e-3), 20)
    strips = [_strip(50 + 50 * np.clip(row / reach, -1, 1), 50) for row in logs]
    return strips, [number(np.exp(-reach)), "1", number(np.exp(reach))]


def _strip(row: np.ndarray, reference: float | None, bars: Sequence[float] = ()) -> Strip | None:
    if np.isnan(row[0]):
        return None
    estimate, lower, upper = np.where(np.isnan(row), row[0], row).round(2).tolist()
    return Strip(estimate, lower, upper, reference, bars)


def shown(value: float, *, share: bool = False) -> str:
    """Three significant digits, or for a share three decimals."""
    if np.isnan(value):
        return "–"
    if share:
        return f"{value:.3f}"
    return signed("∞" if value == np.inf else "-∞" if value == -np.inf else number(value))


def signed(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")


def span(lower: float, upper: float, *, share: bool = False) -> str:
    if np.isnan(lower) and np.isnan(upper):
        return "–"
    return f"{shown(lower, share=share)} to {shown(upper, share=share)}"
