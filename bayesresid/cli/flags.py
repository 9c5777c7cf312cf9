"""The flags of a fit by topic, some of which other commands share.

Each function takes `add_argument`, and its docstring heads its flags in the help.
"""

from argparse import BooleanOptionalAction
from typing import Any

from bayesresid import names
from bayesresid.cli import values
from bayesresid.cli.values import Lists, Pairs, list_of, number, path, whole

SWITCH: dict[str, Any] = {"action": BooleanOptionalAction}
NUMBERS: dict[str, Any] = {"action": "extend", "type": list_of(number)}
_TIME: dict[str, Any] = {"type": number, "metavar": "T"}
_COLUMN: dict[str, Any] = {"metavar": "COLUMN"}


def estimands(add: Any) -> None:
    """what to estimate"""
    add("--times", **NUMBERS, metavar="T,...", help="for tables and contrasts (default: a grid)")
    shares = {"action": "extend", "type": list_of(values.probability), "metavar": "P,..."}
    add("--quantiles", dest="quantiles_at", **shares, help="when these shares have had the event")
    add("--given", **_TIME, help="also the survival of those who reach this time")
    add("--newdata", type=path, metavar="FILE", help="some or all covariates, a row for each curve")
    add("--horizon", **_TIME, help="where restricted means end (default: follow-up)")
    add("--cure-probabilities", **SWITCH, help="also each row's probability of being cured")


def incidence(add: Any) -> None:
    """incidence from prevalence (with --by, give GROUP=N for each group)"""
    count = {"action": Lists, "type": values.by_group, "metavar": "N"}
    add("--incidence", **SWITCH, help="estimate new cases per unit of time; the rest imply it")
    add("--cases", **count, help="all prevalent cases, or LOW,HIGH (default: the cohort's own)")
    add("--population", **count, help="the people among whom they were found, for a rate")
    add("--outlasting", **_TIME, help="count only the new cases that outlast this time")


def rows(add: Any) -> None:
    """times and events"""
    add("--time", **_COLUMN, help="the time of each event or censoring")
    add("--event", **_COLUMN, help="1, TRUE or yes where the event was seen")
    add("--event-value", action="append", metavar="VALUE", help="another code for it; may repeat")
    censored = "the code for censoring, which makes every other a cause; may repeat"
    add("--censored-value", action="append", metavar="VALUE", help=censored)
    add("--no-censoring", dest="event", action="store_const", const=True, help="all had the event")
    add("--unit", help="the unit of time, such as years")
    designs = (
        f"{', '.join(names.DESIGNS)}, or a column "
        "(default: delayed-entry if onsets are known, and otherwise forward)"
    )
    add("--design", help=designs)
    add("--window", **_TIME, help="the length of the window in which waiting times were seen")
    add("--time-before", **_COLUMN, help="the time from onset to entry, where it is known")
    where = {"action": Lists, "type": values.pair, "metavar": "COLUMN=VALUE"}
    add("--where", **where, help="keep these rows; may repeat")
    add("--drop-missing", **SWITCH, help="drop rows with a missing value, rather than refuse")


def dates(add: Any) -> None:
    """entry and exit, in place of --time (dates need --unit)"""
    add("--entry", **_COLUMN, help="the date of entry; with --design delayed-entry, the age then")
    add("--exit", **_COLUMN, help="the date, or the age, at the event or censoring")
    add("--onset", **_COLUMN, help="the date of onset, where it is known")
    add("--prevalent-on", metavar="DATE", help="keep the spells under way on this date")
    add("--follow-until", metavar="DATE", help="censor on this date")
    add("--drop-reversed", **SWITCH, help="drop rows whose dates are out of order")
    add("--dayfirst", **SWITCH, help="whether 03/04/2020 is 3 April")


def coarse_times(add: Any) -> None:
    """coarse times"""
    add("--upper", **_COLUMN, help="the end of each interval; blank if censored")
    add("--rounding", choices=("down", "nearest", "up"), help="how the times were rounded")
    add("--resolution", type=values.number_or_name, metavar="SIZE", help="their unit, or a column")
    codes = {"action": Pairs, "type": list_of(values.named_number), "metavar": "CODE=SIZE,..."}
    add("--resolution-codes", **codes, help="what the codes in that column stand for")
    add("--censor-at", **_TIME, help="censor the rows that outlast this time")
    add("--truncate-at", **_TIME, help="drop them, and condition on that")
    add("--start-at", **_TIME, help="drop the rows shorter than this, and condition on that")


def onsets(add: Any) -> None:
    """onsets that were not steady"""
    rates = {"action": "extend", "type": list_of(values.signed_number), "metavar": "RATE|LOW,HIGH"}
    add("--growth", **rates, help="of onsets, per unit of time: 0.03, -0.05, or an interval")
    onset_counts(add)


