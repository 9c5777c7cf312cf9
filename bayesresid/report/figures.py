"""The report's figures, drawn without pyplot and so without a window or any global state."""

import io
import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesresid.report.findings import Findings
from bayesresid.report.overlays import Overlay
from bayesresid.results import plots
from bayesresid.results.display import shortened
from bayesresid.results.effects import RATIOS, labelled
from bayesresid.results.forest import draw_forest, draw_weights
from bayesresid.results.plots import COLOURS, literal, new_axes

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.edgecolor": "0.35",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.title_fontsize": 9,
    "text.usetex": False,
    # Text stays text, which journals can edit, and the same fit gives the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "bayesresid",
    "pdf.fonttype": 42,
}
_OVERLAYS = {
    "kaplan-meier": {"color": COLOURS[1], "lw": 1.1, "ls": (0, (4, 1.5))},
    "npmle": {"color": COLOURS[2], "lw": 1.1},
}
#: In inches. Fixed margins spare Matplotlib a second drawing in which to measure the labels.
_WIDTH, _LEFT, _BELOW, _LEGEND_ROW = 7.0, 0.85, 0.55, 0.2
_HEIGHT, _LESSER_HEIGHT = 3.5, 2.6


def draw_figures(found: Findings) -> dict[str, Figure]:
    """Those that this result has, by the names of their files."""
    result, name = found.result, _estimate(found)

    def hazard(ax: Axes, table: pd.DataFrame) -> list[str]:
        return plots.draw_hazard(ax, result, table, name)

    def contrasts(ax: Axes, tables: Any) -> None:
        named = {" against ".join(map(found.named, pair)): table for pair, table in tables.items()}
        plots.draw_contrast(ax, result, named, "survival_difference")

    with rc_context(_STYLE):
        figures = {"survival": _curves(found, found.curve)}
        if found.groups and found.overlays:
            figures["groups"] = _panels(found)
        if found.curve_given is not None:
            figures["survival_given"] = _curves(found, found.curve_given, found.given or 0)
        if found.newdata_curve is not None:
            figures["newdata_survival"] = _curves(found, found.newdata_curve)
        lesser: dict[str, tuple[Any, Callable[..., Any]]] = {
            "hazard": (found.hazard_curve, hazard),
            "contrasts": (found.contrast_curves or None, contrasts),
            "cumulative_incidence": (
                found.cause_curves,
                lambda ax, table: plots.draw_cumulative_incidence(ax, result, table),
            ),
            "growth_sensitivity": (
                found.growth_sensitivity,
                lambda ax, table: plots.draw_growth(ax, result, table),
            ),
        }
        for key, (table, draw) in lesser.items():
            if table is not None:
                colours = draw(ax := new_axes(Figure().add_subplot()), table)
                over_time = key != "growth_sensitivity"
                rows = plots.draw_at_risk(ax, result, colours or []) if over_time else 0
                figures[key] = _finish(ax.figure, found, _LESSER_HEIGHT, risk_rows=rows)
        return figures | _forests(found)


def _forests(found: Findings) -> dict[str, Figure]:
    figures = {}
    if found.weights is not None and len(found.weights) > len(found.result.fits):
        ax = draw_weights(Figure().add_subplot(), found.weights, found.ci_prob)
        longest = max(len(label.get_text()) for label in ax.get_yticklabels())
        height, left = 0.42 * len(found.weights), 0.25 + 0.075 * longest
        figures["weights"] = _finish(ax.figure, found, height, left=left, banded=False)
    tables = {
        RATIOS[kind].name: labelled(table, found.result.spec.effect(kind))
        for kind, table in found.ratios.items()
        if kind != "random"
    }
    if tables:
        rows = sum(len(table) + 1 for table in tables.values())
        figures["effects"] = Figure((_WIDTH, 0.8 + 0.25 * rows), layout="constrained")
        draw_forest(figures["effects"].add_subplot(), tables, found.ci_prob)
    return figures


