"""The work of each command. Each imports only the libraries that it needs."""

from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

import bayesresid as br
from bayesresid.cli import outputs
from bayesresid.cli.options import Options, taken
from bayesresid.files import staging

_MODEL = ("families", "formula", "by", "cure")
_BASELINES = ("bootstrap", "intervals", "starts", "combine", "folds", "correction", "tail")
_SAMPLING = ("random_seed", "draws", "tune", "chains", "target_accept", "cores", "progressbar")


def fit(options: Options) -> int:
    from bayesresid.cohort import formula_columns
    from bayesresid.cohort.columns import find_column

    formulas = taken(options, "formula", "cure").values()
    used = [name for each in formulas if isinstance(each, str) for name in formula_columns(each)]
    arguments = taken(options, *_MODEL, *_BASELINES, *_SAMPLING) | _prior(options)
    cohort = br.read_cohort(
        options["file"],
        covariates=[*used, *taken(options, "by").values()],
        **taken(options, *signature(br.read_cohort).parameters),
    )
    if "by" in options:  # in any letter case, like every other column
        arguments["by"] = find_column(options["by"], cohort.covariates)
    newdata = None
    if "newdata" in options:
        from bayesresid.cli.newdata import read_newdata

        newdata = read_newdata(options["newdata"], used, cohort, options)

    from bayesresid.methods import estimate

    if options.get("prior_only"):
        result = br.sample_prior(cohort, **arguments)
    else:
        result = estimate(options.get("method", "stack"), cohort, **arguments)
    return outputs.write(result, options, newdata=newdata, source=options["file"].name)


def demo(options: Options) -> int:
    from bayesresid.study.demo import DEMO_LIFETIME, demo_cohort

    folders = (Path("results", f"simulated-demo-{k}") for k in count(1))
    unused = next(folder for folder in folders if not folder.exists())
    defaults: Options = {"title": "A simulated dementia-like cohort", "random_seed": 1}
    options = defaults | {"out": unused} | options
    outputs.check_writable(options["out"])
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
    from bayesresid.study.truths import lifetime_from

    lifetime = lifetime_from(dict(options["parameters"]) | {"family": options["family"]})
    out, seed = options["out"], resolve_seed(options.get("random_seed"))
    arguments = taken(options | {"random_seed": seed}, *signature(br.simulate).parameters)
    cohort = br.simulate(lifetime, **arguments)
    with staging(out.parent) as scratch:
        write_csv(_as_table(cohort), scratch / out.name)
    median = lifetime.quantile(0.5).item()
    print(f"Simulated with seed {seed}. The true median is {median:.4g}.")
    print(f"{cohort.describe()}\nWrote {out}")
    return 0


def study(options: Options) -> int:
    print(br.run_study(**options))
    print(f"\nWrote to {options['out']}")
    return 0


def _prior(options: Options) -> Options:
    given = [name for name in options if name.startswith("prior_") and name != "prior_only"]
    fields = {name.removeprefix("prior_"): options[name] for name in given}
    if None in fields.get("concentration", {}):
        fields["concentration"] = fields["concentration"][None]
    return {"prior": br.Prior(**fields)} if fields else {}


def _as_table(cohort: "br.Cohort") -> Any:
    import pandas as pd

    columns = {"time": cohort.time, "event": cohort.event.astype(int)}
    return pd.DataFrame(columns | {"time_before": cohort.time_before}).dropna(axis="columns")
