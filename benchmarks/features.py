"""Time each public feature, through Python and through the command line.

    python benchmarks/features.py [--sizes 100 10000 1000000] [--commands 10000] [--only WORD]

The lifetimes are a long-tailed mixture, unlike those of the other benchmarks. Each feature runs
once on a small cohort first, so that compiling is left out. A fit in Python includes reading the
file, and its command also writes the tables, the checks and the report. With --only, the manual
is left as it is.
"""

import argparse
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from manual import write_table
from timing import run

import bayesresid as br
from bayesresid.methods import estimate

TRUTH = br.Mixture([br.Gamma(shape=3, mean=2), br.LogNormal(shape=0.8, mean=7)], [0.4, 0.6])
COMMAND = [sys.executable, "-m", "bayesresid"]
COLUMNS = {"time": "time", "event": "event"}


class Inputs:
    def __init__(self, n: int, folder: Path) -> None:
        drawn = br.simulate(TRUTH, n, censoring=0.25, design="length-biased", random_seed=n)
        rng, self.n = np.random.default_rng(n), n
        self.csv, self.saved, self.out = (folder / f"{n}{end}" for end in (".csv", ".nc", "-out"))
        frame = pd.DataFrame({"age": rng.normal(70, 8, n), "sex": rng.choice(["f", "m"], n)})
        stretch = np.exp(0.01 * (70 - frame["age"]) + 0.1 * (frame["sex"] == "f"))
        frame = frame.assign(time=stretch * drawn.time, before=stretch * drawn.time_before)
        frame = frame.assign(event=drawn.event * 1, months=np.floor(12 * frame["time"]))
        frame = frame.assign(exit=drawn.event * rng.integers(1, 3, n), day=rng.random(n) * 20)
        frame["day"] = frame["day"].where(rng.random(n) < 0.2, frame["time"].clip(upper=19.9))
        frame["centre"] = rng.integers(min(n // 10, 60), size=n)
        frame = frame.assign(weight=rng.lognormal(0, 0.4, n), area=rng.integers(n**0.5, size=n))
        gap = rng.uniform(0.5, 1.5, n)
        visit = frame["time"] - gap * rng.random(n) * drawn.event
        frame = frame.assign(visit=visit.clip(0), next=(visit + gap).where(drawn.event))
        frame.to_csv(self.csv, index=False, float_format="%.7g")
        self.cohort = br.read_cohort(self.csv, **COLUMNS)

    @cached_property
    def fit(self) -> Any:
        return br.fit(self.cohort, random_seed=1, progressbar=False)

    @cached_property
    def cut_off(self) -> Path:
        """A file without the rows that a cut-off at 12 would have kept out."""
        path = self.csv.with_suffix(".cut.csv")
        pd.read_csv(self.csv).query("event == 1 and time < 12").to_csv(path, index=False)
        return path


@dataclass(frozen=True)
class Fit:
    """The same analysis as a call and as a command."""

    method: str = "stack"
    reading: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)

    def __add__(self, other: Fit) -> Fit:
        return Fit(self.method, self.reading | other.reading, self.model | other.model)

    def file(self, inputs: Inputs) -> Path:
        return inputs.cut_off if "truncate_at" in self.reading else inputs.csv

    def call(self, inputs: Inputs) -> None:
        cohort = br.read_cohort(self.file(inputs), **COLUMNS | self.reading)
        estimate(self.method, cohort, **self.model, random_seed=1, progressbar=False).summary()

    def command(self, inputs: Inputs) -> None:
        options = COLUMNS | self.reading | self.model | {"method": self.method, "out": inputs.out}
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items()
            if value is not None
        ]
        run([*COMMAND, "fit", self.file(inputs), *flags, "--seed=1", "--overwrite"])


