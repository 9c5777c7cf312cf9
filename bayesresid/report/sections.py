"""The body of the report, and its sections on curves."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.report import layout, sections_effects, sections_models
from bayesresid.report.findings import Findings
from bayesresid.report.layout import Picture, Section, Table, intervals, plain
from bayesresid.report.overview import lifetimes
from bayesresid.report.words import listed, quantity_names
from bayesresid.results.display import INTERVAL, by_labels, in_unit, per_unit, with_unit
from bayesresid.results.groups import group_sizes
from bayesresid.results.risk_set import enters_late

_CONTRASTS = {
    "median_difference": "Difference of medians",
    "median_ratio": "Ratio of medians",
    "rmst_difference": "Difference of restricted means",
    "rmst_ratio": "Ratio of restricted means",
    "survival_difference": "Difference in survival",
    "survival_ratio": "Ratio of survival",
    "hazard_ratio": "Hazard ratio",
}
_TABULATED = 5


def body(found: Findings) -> list[Section]:
    makers = [_curve, _percentiles, _causes, _incidence, _groups]
    makers += [sections_effects.covariates, sections_effects.centres, _newdata, _hazard, _growth]
    makers += [sections_models.weights, sections_models.parameters, sections_models.loo]
    return [section for make in makers if (section := make(found)) is not None]


def _curve(found: Findings) -> Section:
    cohort = found.result.cohort
    parts: list[Any] = [Picture("survival", _caption(found))]
    if found.groups:
        parts.append(_summary(found, lifetimes(found)))
    parts.append(_shares(found, found.survival, _reaching(found, found.result.start)))
    if found.survival_given is not None:
        given = _reaching(found, max(found.given or 0, found.result.start))
        why = " It rests less on the shortest lifetimes, which a prevalent cohort hardly sees."
        parts.append(Picture("survival_given", f"{given}.{why * cohort.any('needs_onset_rate')}"))
        parts.append(_shares(found, found.survival_given, given))
    heading = "Survival from onset" if cohort.window is None else "Time to the next prescription"
    return Section(heading, parts)


def _reaching(found: Findings, time: float) -> str:
    return "Survival" + f" of those who reach {with_unit(time, found.result.cohort)}" * bool(time)


def _caption(found: Findings) -> str:
    spec, cohort = found.result.spec, found.result.cohort
    who = "each group" if found.groups else "the population at onset"
    if spec.has_cure and not spec.cure_at_onset:
        who = f"the susceptible in {who}"
    what = "have not yet left, by any cause" if cohort.causes else "have not yet had the event"
    sentences = [f"The share of {who} who {what}"]
    if cohort.window is not None:
        sentences = ["The share of prescriptions that have not yet been renewed"]
    sentences[0] += ", averaged over the covariates." if spec.has_covariates else "."
    if cohort.follow_up < found.grid[-1] and found.is_smooth:
        sentences.append("Beyond the longest time observed, it is an extrapolation.")
    if enters_late(cohort):
        sentences.append("People join the risk set as they enter, so its size can rise.")
    return " ".join(sentences if found.groups else [*sentences, _about_overlays(found)])


def _about_overlays(found: Findings) -> str:
    return " ".join(each.meaning for each in next(iter(found.overlays.values()), {}).values())


def _summary(found: Findings, summary: pd.DataFrame) -> Table:
    unit = found.result.cohort.unit
    named = summary.rename(index=quantity_names(found.result), level="quantity")
    return intervals(named, found.level, f"Summary{f', with times in {unit}' if unit else ''}")


def _shares(found: Findings, table: pd.DataFrame, caption: str) -> Table:
    """At the times asked for, or else at a few of the grid's."""
    if found.times is None:
        step = len(found.grid) // _TABULATED
        table = table[table["time"].isin(found.grid[step::step])]
    return layout.shares(_indexed(table, "time", _time_heading(found)), found.level, caption)


def _indexed(table: pd.DataFrame, axis: str, heading: str, form: str = "{:,.10g}") -> pd.DataFrame:
    """With all but the interval as the index, and the column `axis` as text under `heading`."""
    table = table.assign(**{axis: table[axis].map(form.format)}).rename(columns={axis: heading})
    return by_labels(table)


def _time_heading(found: Findings) -> str:
    return "Time" + in_unit(found.result.cohort.unit)


def _percentiles(found: Findings) -> Section | None:
    if found.quantiles is None:
        return None
    shares = found.quantiles.assign(probability=100 * found.quantiles["probability"])
    table = _indexed(shares, "probability", "percentile", "{:g}%")
    meaning = "The time by which each share of lifetimes has ended."
    if found.result.cohort.window is not None:
        meaning = (
            "The time within which each share of prescriptions is renewed. A high percentile, "
            "often the 80th, is commonly taken as the duration of a prescription. The prevalent "
            "share is that of the people in the window who were already under treatment."
        )
    laid_out = intervals(table, found.level, what=_time_heading(found))
    return Section("Percentiles", [meaning, laid_out])


