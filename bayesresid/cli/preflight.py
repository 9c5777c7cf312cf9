"""What each command can refuse at once, before it imports the libraries that do the work."""

from pathlib import Path

from bayesresid.cli import outputs
from bayesresid.cli.options import Options, taken
from bayesresid.errors import DataError
from bayesresid.files import refuse_to_overwrite
from bayesresid.names import check_families
from bayesresid.validation import refuse_any


def fit(options: Options) -> None:
    if "file" not in options:
        raise DataError("Name the data file: bayesresid fit FILE, or with the key file in a spec.")
    for path in outputs.inputs_of(options):
        _require_file(path)
    takes_npmle = options.get("method") in ("brier-stack", "density-stack")
    check_families(options.get("families", []), also=("npmle",) * takes_npmle)
    has_formula = "formula" in options or isinstance(options.get("cure"), str)
    concentration = options.get("prior_concentration", {})
    faults = {
        "Name the time column with --time, or the date columns with --entry and --exit.": (
            not options.keys() & {"time", "entry", "exit"}
        ),
        "--newdata needs covariates. Name them with --formula.": (
            "newdata" in options and not has_formula
        ),
        "--shape needs covariates. Name them with --formula.": (
            options.get("shape") and "formula" not in options
        ),
        "--cases and --population are each one number, or with --by GROUP=NUMBER for each.": any(
            (group is None) == ("by" in options)
            for counts in taken(options, "cases", "population").values()
            for group in counts
        ),
        "--cure-probabilities needs --cure.": (
            options.get("cure_probabilities")
            and not (options.get("cure") or options.get("method") == "cure-em")
        ),
        "--prior-concentration is one number for all the families, or FAMILY=NUMBER for each.": (
            None in concentration and len(concentration) > 1
        ),
        "--prior-only shows the prior of the stack, without --by or another --method.": (
            options.get("prior_only")
            and ("by" in options or options.get("method", "stack") != "stack")
        ),
        "Name a folder for the results with --out.": "out" not in options,
    }
    refuse_any(faults)
    _check_figures(options)
    outputs.check_folder(options)


def demo(options: Options) -> None:
    _check_figures(options)
    if "out" in options:
        outputs.check_folder(options, also=[outputs.DEMO_DATA])


def simulate(options: Options) -> None:
    check_families([options["family"]])
    if "group" in options and "cause" in options:
        raise DataError("Give --group or --cause, not both.")
    if "onset_counts" in options:
        _require_file(options["onset_counts"])
    if options["out"].is_dir():
        raise DataError(f"{options['out']} is a folder. Give --out the name of a CSV file.")
    if not options.get("overwrite"):
        refuse_to_overwrite([options["out"]])
    outputs.check_writable(options["out"].parent)


def plan(options: Options) -> None:
    check_families([options["family"]])
    if "out" in options:
        if not options.get("overwrite"):
            refuse_to_overwrite([options["out"] / name for name in ("plan.csv", "plan.svg")])
        outputs.check_writable(options["out"])


def study(options: Options) -> None:
    _require_file(options["spec"])
    outputs.check_writable(options["out"])


def _check_figures(options: Options) -> None:
    if options.get("pdf") and not options.get("report", True):
        raise DataError("--no-report leaves out the figures, so there is none for --pdf.")


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}. Check the path.")
