"""A cohort in a few plain sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayesresid.cohort.columns import counted
from bayesresid.cohort.design import Design

if TYPE_CHECKING:
    from bayesresid.cohort.cohort import Cohort


def describe(cohort: Cohort) -> str:
    if not len(cohort):
        return "A cohort with no rows."
    rows = counted(len(cohort), "row")
    who = rows if cohort.size == len(cohort) else f"{cohort.size:,} people in {rows}"
    censored = cohort.size - cohort.n_events
    unit = f" {cohort.unit}" if cohort.unit else ""
    since = " from onset" * bool(cohort.entry_time.any())
    sentences = [
        f"{who}: {counted(cohort.n_events, 'event')} and {censored:,} censored "
        f"({censored / cohort.size:.0%}), with times up to {cohort.follow_up:.4g}{unit}{since}.",
        _designs(cohort),
    ]
    if intervals := cohort.counts[cohort.event & (cohort.lower < cohort.upper)].sum():
        sentences.append(f"Known only to an interval: {counted(intervals, 'event')}.")
    if cohort.stratum is not None and cohort.cluster is not None:
        strata = len(np.unique(cohort.stratum))
        sentences.append(
            f"{'An unweighted' if cohort.weights is None else 'A weighted'} survey of "
            f"{counted(len(np.unique(cohort.cluster)), 'cluster')} in "
            f"{strata:,} {'stratum' if strata == 1 else 'strata'}."
        )
    return " ".join([*sentences, *cohort.notes])


def _designs(cohort: Cohort) -> str:
    biased, known = cohort.design == Design.LENGTH_BIASED, ~np.isnan(cohort.time_before)
    kinds = {
        "residual times from entry (forward)": cohort.design == Design.FORWARD,
        "current durations (backward)": cohort.design == Design.BACKWARD,
        "times from entry with a known onset (length-biased)": biased & known,
        "whole lengths from onset (length-biased)": biased & ~known,
        "times from onset (incident)": cohort.design == Design.INCIDENT,
    }
    present = {kind: int(rows.sum()) for kind, rows in kinds.items() if rows.any()}
    if len(present) == 1:
        return f"They are {next(iter(present))}."
    return f"They are {', '.join(f'{count:,} {kind}' for kind, count in present.items())}."
