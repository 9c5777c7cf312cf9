"""Curves over time, on Matplotlib axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from bayesresid.results import risk_set
from bayesresid.results.display import INTERVAL, group_name, in_unit, per_unit, with_unit

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
#: Each contrast over time: its name, and the value at which the two sides are alike.
CONTRASTS = {
    "survival_difference": ("Difference in survival", 0),
    "survival_ratio": ("Ratio of survival", 1),
    "hazard_ratio": ("Hazard ratio", 1),
}
#: In points: how far below the axis the numbers at risk begin, and the height of each row.
_RISK_TOP, RISK_ROW = 40, 12
#: What this module has drawn is marked, so that a second call on the same axes carries on from it.
_CURVE, _RISK = "bayesresid-curve", "bayesresid-at-risk"


def literal(text: object) -> str:
    """A user's text, kept from being read as mathematics, or hidden from a legend."""
    return (
        str(text)
        .replace("$", r"\$")
        .replace("_", "\N{ZERO WIDTH SPACE}_", str(text).startswith("_"))
    )


def new_axes(ax: Axes | None, height: float = 4.0) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(6.4, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_survival(
    results: Mapping[str, Any],
    ax: Axes | None = None,
    *,
    times: Any = None,
    newdata: Any = None,
    ci_prob: float = 0.95,
) -> Axes:
    """Every curve of every result with its band, and a mark where extrapolation starts."""
    ax, first = new_axes(ax), min(results.values(), key=lambda result: result.start)
    times = first.time_grid() if times is None else times
    tables = {}
    for name, result in results.items():
        later = f" (given {with_unit(result.start, result.cohort)})" * (result.start > first.start)
        tables[name + later] = result.survival(times, newdata=newdata, ci_prob=ci_prob)
    colours = draw_curves(ax, tables, first.method, first.record.by if len(results) == 1 else ())
    end = max(table["time"].max() for table in tables.values())
    if len(results) == 1 and newdata is None:
        draw_kaplan_meier(ax, first, end, colours)
    frame_curves(ax, first, end)
    if len(results) == 1:
        draw_at_risk(ax, first, colours if newdata is None else [])
    return add_legend(ax, any(result.has_intervals for result in results.values()), ci_prob)


def add_legend(ax: Axes, banded: bool, ci_prob: float) -> Axes:
    title = f"Shaded: {100 * ci_prob:g}% pointwise interval" if banded else None
    ax.legend(
        title=title, frameon=False, fontsize="small", title_fontsize="small", alignment="left"
    )
    return ax


def draw_curves(
    ax: Axes,
    tables: Mapping[str, pd.DataFrame],
    unnamed: str,
    by: tuple[str, ...] = (),
    hues: int = len(COLOURS),
) -> list[str]:
    """A line and a band for each curve in these tables, and the colours that they got.

    A table's last columns are the abscissa and the interval, and any others name its curves.
    After each lap of `hues` colours, the lines get another dash.
    """
    drawn, colours = _count(ax.lines, _CURVE), list[str]()
    for name, table in tables.items():
        keys = list(table.columns[:-4])
        for labels, rows in table.groupby(keys, sort=False) if keys else [((), table)]:
            lap, place = divmod(drawn + len(colours), hues)
            colours.append(colour := COLOURS[place])
            named = [
                group_name(str(x), by) if k == "group" and by else x
                for k, x in zip(keys, labels, strict=True)
            ]
            label = ", ".join(str(each) for each in (name, *named) if each != "") or unnamed
            x, estimate, lower, upper = rows.iloc[:, -4:].sort_values(rows.columns[-4]).to_numpy().T
            style: dict[str, Any] = {"ls": _DASHES[lap % len(_DASHES)], "lw": 1.8, "zorder": 3}
            gid = f"{_CURVE}-{drawn + len(colours)}"
            ax.plot(x, estimate, color=colour, label=literal(label), gid=gid, **style)
            ax.fill_between(x, lower, upper, color=colour, alpha=0.16, lw=0)
    return colours


def frame_curves(ax: Axes, result: Any, end: float, given: float = 0.0) -> None:
    """The axes of a survival curve, which is conditional on `given` or on the result's start."""
    among = " of the susceptible" * (result.spec.has_cure and not result.spec.cure_at_onset)
    frame_time(ax, result, end, f"Survival{among}{_given(result, given)}")
    ax.set_ylim(0, 1.01)
    if result.start < given < end:
        ax.set_xlim(given, end)


def frame_time(ax: Axes, result: Any, end: float, ylabel: str) -> None:
    """Label the axes, and mark where extrapolation starts."""
    cohort = result.cohort
    last = "End of follow-up" if cohort.any("followed") else "Longest recorded time"
    marked = last in ax.get_legend_handles_labels()[1]
    if cohort.follow_up < end and not result.record.prior_only:
        ax.axvline(cohort.follow_up, color="0.45", lw=0.8, ls=":", label="" if marked else last)
    clock = "Time from onset" if cohort.window is None else "Time to the next prescription"
    limits = (result.start, end) if result.start < end else None
    ax.set(xlabel=literal(clock + in_unit(result.cohort.unit)), ylabel=literal(ylabel), xlim=limits)


def draw_hazard(ax: Axes, result: Any, table: pd.DataFrame, unnamed: str) -> list[str]:
    colours = draw_curves(ax, {"": table}, unnamed, result.record.by)
    frame_time(ax, result, table["time"].max(), f"Hazard ({per_unit(result.cohort)})")
    # A hazard can be unbounded at either end, and its band there would flatten all the rest.
    estimate, upper = table[["estimate", "upper"]].replace(np.inf, np.nan).quantile(0.95)
    if estimate > 0:
        ax.set_ylim(0, 1.15 * np.clip(np.nan_to_num(upper), estimate, 2.5 * estimate))
    return colours


def draw_contrast(ax: Axes, result: Any, tables: Mapping[str, pd.DataFrame], quantity: str) -> None:
    """One of `CONTRASTS`, from each of these tables of `Result.contrast`."""
    name, alike = CONTRASTS[quantity]
    rows = {label: table.loc[[quantity], ["time", *INTERVAL]] for label, table in tables.items()}
    draw_curves(ax, rows, name)
    ax.axhline(alike, color="0.35", lw=0.8)
    end = max(table["time"].max() for table in rows.values())
    frame_time(ax, result, end, name + _given(result) * quantity.startswith("survival"))
    if alike:
        ratio_axis(ax, "y")


def draw_cumulative_incidence(ax: Axes, result: Any, table: pd.DataFrame) -> None:
    """Each cause has its colour, and each group or set of covariates its dash."""
    table = table.assign(cause="cause " + table["cause"].astype(str))
    draw_curves(ax, {"": table}, "", result.record.by, min(len(result.cohort.causes), len(COLOURS)))
    frame_time(ax, result, table["time"].max(), f"Cumulative incidence{_given(result)}")
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.01))


