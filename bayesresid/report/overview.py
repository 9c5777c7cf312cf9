"""What every report has: the figures at its top, the facts of the data, and the checks."""

from typing import Any

import numpy as np
import pandas as pd

from bayesresid.checks.finding import DOES_NOT_APPLY, NOT_TESTED
from bayesresid.report.findings import Findings
from bayesresid.report.layout import Table, plain, shown, span
from bayesresid.report.words import quantity_names
from bayesresid.results.display import with_unit

#: The rows of a summary that are shares, and so have no unit.
_SHARES = ("cured", "cured_among_prevalent", "prevalent_share")


def headlines(found: Findings) -> list[dict[str, str]]:
    """The figures at the top of the page. Groups have a table instead."""
    cards, names = [], quantity_names(found.result)
    for name, row in [] if found.groups else lifetimes(found).iterrows():
        detail = f"{found.level} interval {span(row['lower'], row['upper'])}"
        if np.isnan(row["estimate"]):
            detail = "Not known from the times observed"
        elif np.isnan(row["lower"]):
            detail = "No interval"
        has_unit = name not in _SHARES and not np.isnan(row["estimate"])
        unit = (found.result.cohort.unit or "") * has_unit
        value = shown(row["estimate"])
        cards.append(
            {"name": names.get(name, name), "value": value, "unit": unit, "detail": detail}
        )
    return cards


def lifetimes(found: Findings) -> pd.DataFrame:
    """The summary, with each curve's restricted mean, of which waiting times have no need."""
    if found.result.cohort.window is not None:
        return found.summary
    name = f"Restricted mean, to {with_unit(found.rmst['time'].iloc[0], found.result.cohort)}"
    restricted = found.rmst.assign(quantity=name).set_index(found.summary.index.names)
    table = pd.concat([found.summary, restricted.drop(columns="time")])
    return table.loc[list(found.groups)] if found.groups else table


def truth(found: Findings) -> str:
    if found.truth is None:
        return ""
    median, mean = found.truth.quantile(0.5).item(), found.truth.mean.item()
    unit = f" {found.result.cohort.unit}" if found.result.cohort.unit else ""
    return f"The true median is {shown(median)}{unit}, and the true mean {shown(mean)}."


def remarks(found: Findings) -> list[tuple[str, bool]]:
    """What a reader must know of the figures at the top, and whether each is to stand out."""
    result = found.result
    said = [(sentence, True) for sentence in result.conditioning]
    said += [(sentence, False) for sentence in result.assumed_onsets]
    said += [(note, note in result.warnings) for note in result.notes]
    return [(found.respell(text), stands_out) for text, stands_out in said]


def facts(found: Findings) -> dict[str, str]:
    cohort = found.result.cohort
    listed = {"Rows": f"{len(cohort):,}"}
    if cohort.size != len(cohort):
        listed["People"] = f"{cohort.size:,}"
    if cohort.any("followed"):
        listed["Events"] = f"{cohort.n_events:,}"
    if cohort.any("followed") or cohort.n_events < cohort.size:
        listed["Censored"] = f"{1 - cohort.n_events / cohort.size:.0%}"
    if cohort.window is not None:
        listed["Window"] = shown(cohort.window)
    return listed | {"Longest time": shown(cohort.follow_up), "Unit": cohort.unit or "not stated"}


def checks(found: Findings) -> list[dict[str, Any]]:
    """Those that have a bearing on the result."""
    return [
        {"name": found.check_name(name), **row, "verdict": _verdict(row)}
        for name, row in found.checks.iterrows()
        if not row["finding"].startswith(DOES_NOT_APPLY)
    ]


def _verdict(check: pd.Series) -> str:
    if check["finding"].startswith(NOT_TESTED):
        return "untested"
    return "passed" if check["ok"] else "look"


def sampler(found: Findings) -> Table | None:
    if found.first.record.bayesian is None:
        return None
    runs = found.by_group(lambda fit: fit.diagnostics())
    formats = {"r_hat": "{:.3f}", "ess": "{:,.0f}", "divergences": "{:,.0f}", "reruns": "{:.0f}"}
    cells = pd.DataFrame({name: runs[name].map(form.format) for name, form in formats.items()})
    names = ("Largest R-hat", "Smallest effective sample size", "Divergences", "Reruns")
    return plain(cells, dict(zip(formats, names, strict=True)), "How each run of the sampler went")