def onset_counts(add: Any) -> None:
    add("--onset-counts", type=path, metavar="FILE", help="a table with the columns before, count")


def survey(add: Any) -> None:
    """weights"""
    add("--counts", **_COLUMN, help="the number of people in each row")
    add("--weights", **_COLUMN, help="survey weights, on any scale")
    add("--strata", **_COLUMN, help="a survey's strata")
    add("--clusters", **_COLUMN, help="a survey's primary sampling units")


def file_format(add: Any) -> None:
    """where the file leaves it unclear"""
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", help="the encoding of text, such as cp1250")
    add("--sheet", type=values.number_or_name, help="a workbook's sheet, by name or number from 1")


def model(add: Any) -> None:
    """model"""
    methods = ", ".join(names.METHODS)
    add("--method", choices=names.METHODS, metavar="NAME", help=f"{methods} (default: stack)")
    families = {"action": "extend", "type": list_of(str), "metavar": "NAME,..."}
    add("--families", **families, help=", ".join(names.FAMILIES))
    add("--formula", help='covariates, such as "age + sex" or "age + (1 | centre)"')
    part = {"nargs": "?", "const": True, "metavar": "FORMULA"}
    add("--shape", **part, help="all covariates (the Bayesian default), or these, change the shape")
    add("--no-shape", dest="shape", action="store_false", help="covariates only stretch time")
    groups = {"action": "extend", "type": values.columns, "metavar": "COLUMN,..."}
    add("--by", **groups, help="fit each of their groups on its own")
    add("--cure", **part, help="some never have the event; a formula lets their share vary")
    add("--no-cure", dest="cure", action="store_false", help="override a spec's cure")


def prior(add: Any) -> None:
    """prior (each LOW,HIGH is a central interval of probability 0.95)"""
    interval = NUMBERS | {"metavar": "LOW,HIGH"}
    factor = {"type": number, "metavar": "FACTOR"}
    add("--prior-only", **SWITCH, help="show the curves that the stack's prior implies")
    add("--prior-mean", **interval, help="the mean lifetime from onset")
    add("--prior-gini", **interval, help="how unequal lifetimes are; 0.5 is a constant hazard")
    add("--prior-cured", **interval, help="the cured share")
    weights = {"action": Pairs, "type": list_of(values.concentration), "metavar": "A|FAMILY=A,..."}
    add("--prior-concentration", **weights, help="the Dirichlet prior of a stack's weights")
    add("--prior-roughness", type=number, metavar="SD", help="how far a flexible hazard wanders")
    add("--prior-mean-ratio", **factor, help="how far apart a mixture's components' means lie")
    add("--prior-time-ratio", **factor, help="how far one SD of a covariate stretches time")
    add("--prior-spread-ratio", **factor, help="the same for the spread, with even odds")
    add("--prior-centre-sd", type=number, metavar="SD", help="how far random intercepts differ")


def baselines(add: Any) -> None:
    """frequentist methods"""
    add("--bootstrap", type=whole, metavar="N", help="resamples for the intervals; 0 for none")
    add("--intervals", choices=("bootstrap", "normal"), help="where mle's intervals come from")
    add("--starts", type=whole, metavar="N", help="mle-mixture's random starting points")
    add("--folds", type=whole, metavar="N", help="a stack's folds of cross-validation")
    add("--combine", choices=("transfer", "invert"), help="how a stack's weights carry over to S")
    add("--correction", choices=("woodroofe-sun", "none"), help="the NPMLE's correction at zero")
    add("--tail", choices=("exponential", "zero"), help="the NPMLE after the last event")


def sampling(add: Any) -> None:
    """sampling"""
    seed(add)
    add("--draws", type=whole, metavar="N", help="draws kept from each chain")
    add("--tune", type=whole, metavar="N", help="tuning steps in each chain")
    add("--chains", type=whole, metavar="N", help="the number of chains")
    add("--target-accept", type=values.probability, metavar="P", help="higher takes smaller steps")
    add("--compress", **SWITCH, help="let a few weighted rows stand for many (default)")
    work(add)


def seed(add: Any) -> None:
    add("--seed", dest="random_seed", type=whole, metavar="N", help="same seed, same numbers")


def work(add: Any) -> None:
    add("--cores", type=whole, metavar="N", help="how many processor cores to use")
    add("--progressbar", **SWITCH, help="show progress in a terminal (default)")


def outputs(add: Any, folder: str) -> None:
    add("--out", type=path, metavar="DIR", help=folder)
    add("--overwrite", action="store_true", help="replace the results that are there")
    add("--ci-prob", type=values.probability, metavar="P", help="intervals' level (default: 0.95)")
    add("--title", help="the report's heading")
    add("--pdf", **SWITCH, help="write figures as PDF as well as SVG")
    add("--report", **SWITCH, help="write the report, the checks and the figures (default)")