def draw_growth(ax: Axes, result: Any, table: pd.DataFrame) -> None:
    """The table of `Result.growth_sensitivity`."""
    # An interval with no upper limit must run off the top, and not vanish.
    top = 1.05 * np.nanmax(table[["estimate", "upper"]].replace(np.inf, np.nan), initial=0) or 1.0
    shown = table.assign(upper=table["upper"].clip(upper=2 * top))
    draw_curves(ax, {"": shown}, "Median", result.record.by)
    ax.set_ylim(max(ax.get_ylim()[0], 0) if (table["upper"] < np.inf).all() else 0, top)
    ax.locator_params("x", nbins=6)
    ax.axvline(0, color="0.45", lw=0.8, ls=":", label="Steady onsets, as fitted")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _percent(x)))
    ax.update_datalim(table[["growth", "growth"]], updatey=False)
    ax.margins(x=0)
    ax.set_xlabel(literal(f"Growth in the rate of onsets, {per_unit(result.cohort)}"))
    ax.set_ylabel(literal(f"Median lifetime{in_unit(result.cohort.unit)}"))


def draw_kaplan_meier(
    ax: Axes, result: Any, end: float, colours: list[str], given: float = 0.0
) -> None:
    """Under delayed entry, the model-free curve of each group in that group's colour."""
    fits = list(result.fits.values())
    if not _shows_risk_set(result) or result.cohort.is_truncated or fits[0].kind == "kaplan-meier":
        return
    cohorts, label = [each.cohort for each in fits], "Kaplan–Meier, with delayed entry"
    for cohort, colour in zip(cohorts, colours, strict=True):
        times = risk_set.step_times(cohort, max(result.start, given), end)
        steps = risk_set.kaplan_meier(cohort, times)
        ax.step(times, steps, where="post", color=colour, lw=0.8, alpha=0.8)
    ax.plot([], [], color=colours[0] if len(cohorts) == 1 else "0.4", lw=0.8, label=label)


