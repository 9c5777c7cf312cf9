"""Estimates with their intervals, one to a row, on Matplotlib axes."""

import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesresid.results.display import INTERVAL, number, shortened
from bayesresid.results.plots import COLOURS, literal, new_axes, ratio_axis

_LETTERS = 36


def draw_forest(ax: Axes | None, tables: Mapping[str, pd.DataFrame], ci_prob: float) -> Axes:
    """Each table of ratios under its heading, with its figures at the right."""
    blocks = [_by_row(table, _wrapped).reindex(range(-1, len(table))) for table in tables.values()]
    rows = pd.concat(blocks, ignore_index=True)
    is_heading = rows["label"].isna().to_numpy()
    rows.loc[is_heading, "label"] = [literal(heading) for heading in tables]
    ax = _row_axes(ax, rows["label"], 0.26)
    for label, bold in zip(ax.get_yticklabels(), is_heading, strict=True):
        label.set_fontweight("bold" if bold else "normal")
        if "\n" in label.get_text():
            label.set(fontsize="small", linespacing=0.9)
    ax.axvline(1, color="0.35", lw=0.8)
    _draw_intervals(ax, rows.index, rows[INTERVAL].clip(1e-4, 1e4), color=COLOURS[0])
    ratio_axis(ax, "x")
    banded = rows["lower"].notna().any()
    ax.set_xlabel(f"Ratio, with its {100 * ci_prob:g}% interval" if banded else "Ratio")
    shown = rows[~is_heading]
    figures = ax.secondary_yaxis("right")
    figures.set_ticks(shown.index, [_figures(*each) for each in shown[INTERVAL].to_numpy()])
    figures.tick_params(length=0, labelsize="small")
    figures.spines["right"].set_visible(False)
    return ax


def draw_weights(ax: Axes | None, table: pd.DataFrame, ci_prob: float) -> Axes:
    """The table of `weights()`. A Bayesian stack has its prior above each posterior."""
    rows = _by_row(table, shortened)
    ax, has_prior = _row_axes(ax, rows["label"], 0.45), "prior" in rows
    if has_prior:
        prior = rows[["prior", "prior_lower", "prior_upper"]]
        _draw_intervals(ax, rows.index - 0.17, prior, color="0.6", mfc="white", label="Prior")
    label = "Posterior" if has_prior else "Estimate"
    at = rows.index + 0.08 * has_prior
    _draw_intervals(ax, at, rows[INTERVAL], color=COLOURS[0], label=label)
    if "share_of_draws" in rows:
        style: dict[str, Any] = {"color": COLOURS[1], "ms": 5, "clip_on": False}
        label = "Share of the curve's draws"
        ax.plot(rows["share_of_draws"], at + 0.2, "^", label=label, **style)
    banded = rows["lower"].notna().any()
    ax.set_xlabel(f"Weight, with its {100 * ci_prob:g}% interval" if banded else "Weight")
    ax.set_xlim(0, 1)
    return ax


def _by_row(table: pd.DataFrame, fit: Callable[[str, int], str]) -> pd.DataFrame:
    """With the index as one column of text, which the axis has room for."""
    names = table.index.to_frame().astype(str).agg(", ".join, axis="columns")
    return table.reset_index(drop=True).assign(label=[literal(fit(x, _LETTERS)) for x in names])


def _wrapped(label: str, width: int) -> str:
    """On two lines if need be, since an effect's reference level comes last."""
    return textwrap.fill(label, width, max_lines=2, placeholder="…")


def _row_axes(ax: Axes | None, labels: pd.Series, each: float) -> Axes:
    ax = new_axes(ax, 1.0 + each * len(labels))
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(False, axis="y")
    return ax


def _draw_intervals(ax: Axes, at: Any, intervals: pd.DataFrame, color: str, **style: Any) -> None:
    estimate, lower, upper = intervals.to_numpy(float).T
    ax.hlines(at, lower, upper, color=color, lw=1.6)
    ax.plot(estimate, at, "o", color=color, ms=5, **style)


def _figures(estimate: float, lower: float, upper: float) -> str:
    return number(estimate) + f" ({number(lower)} to {number(upper)})" * (not np.isnan(lower))
