"""The report's sections on what covariates and centres do."""

from typing import Any

import numpy as np
import pandas as pd

from bayesresid.report import layout
from bayesresid.report.findings import Findings
from bayesresid.report.layout import Section, shown, span
from bayesresid.results.effects import RATIOS, labelled, without_sd


def covariates(found: Findings) -> Section | None:
    parts: list[Any] = []
    for kind, ratio in RATIOS.items():
        # Random intercepts have a section of their own.
        if (table := found.ratios.get(kind)) is None or kind == "random":
            continue
        named = labelled(table, found.result.spec.effect(kind))
        parts += [ratio.meaning, layout.ratios(named, found.level, ratio.name)]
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
    parts: list[Any] = [RATIOS["random"].meaning.format(column=column)]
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