def draw_at_risk(ax: Axes, result: Any, colours: list[str]) -> int:
    """Under delayed entry, the numbers at risk below the axis. Returns the rows that they take.

    Groups get a row each if `colours` tells them apart.
    """
    if not _shows_risk_set(result):
        return 0
    cohorts = [each.cohort for each in result.fits.values()]
    keyed = len(set(colours)) == len(colours) == len(cohorts)
    if not keyed:
        cohorts, colours = [result.cohort], ["0.2"]
    low, high = ax.get_xlim()
    ax.set_xticks(ticks := np.array([x for x in ax.get_xticks() if low <= x <= high]))
    first = _count(ax.texts, _RISK)

    def write(text: str, x: float, row: int, dx: float = 0, **style: Any) -> None:
        place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "annotation_clip": False}
        place |= {"xytext": (dx, -_RISK_TOP - RISK_ROW * row), "textcoords": "offset points"}
        ax.annotate(text, (x, 0), va="top", fontsize=8.5, **place, **style)

    if not first:
        write("Number at risk", low, 0, -28, color="0.35")
    for row, (cohort, colour) in enumerate(zip(cohorts, colours, strict=True), first + 1):
        key = {"color": colour, "ha": "right", "weight": "bold", "gid": f"{_RISK}-{row}"}
        write("—" * keyed, low, row, -18, **key)
        for tick, people in zip(ticks, risk_set.at_risk(cohort, ticks), strict=True):
            write(f"{people:,}", tick, row, color=colour, ha="center")
    return len(cohorts) + 1


def ratio_axis(ax: Axes, which: str) -> None:
    """A logarithmic axis, marked with plain numbers."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = np.clip(axis.get_view_interval(), 1e-3, 1e3)
    ax.set(**{f"{which}lim": (low, high)})
    ladders = [(1.02, 1.05, 1.1, 1.2), (1.1, 1.25, 1.5, 2), (1.5, 2, 3, 5), (2, 5, 10, 20)]
    for ladder in [*ladders, (10, 100, 1000)]:
        if max(high, 1 / low) <= ladder[-1] ** 1.25:
            break
    ticks = [float(f"{x:.2g}") for x in 1 / np.array(ladder)] + [1, *ladder]
    axis.set_ticks(shown := sorted(x for x in ticks if low <= x <= high), map("{:g}".format, shown))
    axis.set_ticks([], minor=True)


def _shows_risk_set(result: Any) -> bool:
    return risk_set.enters_late(result.cohort) and not result.record.prior_only


def _count(artists: Any, mark: str) -> int:
    return sum((each.get_gid() or "").startswith(mark) for each in artists)


def _given(result: Any, given: float = 0.0) -> str:
    reached = max(given, result.start)
    return f"\n(conditional on reaching {with_unit(reached, result.cohort)})" * bool(reached)


def _percent(share: float) -> str:
    return f"{100 * share:+.3g}%".replace("-", "\N{MINUS SIGN}") if abs(share) > 1e-12 else "0"