POINT = {"bootstrap": 0}
ONSETS = Fit(reading={"time_before": "before"})
MONTHS = Fit(reading={"time": "months", "rounding": "down"})
SURVEY = Fit(reading={"weights": "weight", "clusters": "area"})
COVARIATES = Fit(model={"formula": "age + sex"})
BAYESIAN = {
    "The default stack": Fit(),
    "– delayed entry": ONSETS,
    "– length-biased": ONSETS + Fit(reading={"design": "length-biased"}),
    "– growth": Fit(reading={"growth": 0.05}),
    "– whole months": MONTHS,
    "– intervals between visits": Fit(reading={"time": "visit", "upper": "next"}),
    "– truncation": Fit(reading={"truncate_at": 12}),
    "– two causes": Fit(reading={"event": "exit", "censored_value": 0}),
    "– waiting times": Fit(
        reading={"time": "day", "event": None, "design": "waiting-time", "window": 20}
    ),
    "– two groups": Fit(model={"by": "sex"}),
    "– cure": Fit(model={"cure": True}),
    "– a clustered survey": SURVEY,
    "– two covariates": COVARIATES,
    "– covariates and delayed entry": COVARIATES + ONSETS,
    "– covariates and whole months": COVARIATES + MONTHS,
    "– up to 60 centres": Fit(model={"formula": "(1 | centre)"}),
    "A mixture of two": Fit("mixture"),
}
FITS = BAYESIAN | {
    "`mle`, normal intervals": Fit("mle", model={"intervals": "normal"}),
    "`mle-mixture`, no intervals": Fit("mle-mixture", model=POINT),
    "`npmle`, no intervals": Fit("npmle", model=POINT),
    "`brier-stack`, no intervals": Fit("brier-stack", model=POINT),
    "`density-stack`, no intervals": Fit("density-stack", model=POINT),
    "`cure-em`, no intervals": Fit("cure-em", {"design": "incident"}, POINT | {"formula": "age"}),
}


def simulate_command(inputs: Inputs) -> None:
    options = f"gamma shape=3 mean=2 -n {inputs.n} --censoring 0.25 --overwrite".split()
    run([*COMMAND, "simulate", *options, "--out", f"{inputs.out}.csv"])


type Feature = Callable[[Inputs], Any]

#: Each feature's call, and its command if it has one of its own.
FEATURES: dict[str, tuple[Feature, ...]] = {
    **{name: (each.call, each.command) for name, each in FITS.items()},
    "`simulate`": (lambda x: br.simulate(TRUTH, x.n, censoring=0.25), simulate_command),
    "`pandas.read_csv`, for comparison": (lambda x: pd.read_csv(x.csv),),
    "`read_cohort`": (lambda x: br.read_cohort(x.csv, **COLUMNS),),
    "`survival`, `hazard` and `rmst`": (
        lambda x: (x.fit.survival(), x.fit.hazard(), x.fit.rmst()),
    ),
    "`plot`": (lambda x: plt.close(x.fit.plot().figure),),
    "`save`": (lambda x: x.fit.save(x.saved, overwrite=True),),
    "`load`": (lambda x: br.load(x.saved),),
    "`check`": (lambda x: replace(x.fit).check(),),
    "`write_report`": (lambda x: br.write_report(replace(x.fit), f"{x.out}.html", overwrite=True),),
    "`compare`": (lambda x: br.compare({"stack": x.fit}),),
    "`misspecification_test`": (lambda x: br.misspecification_test(x.cohort, "weibull"),),
    "`fic`": (lambda x: br.fic(x.cohort, "residual_survival", 2.0),),
}


def seconds(feature: Feature, inputs: Inputs, limit: float) -> float:
    """The best of as many runs as fit in half a second, or infinity for one that is stopped."""
    times: list[float] = []
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    while sum(times) < 0.5:
        start = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, limit)
        try:
            feature(inputs)
        except KeyboardInterrupt:
            if signal.getitimer(signal.ITIMER_REAL)[0]:
                raise
            return np.inf
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--commands", type=int, nargs="*", default=[10_000], help="their sizes")
    parser.add_argument("--only", default="", help="the features whose names hold this")
    parser.add_argument("--limit", type=float, default=30, help="seconds before a call is stopped")
    options = parser.parse_args()
    columns = [(0, n) for n in options.sizes] + [(1, n) for n in options.commands]
    found: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = {n: Inputs(n, Path(folder)) for n in {99, *options.sizes, *options.commands}}
        for each in inputs.values():
            each.fit.save(each.saved)
        for name, routes in FEATURES.items():
            if options.only in name:
                routes[0](inputs[99])
                found[name] = [
                    seconds(routes[k], inputs[n], 0 if k else options.limit)
                    for k, n in columns
                    if k < len(routes)
                ]
                print(name, *(f"{each:.3g}" for each in found[name]), flush=True)
    if not options.only:
        table = pd.DataFrame(found.values(), list(found))
        table.columns = [f"{('Call', 'Command')[k]}, {n:,}" for k, n in columns]
        most = (
            (table.replace(np.inf, options.limit) / table.iloc[0]).loc[list(BAYESIAN)].max(axis=1)
        )
        stopped = np.isinf(table).any(axis=1).map({True: "over ", False: ""})
        table = table.replace(np.inf, f"over {options.limit:g}")
        table["Most, over the default"] = stopped + most.map("{:.1f}×".format)
        write_table("speed.md", "features", table.rename_axis("Seconds").reset_index())


if __name__ == "__main__":
    main()
