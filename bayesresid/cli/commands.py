"""The work of each command. Each imports only the libraries that it needs."""

from argparse import ArgumentTypeError
from collections.abc import Iterable
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

import bayesresid as br
from bayesresid.cli import outputs
from bayesresid.cli.options import Options, taken
from bayesresid.cli.values import named_number
from bayesresid.errors import DataError
from bayesresid.files import staging

_MODEL = ("families", "formula", "shape", "cure")
_BASELINES = ("bootstrap", "intervals", "starts", "combine", "folds", "correction", "tail")
_SAMPLING = (
    *("random_seed", "draws", "tune", "chains", "target_accept", "compress"),
    *("cores", "progressbar"),
)


def fit(options: Options) -> int:
    from bayesresid.cohort import formula_columns
    from bayesresid.cohort.columns import find_column

    formulas = taken(options, "formula", "shape", "cure").values()
    used = [name for each in formulas if isinstance(each, str) for name in formula_columns(each)]
    arguments = taken(options, *_MODEL, *_BASELINES, *_SAMPLING) | _prior(options)
    cohort = br.read_cohort(
        options["file"],
        covariates=[*used, *options.get("by", ())],
        **taken(options, *signature(br.read_cohort).parameters),
    )
    if "by" in options:  # in any letter case, like every other column
        arguments["by"] = [find_column(name, cohort.covariate_names) for name in options["by"]]
    newdata = None
    if "newdata" in options:
        from bayesresid.cli.newdata import read_newdata

        newdata = read_newdata(options["newdata"], cohort, **taken(options, "formula", "cure"))

    from bayesresid.methods import estimate

    outputs.check_folder(options, outputs.effect_files().values())
    result: br.Result
    if options.get("prior_only"):
        result = br.sample_prior(cohort, **arguments)
    else:
        result = estimate(options.get("method", "stack"), cohort, **arguments)
    about = {
        "newdata": newdata,
        "incidence_of": _incidence(options),
        "source": options["file"].name,
    }
    return outputs.write(result, options, **about)


def demo(options: Options) -> int:
    from bayesresid.study.demo import DEMO_LIFETIME, demo_cohort

    folders = (Path("results", f"simulated-demo-{k}") for k in count(1))
    unused = next(folder for folder in folders if not folder.exists())
    defaults: Options = {"title": "A simulated dementia-like cohort", "random_seed": 1}
    options = defaults | {"out": unused} | options
    outputs.check_folder(options, outputs.effect_files().values())
    # The note goes wherever the cohort does, so the saved fit carries it too.
    cohort = demo_cohort(options["random_seed"]).replace(notes=("The data are simulated.",))
    median = DEMO_LIFETIME.quantile(0.5).item()
    print(
        f"SIMULATED DATA: nobody in this cohort is real. The true median is {median:.2f} years.\n"
    )
    result = br.fit(cohort, **taken(options, *_SAMPLING))
    data = {outputs.DEMO_DATA: _as_table(cohort)}
    return outputs.write(result, options, data, truth=DEMO_LIFETIME, source=outputs.DEMO_DATA)


def simulate(options: Options) -> int:
    from bayesresid.report.tables import write_csv
    from bayesresid.seeds import resolve_seed

    lifetime = _lifetime(options["family"], options["parameters"])
    others = _other_lifetimes(options.get("group") or options.get("cause", []))
    lifetimes = {"main": lifetime} | others
    out, seed = options["out"], resolve_seed(options.get("random_seed"))
    arguments = taken(options | {"random_seed": seed}, *signature(br.simulate).parameters)
    if "onset_counts" in options:
        arguments["onset_counts"] = _read_counts(options["onset_counts"])
    cohort = br.simulate(
        lifetimes if others else lifetime, competing="cause" in options, **arguments
    )
    with staging(out.parent) as scratch:
        write_csv(_as_table(cohort), scratch / out.name)
    medians = ", ".join(
        f"{each.quantile(0.5).item():.4g}" + f" ({label})" * bool(others)
        for label, each in lifetimes.items()
    )
    varies = options.keys() & {"time_ratios", "centres"}
    where = " where covariates and centres' effects are 0" * bool(varies)
    print(f"Simulated with seed {seed}. The true median is {medians}{where}.")
    print(f"{cohort.describe()}\nWrote {out}")
    return 0


def plan(options: Options) -> int:
    from matplotlib.figure import Figure

    from bayesresid.report.tables import write_csv

    lifetime = _lifetime(options["family"], options["parameters"])
    planned = br.plan(lifetime, **taken(options, *signature(br.plan).parameters))
    print(planned)
    if "out" in options:
        figure = Figure((6.4, 4.0), layout="constrained")
        planned.plot(figure.subplots())
        with staging(options["out"]) as scratch:
            write_csv(planned.table, scratch / "plan.csv")
            figure.savefig(scratch / "plan.svg")
        print(f"\nWrote to {options['out']}")
    return 0


def study(options: Options) -> int:
    print(br.run_study(**options))
    print(f"\nWrote to {options['out']}")
    return 0


def _lifetime(family: str, parameters: Iterable[tuple[str, float]]) -> br.Lifetime:
    from bayesresid.study.truths import lifetime_from

    return lifetime_from(dict(parameters) | {"family": family})


def _other_lifetimes(given: list[list[str]]) -> dict[str, br.Lifetime]:
    lifetimes: dict[str, br.Lifetime] = {}
    for label, *words in given:
        if len(words) < 2 or label in ("main", *lifetimes):
            raise DataError(
                "A further group or cause has a label of its own, a family and its parameters, "
                "such as: treated weibull shape=2 mean=5."
            )
        try:
            lifetimes[label] = _lifetime(words[0], map(named_number, words[1:]))
        except ArgumentTypeError as error:
            raise DataError(f"In the lifetime {label!r}: {error}.") from None
    return lifetimes


def _read_counts(path: Path) -> Any:
    from bayesresid.reading.files import read_table

    table = read_table(path, ["before", "count"], decimal=None, encoding=None, sheet=None).tidied()
    return {name: table.values(column) for name, column in table.frame.items()}


def _incidence(options: Options) -> Options | None:
    """The arguments of `incidence()`, if it is wanted."""
    given = taken(options, "outlasting")
    for name, lists in taken(options, "cases", "population").items():
        counts = {group: each[0] if len(each) == 1 else each for group, each in lists.items()}
        given[name] = counts.get(None, counts)
    return given if options.get("incidence", bool(given)) else None


def _prior(options: Options) -> Options:
    given = [name for name in options if name.startswith("prior_") and name != "prior_only"]
    fields = {name.removeprefix("prior_"): options[name] for name in given}
    if None in fields.get("concentration", {}):
        fields["concentration"] = fields["concentration"][None]
    return {"prior": br.Prior(**fields)} if fields else {}


def _as_table(cohort: br.Cohort) -> Any:
    import numpy as np
    import pandas as pd

    event = cohort.event.astype(int)
    if cohort.cause is not None:
        event = np.array([*cohort.causes, "0"])[cohort.cause]
    table = pd.DataFrame({"time": cohort.time, "event": event, "time_before": cohort.time_before})
    return pd.concat([table.dropna(axis="columns"), cohort.covariates], axis="columns")
