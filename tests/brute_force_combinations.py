"""Every combination of design and way of recording, acted out with none of the package's code.

People come from a scrambled Sobol sequence, so a cohort lies closer to the truth than a random one
of its size, and a fault of a few per cent stands out.
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import bayesresid as br

TRUTH = pd.Series({"mean": 5.0, "shape": 1.5})
SCALE = TRUTH["mean"] / special.gamma(1 + 1 / TRUTH["shape"])
PEOPLE, CLOSE, START, CUT, WINDOW, NEW_USERS = 12_000, 6.4, 2, 8, 20, 0.3

#: A surge, after a year with no onsets.
COUNTS = pd.DataFrame({"before": [1, 2, 4, 5, 8], "count": [20, 100, 80, 0, 30]})
ONSETS = {"steady": {}, "growth": {"growth": 0.1}, "counts": {"onset_counts": COUNTS}}
ROUND = {None: lambda time: time, "down": np.floor, "nearest": np.round, "up": np.ceil}
DESIGNS = {
    "forward": "forward",
    "backward": "backward",
    "known onsets": "length-biased",
    "whole lengths": "length-biased",
    "incident": "incident",
    "delayed entry": "delayed-entry",
    "start-stop": "delayed-entry",
    "waiting time": "waiting-time",
}
LEVELS = {
    "design": list(DESIGNS),
    "censoring": [None, "random", "closing date"],
    "rounding": list(ROUND),
    "intervals": [False, True],
    "cut_off": [None, "censor_at", "truncate_at", "start_at", "top class"],
    "counts": [False, True],
    "weights": [False, True],
    "onsets": list(ONSETS),
}


class Study(NamedTuple):
    design: str
    censoring: str | None = None
    rounding: str | None = None
    intervals: bool = False
    cut_off: str | None = None
    counts: bool = False
    weights: bool = False
    onsets: str = "steady"


STUDIES = list(itertools.starmap(Study, itertools.product(*LEVELS.values())))
#: The roundings under which a cut-off at a whole number is not the edge of a unit that it needs.
_MOVED = {"censor_at": ["nearest"], "truncate_at": ["nearest", "up"], "start_at": ["nearest", "up"]}


def reasons_to_refuse(study):
    """Why no likelihood describes this study. It is allowed if there is no reason."""
    design, cut_off, censored = study.design, study.cut_off, study.censoring is not None
    is_option = cut_off in ("censor_at", "truncate_at", "start_at")
    rules = {
        "the design does not rest on the onsets": study.onsets != "steady"
        and design in ("incident", "delayed entry", "start-stop", "waiting time"),
        "a censored row may end on either side": censored and cut_off == "truncate_at",
        "a waiting time is always seen": design == "waiting time"
        and (censored or cut_off == "top class"),
        "who reaches the cut-off depends on follow-up that is not shown": design == "whole lengths"
        and censored
        and cut_off is not None,
        "these options count from entry": design == "start-stop" and (is_option or study.intervals),
        "the cut-off moves to the edge of a unit, which lies inside an interval": study.intervals
        and study.rounding in _MOVED.get(cut_off, ())
        and not (cut_off == "censor_at" and study.censoring == "closing date"),
        "the unit in which follow-up ends begins inside an interval": study.intervals
        and (
            study.rounding == "nearest"
            if study.censoring == "closing date" and design != "whole lengths"
            else study.rounding in ("nearest", "up") and cut_off == "top class"
        ),
    }
    return [reason for reason, applies in rules.items() if applies]


def covering(studies, order):
    """A few of these studies that hold every choice of `order` levels that any of them holds."""
    codes = np.array(
        [list(map(list.index, LEVELS.values(), each, strict=True)) for each in studies]
    )
    choices = list(itertools.combinations(range(len(LEVELS)), order))
    held = np.column_stack(
        [k * 10**order + codes[:, each] @ 10 ** np.arange(order) for k, each in enumerate(choices)]
    )
    wanted, chosen = np.ones(held.max() + 1, bool), []
    while (gain := wanted[held].sum(1)).any():
        chosen.append(studies[gain.argmax()])
        wanted[held[gain.argmax()]] = False
    return chosen


@cache
def people(onsets, *, prevalent=True):
    """Onsets over 30 years, of which those alive today are seen; and four coins for each."""
    onset, life, coin, *others = stats.qmc.Sobol(7, rng=0).random_base2(18).T
    before, lifetime = 30 * onset, SCALE * (-np.log1p(-life)) ** (1 / TRUTH["shape"])
    yearly = np.repeat([20, 100, 40, 0, 10], [1, 1, 2, 1, 25])[before.astype(int)]
    rate = {"steady": 1.0, "growth": np.exp(-0.1 * before), "counts": yearly / 100}[onsets]
    before = before * prevalent
    seen = np.flatnonzero((coin < rate) & (lifetime > before))[:PEOPLE]
    return before[seen], lifetime[seen], *(each[seen] for each in others)


def records(study):
    """The table that the study's staff would hand over."""
    design, rounded = study.design, ROUND[study.rounding]
    late = design in ("delayed entry", "start-stop")
    before, lifetime, loss, vague, sampling, reporting = people(
        "growth" if late else study.onsets, prevalent=design != "incident"
    )
    time = before if design == "backward" else lifetime - before
    end = {None: np.inf, "random": 14 * loss, "closing date": CLOSE}[study.censoring]
    kept = np.ones(len(time), bool)
    if design in ("whole lengths", "start-stop"):
        time, end = lifetime, before + end
    if design == "waiting time":
        time = np.where(loss < NEW_USERS, WINDOW * loss / NEW_USERS, time)
        kept = time < WINDOW
    if study.cut_off == "censor_at":
        time = np.where(time > CUT + 2, CUT + 2.2, time)  # long times are heaped
    if study.cut_off == "top class":
        end = np.minimum(end, CUT)
        kept &= (before < CUT) | (design != "start-stop")

    event, seen = time < end, np.minimum(time, end)
    if study.counts and study.rounding is None:  # to two decimals, so that rows repeat
        seen = np.where(seen == end, seen, (np.floor(100 * seen) + 0.5) / 100)
        before = np.minimum(before, seen) if design == "start-stop" else before
    table = pd.DataFrame({"time": rounded(seen), "event": event})
    if study.intervals:
        # Half of the events are placed only within two years, or up to the end of follow-up.
        lower, stated = 2 * (time // 2), event & (vague < 0.5)
        table["upper"] = np.where(stated, np.minimum(lower + 2, end), table["time"].where(event))
        table["time"] = np.where(stated, lower, table["time"])
    if late or design == "known onsets":
        table["before"] = rounded(before)
    if study.cut_off == "start_at":
        kept &= (table["time"] >= START) | (reporting < 0.4)  # short times are under-reported
    if study.weights:
        table["weight"] = np.where(time > 4, 1.0, 2.0)
        kept &= sampling < 1 / table["weight"]
    table = table[kept]
    return table.value_counts(dropna=False).reset_index() if study.counts else table


def options(study):
    """What the analyst tells `read_cohort`."""
    told = {"design": DESIGNS[study.design], "event": "event", **ONSETS[study.onsets]}
    if study.design == "start-stop":
        told |= {"entry": "before", "exit": "time"}
    else:
        told["time"] = "time"
    for applies, more in (
        (study.design in ("known onsets", "delayed entry"), {"time_before": "before"}),
        (study.design == "waiting time", {"window": WINDOW}),
        (study.rounding, {"rounding": study.rounding, "resolution": 1}),
        (study.intervals, {"upper": "upper"}),
        (study.cut_off in ("censor_at", "truncate_at"), {study.cut_off: CUT}),
        (study.cut_off == "start_at", {"start_at": START}),
        (study.counts, {"counts": "count"}),
        (study.weights, {"weights": "weight"}),
    ):
        told |= more if applies else {}
    return told


def errors(cohort):
    """The relative errors of the Weibull's mean and shape, and their standard errors."""
    found = br.baselines.mle(cohort, "weibull", bootstrap=0, progressbar=False).parameters()
    found = found.loc[TRUTH.index]
    return np.log(found["estimate"] / TRUTH), found["se"] / found["estimate"]


def fault(study, **changes):
    """What is wrong with the package's answer to this study, or None."""
    reasons = reasons_to_refuse(study)
    try:
        cohort = br.read_cohort(records(study), **options(study) | changes)
    except br.DataError as error:
        return None if reasons else f"refused: {error}"
    if reasons:
        return f"accepted, though {reasons[0]}"
    error, se = errors(cohort)
    # The 1% is for censored times that were rounded, which count at the middle of their unit.
    if (error.abs() < 3 * se + 0.01 * (study.rounding is not None)).all():
        return None
    return f"missed: errors {error.round(3).to_dict()}, standard errors {se.round(3).tolist()}"