def _causes(found: Findings) -> Section | None:
    if found.cumulative_incidence is None:
        return None
    meaning = (
        "The cumulative incidence of a cause is the probability of having left by that cause, "
        "while the other causes act too. At each time, the causes and survival add up to 1."
    )
    picture = Picture("cumulative_incidence", "The cumulative incidence of each cause.")
    table = _shares(found, found.cumulative_incidence, "Cumulative incidence")
    title, final = found.result.final_shares(found.ci_prob)
    shares = intervals(final, found.level, title, share=True)
    return Section("Competing exits", [meaning, picture, shares, table])


def _incidence(found: Findings) -> Section | None:
    if found.incidence is None:
        return None
    cohort, table, asked = found.result.cohort, found.incidence, found.incidence_of or {}
    name, cases = f"New cases {per_unit(cohort)}", asked.get("cases")
    if asked.get("population") is not None:
        name += ", per 1,000 people"
        table = table.assign(**{each: 1000 * table[each] for each in INTERVAL})
    whose = "in the cohort" if cases is None else "that was given"
    whose += f" ({cases:,.10g})" if isinstance(cases, Real) else ""
    meaning = (
        "The longer cases last, the more of them are found at any one time. So the number of "
        f"prevalent cases {whose} and the curve together give the rate of new cases at entry. The "
        "interval holds the uncertainty of both."
    )
    if outlasting := asked.get("outlasting"):
        meaning += f" Only new cases that last longer than {with_unit(outlasting, cohort)} count."
    rows = by_labels(table.assign(quantity=name))
    return Section("Incidence", [meaning, intervals(rows, found.level)])


def _groups(found: Findings) -> Section | None:
    if not found.groups:
        return None
    sizes = group_sizes(found.result).map("{:,}".format)
    parts: list[Any] = [plain(sizes, {name: name.capitalize() for name in sizes})]
    if found.overlays:
        parts.append(Picture("groups", f"Each group, fitted on its own. {_about_overlays(found)}"))
    return Section(f"Comparison by {listed(found.result.record.by)}", parts + _contrasts(found))


def _contrasts(found: Findings) -> list[Any]:
    if found.contrasts is None:
        return []
    table = found.contrasts.rename(index=_CONTRASTS, level="contrast")
    timed = table.reindex(columns=["time"])["time"].notna()
    horizon = with_unit(table["horizon"].max(), found.result.cohort)
    parts: list[Any] = [
        intervals(table[~timed], found.level, f"Contrasts, with restricted means to {horizon}")
    ]
    if timed.any():
        rows = table[timed].drop(columns="horizon").reset_index()
        rows = _indexed(rows, "time", _time_heading(found))
        parts.append(intervals(rows, found.level, "Contrasts at chosen times"))
    caption = "The difference in survival over time. Above 0, the event comes later."
    return [*parts, Picture("contrasts", caption)]


def _newdata(found: Findings) -> Section | None:
    if found.newdata_summary is None:
        return None
    caption = (
        "The curve for each set of covariates. Any covariate that is not named is averaged over "
        "the population at onset."
    )
    parts: list[Any] = [
        Picture("newdata_survival", caption),
        _summary(found, found.newdata_summary),
    ]
    return Section("Chosen covariates", parts + ([] if found.groups else _contrasts(found)))


def _hazard(found: Findings) -> Section | None:
    if found.hazard_curve is None:
        return None
    caption = (
        "The rate of the event at each time, among those who have not yet had it. It is far less "
        "certain than survival, above all at the earliest and latest times."
    )
    return Section("Hazard", [Picture("hazard", caption)])


def _growth(found: Findings) -> Section | None:
    if found.growth_sensitivity is None:
        return None
    cohort = found.result.cohort
    meaning = (
        "The analysis assumes that onsets came at a steady rate. Had they been growing, recent "
        "onsets would be over-represented, and the same data would mean a different median."
    )
    if not cohort.any("uses_onset"):
        meaning += " These data cannot tell how fast onsets grew."
    advice = found.respell("If the growth is known, give it with growth= and fit again.")
    caption = "The median under each rate of growth or decline, worked out from this fit."
    if not np.isfinite(found.growth_sensitivity["estimate"]).all():
        caption += " Where the line stops, this fit gives no median."
    return Section(
        "If onsets were not steady", [f"{meaning} {advice}", Picture("growth_sensitivity", caption)]
    )
