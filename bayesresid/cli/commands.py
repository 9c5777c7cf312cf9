"""The commands. Each checks what it can before it imports the libraries that do the work."""

from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

import bayesresid as br
from bayesresid import names
from bayesresid.cli import outputs
from bayesresid.errors import DataError
from bayesresid.files import refuse_to_overwrite, staging

type Options = dict[str, Any]

_SAMPLING = ("random_seed", "draws", "tune", "chains", "target_accept", "cores", "progressbar")
_MODEL = ("families", "formula", "by", "cure")
_BASELINES = ("bootstrap", "intervals", "starts", "combine", "folds", "correction", "tail")
_DEMO_DATA = "simulated_cohort.csv"


def fit(options: Options) -> int:
    _check_fit(options)
    from bayesresid.cohort import formula_columns

    formulas = [
        each for each in _taken(options, "formula", "cure").values() if isinstance(each, str)
    ]
    used = [column for formula in formulas for column in formula_columns(formula)]
    arguments = _taken(options, *_MODEL, *_BASELINES, *_SAMPLING) | _prior(options)
    cohort = br.read_cohort(
        options["file"],
        covariates=[*used, *_taken(options, "by").values()],
        **_taken(options, *signature(br.read_cohort).parameters),
    )
    newdata = None
    if "newdata" in options:
        from bayesresid.cli.newdata import read_newdata

        newdata = read_newdata(options["newdata"], used, cohort, options)

    from bayesresid.methods import estimate

    result = estimate(options.get("method", "stack"), cohort, **arguments)
    return outputs.write(result, options, newdata=newdata, source=options["file"].name)


def demo(options: Options) -> int:
    if "out" not in options:
        folders = (Path("results", f"simulated-demo-{k}") for k in count(1))
        options = options | {"out": next(folder for folder in folders if not folder.exists())}
    outputs.check_folder(options, also=[_DEMO_DATA])
    from bayesresid.study.demo import DEMO_LIFETIME, demo_cohort

    options = {"title": "A simulated dementia-like cohort", "random_seed": 1} | options
    cohort = demo_cohort(random_seed=options["random_seed"])
    median = DEMO_LIFETIME.quantile(0.5).item()
    print(
        f"SIMULATED DATA: nobody in this cohort is real. The true median is {median:.2f} years.\n"
    )
    result = br.fit(cohort, **_taken(options, *_SAMPLING))
    data = {_DEMO_DATA: _cohort_table(cohort)}
    return outputs.write(result, options, data, truth=DEMO_LIFETIME, source=_DEMO_DATA)


def simulate(options: Options) -> int:
    (family,) = names.check_families([options["family"]])
    out = options["out"]
    if not options.get("overwrite"):
        refuse_to_overwrite([out])
    outputs.check_writable(out.parent)
    from bayesresid.report.tables import write_csv
    from bayesresid.seeds import resolve_seed
    from bayesresid.study.truths import lifetime_from

    lifetime = lifetime_from({"family": family, **dict(options["parameters"])})
    seed = resolve_seed(options.get("random_seed"))
    arguments = _taken(options, *signature(br.simulate).parameters) | {"random_seed": seed}
    cohort = br.simulate(lifetime, **arguments)
    with staging(out.parent) as scratch:
        write_csv(_cohort_table(cohort), scratch / out.name)
    print(f"Simulated from {lifetime!r} with seed {seed}. {cohort.describe()}\nWrote {out}.")
    return 0


def study(options: Options) -> int:
    _require_file(options["spec"])
    outputs.check_writable(options["out"])
    print(br.run_study(**options))
    print(f"\nThe results are in {options['out']}.")
    return 0


def _check_fit(options: Options) -> None:
    if "file" not in options:
        raise DataError("Name the data file, or a model spec with --spec.")
    inputs = list(_taken(options, "file", "newdata", "spec").values())
    for path in inputs:
        _require_file(path)
    names.check_families(options.get("families", []), also=("npmle",))
    has_formula = "formula" in options or isinstance(options.get("cure"), str)
    faults = {
        "Name the time column with --time, or the date columns with --entry and --exit.": not (
            options.keys() & {"time", "entry", "exit"}
        ),
        "--newdata needs covariates. Name them with --formula.": (
            "newdata" in options and not has_formula
        ),
        "--horizon belongs to contrasts, which need --by or --newdata.": (
            "horizon" in options and not options.keys() & {"by", "newdata"}
        ),
        "--cure-probabilities needs --cure.": (
            options.get("cure_probabilities") and not options.get("cure")
        ),
        "Name a folder for the results with --out.": "out" not in options,
    }
    for message, at_fault in faults.items():
        if at_fault:
            raise DataError(message)
    outputs.check_folder(options, inputs)


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}. Check the path.")


def _taken(options: Options, *wanted: str) -> Options:
    return {name: options[name] for name in wanted if name in options}


def _prior(options: Options) -> Options:
    fields = {
        name.removeprefix("prior_"): value
        for name, value in options.items()
        if name.startswith("prior_")
    }
    if None in (given := fields.get("concentration", {})):
        if len(given) > 1:
            raise DataError("--prior-concentration is one number, or FAMILY=NUMBER for each.")
        fields["concentration"] = given[None]
    return {"prior": br.Prior(**fields)} if fields else {}


def _cohort_table(cohort: "br.Cohort") -> Any:
    import pandas as pd

    columns = {"time": cohort.time, "event": cohort.event.astype(int)}
    return pd.DataFrame(columns | {"time_before": cohort.time_before}).dropna(axis="columns")
