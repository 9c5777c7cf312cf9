"""The report's sections on what covariates and centres do."""

from typing import Any

import numpy as np
import pandas as pd

from bayesresid.report import layout
from bayesresid.report.findings import Findings
from bayesresid.report.layout import Section, shown, span
from bayesresid.results.effects import RATIOS, labelled, without_sd

_MEANINGS = {
    "time": (
        "A time ratio is the factor by which one unit of a covariate multiplies the median time "
        "to the event. Above 1, the event comes later."
    ),
    "shape": (
        "A covariate can also change how much lifetimes differ from person to person. The spread "
        "ratio measures that: above 1 they are more varied, and below 1 more alike. The spread is "
        "the log of the upper quartile over the lower."
    ),
    "hazard": (
        "A hazard ratio is the factor by which one unit of a covariate multiplies the hazard of "
        "those who are not cured. Above 1, the event comes sooner."
    ),
    "cure": (
        "These are the factors by which one unit of a covariate multiplies the odds of being "
        "cured, that is, of never having the event."
    ),
    "new_users": (
        "These are the factors by which one unit of a covariate multiplies the odds of being a "
        "new user in the window, and not one who was already under treatment."
    ),
}


def covariates(found: Findings) -> Section | None:
    parts: list[Any] = []
    for kind, meaning in _MEANINGS.items():
        if (table := found.ratios.get(kind)) is None:
            continue
        named = labelled(table, found.result.spec.effect(kind))
        parts += [meaning, layout.ratios(named, found.level, RATIOS[kind].name)]
        if kind == "shape":
            parts += _shapes_in_words(found, named)
        elif kind == "time" and "shape" not in found.ratios:
            parts[-2] += " The model assumes that every percentile changes by the same factor."
    return Section("Covariates", parts) if parts else None


def _shapes_in_words(found: Findings, table: pd.DataFrame) -> list[str]:
    if table["lower"].isna().all():
        return []
    changed = table[(table["lower"] > 1) | (table["upper"] < 1)]
    if changed.empty:
        return ["No covariate clearly changes the spread."]
    sentences = []
    for label, words in changed["lifetimes"].items():
        *group, name = label if isinstance(label, tuple) else (label,)
        opening = f"In {found.named(group[0])}, with" if group else "With"
        higher = "" if "(against " in name else "higher "
        sentences.append(f"{opening} {higher}{name}, lifetimes are {words}.")
    caution = (
        "Where the spread changes, the curves can cross, and the time ratio describes the median "
        "alone. Compare survival at the times that matter."
    )
    return [" ".join([*sentences, caution])]


def centres(found: Findings) -> Section | None:
    if (table := found.ratios.get("random")) is None:
        return None
    column = found.result.spec.effect("random").column
    parts: list[Any] = [
        f"Each level of {column} has its own factor on time, so above 1 its events come later. "
        "A level with few people is drawn towards 1."
    ]
    for group, fit in found.result.fits.items():
        own = table.loc[group] if found.groups else table
        sd, new = own.iloc[0], own.iloc[-1]
        opening = f"In {found.named(group)}, the" if found.groups else "The"
        parts.append(
            f"{opening} standard deviation between the "
            f"{fit.spec.effect('random').size - 1} levels is {shown(sd['estimate'])} in log time "
            f"({found.level} interval {span(sd['lower'], sd['upper'])}). So a level one standard "
            f"deviation above the typical one has times {np.expm1(sd['estimate']):.0%} longer, "
            f"and with probability {found.level} a new level's factor would be from "
            f"{span(new['lower'], new['upper'])}."
        )
    parts.append(layout.ratios(without_sd(table), found.level, RATIOS["random"].name))
    return Section(f"Random intercepts for {column}", parts)
