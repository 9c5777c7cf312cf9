"""Every command's options. One that is not given is left out, so the library's default holds."""

import re
from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, _AppendAction
from typing import Any, NoReturn

from bayesresid import names
from bayesresid.cli import flags, values
from bayesresid.cli.values import Lists, Pairs, list_of, number, path, whole

type Options = dict[str, Any]


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Abbreviations would stop working whenever an option was added.
        super().__init__(argument_default=SUPPRESS, allow_abbrev=False, **settings)
        # Before Python 3.14, the interval in `--growth -0.05,0.02` would be taken for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        if not self.exit_on_error:
            raise ArgumentError(None, message)
        self.exit(2, f"bayesresid: error: {message}. See `{self.prog} --help`.\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"bayesresid {version('bayesresid')}")
        parser.exit()


def build_parser() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """The parser, and that of each command."""
    parser = _Parser(
        prog="bayesresid",
        description="Survival from onset, from the residual lifetimes of a prevalent cohort.",
        epilog="To see what it does, run `bayesresid demo`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for declare in (_fit, _demo, _simulate, _plan, _study):
        purpose = declare.__doc__
        declare(commands.add_parser(declare.__name__[1:], help=purpose, description=purpose))
    return parser, dict(commands.choices)


def taken(options: Options, *wanted: str) -> Options:
    """Those of the wanted options that were given."""
    return {name: options[name] for name in wanted if name in options}


def spellings(parser: ArgumentParser) -> list[str]:
    return [flag for action in parser._actions for flag in action.option_strings]


def repeatable(parser: ArgumentParser) -> list[str]:
    """The flags whose repeats add up. Of any other, only the last would count."""
    gathering = (_AppendAction, Pairs, Lists)
    return [a.option_strings[0] for a in parser._actions if isinstance(a, gathering)]


def flags_of(parser: ArgumentParser) -> dict[str, str]:
    """The flag behind each of the library's arguments."""
    return {a.dest: a.option_strings[0] for a in reversed(parser._actions) if a.option_strings}


def _fit(parser: ArgumentParser) -> None:
    """Estimate the survival curve from a file, and write tables, a figure and a report."""
    parser.usage = (
        "%(prog)s FILE --time COLUMN --event COLUMN --out DIR [options]\n"
        "       %(prog)s --spec SPEC --out DIR [options]"
    )
    add = parser.add_argument
    formats = "CSV, TSV, Excel, Parquet, Stata, SPSS or SAS"
    add("file", nargs="?", type=path, default=None, metavar="FILE", help=formats)
    add("--spec", type=path, help="a TOML file of these options, which flags override")
    reading = flags.rows, flags.dates, flags.coarse_times, flags.onsets, flags.survey
    fitting = flags.model, flags.prior, flags.baselines, flags.sampling
    for declare in (*reading, flags.file_format, *fitting, flags.estimands, flags.incidence):
        declare(parser.add_argument_group(declare.__doc__).add_argument)
    flags.outputs(parser.add_argument_group("outputs").add_argument, "the folder for the results")


def _demo(parser: ArgumentParser) -> None:
    """Fit a simulated dementia-like cohort, and show the answer beside the truth."""
    flags.outputs(
        parser.add_argument, "the folder for the results (default: a new one in results/)"
    )
    flags.sampling(parser.add_argument)


def _lifetime(add: Any) -> None:
    add("family", metavar="FAMILY", help=", ".join(names.FAMILIES[:-1]))
    parameters: Options = {"nargs": "+", "type": values.named_number, "metavar": "NAME=VALUE"}
    add("parameters", **parameters, help="its parameters, such as shape=2 mean=5")
    add("--censoring", type=number, metavar="SHARE", help="the share censored (default: 0)")
    add("--growth", type=float, metavar="RATE", help="of the rate of onsets, per unit of time")


def _simulate(parser: ArgumentParser) -> None:
    """Draw a cohort from a known lifetime distribution, and write it as CSV."""
    add = parser.add_argument
    _lifetime(add)
    add("-n", "--n", type=whole, required=True, help="the number of people")
    kinds = ("random", "administrative")
    add("--censoring-kind", choices=kinds, help="at exponential times (default), or all at one")
    add("--follow-up", type=number, metavar="T", help="censor everyone left at this time as well")
    add("--design", help=f"{', '.join(names.DESIGNS)} (default: forward)")
    add("--cured", type=number, metavar="SHARE", help="the share who never have the event")
    flags.onset_counts(add)
    between: Options = flags.NUMBERS | {"metavar": "FIRST,LAST"}
    add("--entry-between", **between, help="when delayed entry may occur")
    add("--window", type=number, metavar="T", help="the length of the window of waiting times")
    add("--prevalent-share", type=number, metavar="SHARE", help="the share in it who are not new")
    labelled: Any = {"action": "append", "nargs": "+", "metavar": ("LABEL FAMILY", "NAME=VALUE")}
    add("--group", **labelled, help="a further group, beside the one called main; may repeat")
    add("--cause", **labelled, help="a competing cause, beside the one called main; may repeat")
    named: Options = {
        "action": Pairs,
        "type": list_of(values.named_number),
        "metavar": "NAME=NUMBER,...",
    }
    add("--shares", **named, help="each group's or cause's share of onsets (default: equal)")
    add("--time-ratios", **named, help="normal covariates, and how one SD multiplies the median")
    add("--shape-ratios", **named, help="normal covariates, and how one SD multiplies the shape")
    add("--centres", type=whole, metavar="N", help="recruit equally from this many centres")
    add("--centre-sd", type=number, metavar="SD", help="the spread of their effects on log time")
    flags.seed(add)
    add("--out", type=path, required=True, metavar="FILE", help="the CSV file to write")
    add("--overwrite", action="store_true", help="replace the file if it is there")


def _plan(parser: ArgumentParser) -> None:
    """Show how precise the median would be, for each size, follow-up and design of a study."""
    add = parser.add_argument
    _lifetime(add)
    sizes: Options = {"action": "extend", "type": list_of(whole), "metavar": "N,..."}
    add("-n", "--n", **sizes, required=True, help="the numbers of people")
    lengths: Options = flags.NUMBERS | {"metavar": "T,..."}
    add("--follow-up", **lengths, help="lengths of follow-up (default: no end)")
    designs: Options = {"action": "extend", "type": list_of(str), "metavar": "NAME,..."}
    add("--design", **designs, help="as in simulate, but not waiting times (default: forward)")
    add("--replicates", type=whole, metavar="N", help="simulated cohorts for each row")
    add("--unit", help="the unit of time, such as years")
    flags.seed(add)
    flags.work(add)
    add("--out", type=path, metavar="DIR", help="a folder for plan.csv and plan.svg")
    add("--overwrite", action="store_true", help="replace the files if they are there")


def _study(parser: ArgumentParser) -> None:
    """Run a simulation study, or resume one that was stopped."""
    add = parser.add_argument
    add("spec", type=path, metavar="SPEC", help="a TOML file of truths, sizes and estimators")
    add("--out", type=path, required=True, metavar="DIR", help="the folder for the results")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local processes")
    flags.work(add)