def render(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    undated = {"Date" if kind == "svg" else "CreationDate": None}
    with rc_context(_STYLE), warnings.catch_warnings():
        if kind == "svg":  # whose text is drawn by the reader's own fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(content, format=kind, metadata=undated)
    return content.getvalue()


def _curves(found: Findings, table: pd.DataFrame, given: float = 0.0) -> Figure:
    figure, result, end = Figure(), found.result, found.grid[-1]
    ax, of_cohort = new_axes(figure.add_subplot()), "profile" not in table
    colours = plots.draw_curves(ax, {"": table}, _estimate(found), result.record.by)
    if of_cohort and (found.groups or given):
        plots.draw_kaplan_meier(ax, result, end, colours, given)
    elif of_cohort:
        _draw_overlays(ax, found.overlays[""])
    if of_cohort and not found.groups:
        _draw_truth(ax, found, given)
    plots.frame_curves(ax, result, end, given)
    rows = plots.draw_at_risk(ax, result, colours if of_cohort else [])
    return _finish(figure, found, _HEIGHT, risk_rows=rows)


def _panels(found: Findings) -> Figure:
    """Each group beside its own model-free curves."""
    figure, count = Figure(), len(found.groups)
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    for k, (group, fit) in enumerate(found.groups.items()):
        ax = new_axes(figure.add_subplot(rows, columns, k + 1))
        own = found.curve[found.curve["group"] == group].drop(columns="group")
        plots.draw_curves(ax, {"": own}, _estimate(found))
        _draw_overlays(ax, found.overlays[group])
        _draw_truth(ax, found)
        plots.frame_curves(ax, fit, found.grid[-1])
        ax.set_title(literal(shortened(found.named(group), 80 // columns)), fontsize=9.5, y=1.0)
        if k % columns:
            ax.set(ylabel="", yticklabels=[])
        if k + columns < count:
            ax.set(xlabel="", xticklabels=[])
    figure.subplots_adjust(wspace=0.12, hspace=0.3)
    return _finish(figure, found, 2.1 * rows + 0.2, above=0.3)


def _draw_overlays(ax: Axes, curves: Mapping[str, Overlay]) -> None:
    for name, each in curves.items():
        # Only the corners of the steps are drawn.
        corners = np.r_[True, np.diff(each.survival[:-1]) != 0, True]
        style: dict[str, Any] = _OVERLAYS[name]
        ax.step(
            each.times[corners], each.survival[corners], where="post", label=each.label, **style
        )


def _draw_truth(ax: Axes, found: Findings, given: float = 0.0) -> None:
    if found.truth is not None:
        reached = max(given, found.result.start)
        logs = found.truth.log_survival(np.maximum(found.grid, reached))
        truth = np.exp(logs - logs[0])
        ax.plot(found.grid, truth, color="black", lw=1.6, ls=(0, (1, 1.5)), label="Truth", zorder=4)


def _finish(
    figure: Any,
    found: Findings,
    height: float,
    *,
    above: float = 0.1,
    left: float = _LEFT,
    risk_rows: int = 0,
    banded: bool = True,
) -> Figure:
    """Put the legend under the axes, where it can hide no curve however long it is."""
    entries = {
        shortened(label, 90): handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    # A line has room for about 110 letters, and each entry's handle takes that of 7.
    widths = [len(label) + 7 for label in entries]
    columns = len(widths) if sum(widths) <= 110 else max(1, 110 // max(widths))
    shaded = f"Shaded: {found.level} pointwise interval." * (banded and found.result.has_intervals)
    note = f"{'Simulated data. ' * found.simulated}{shaded}".strip()
    margin = _BELOW + (risk_rows + 0.5 * bool(risk_rows)) * plots.RISK_ROW / 72
    below = margin + _LEGEND_ROW * (math.ceil(len(entries) / columns) + bool(note)) + 0.1
    total = above + height + below
    figure.set_size_inches(_WIDTH, total)
    figure.subplots_adjust(left / _WIDTH, below / total, 0.975, 1 - above / total)
    figure.legend(
        entries.values(),
        entries,
        loc="upper center",
        bbox_to_anchor=(0.53, (below - margin + 0.05) / total),
        ncols=columns,
        columnspacing=1.4,
    )
    figure.text(0.53, 0.06 / total, note, ha="center", color="0.4", fontsize=8.5)
    return figure


def _estimate(found: Findings) -> str:
    return "Prior" if found.first.record.prior_only else "Estimate"
