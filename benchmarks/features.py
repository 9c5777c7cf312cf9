"""Time each public feature, through Python and through the command line, at three sizes.

    python benchmarks/features.py [--sizes 100 10000 1000000] [--only WORD]

The lifetimes are a long-tailed mixture, unlike those of the other benchmarks. Each feature runs
once on a small cohort first, so that compiling is left out. A fit in Python includes reading the
file, and its command also writes the tables, the checks and the report.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from timing import row, run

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
        frame = frame.assign(event=drawn.event * 1, years=np.floor(frame["time"]))
        frame = frame.assign(weight=rng.lognormal(0, 0.4, n), area=rng.integers(n**0.5, size=n))
        gap = rng.uniform(0.5, 1.5, n)
        visit = frame["time"] - gap * rng.random(n) * drawn.event
        frame = frame.assign(visit=visit.clip(0), next=(visit + gap).where(drawn.event))
        frame.to_csv(self.csv, index=False, float_format="%.7g")
        self.cohort = br.read_cohort(self.csv, **COLUMNS)

    @cached_property
    def fit(self) -> Any:
        return br.fit(self.cohort, random_seed=1, progressbar=False)


@dataclass(frozen=True)
class Fit:
    """The same analysis as a call and as a command."""

    method: str = "stack"
    reading: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)

    def call(self, inputs: Inputs) -> None:
        cohort = br.read_cohort(inputs.csv, **COLUMNS | self.reading)
        estimate(self.method, cohort, **self.model, random_seed=1, progressbar=False).summary()

    def command(self, inputs: Inputs) -> None:
        options = COLUMNS | self.reading | self.model | {"method": self.method, "out": inputs.out}
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items()
        ]
        run([*COMMAND, "fit", inputs.csv, *flags, "--seed=1", "--overwrite"])


POINT = {"bootstrap": 0}
FITS = {
    "The default stack": Fit(),
    "– known onsets": Fit(reading={"design": "length-biased", "time_before": "before"}),
    "– rounded times": Fit(reading={"time": "years", "rounding": "down"}),
    "– intervals between visits": Fit(reading={"time": "visit", "upper": "next"}),
    "– one closing date": Fit(reading={"censor_at": 4}),
    "– truncation": Fit(reading={"truncate_at": 12}),
    "– two groups": Fit(model={"by": "sex"}),
    "– cure": Fit(model={"cure": True}),
    "– a clustered survey": Fit(reading={"weights": "weight", "clusters": "area"}),
    "– covariates": Fit(model={"formula": "age + sex"}),
    "A mixture of two": Fit("mixture"),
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
    "`check`": (lambda x: x.fit.check(),),
    "`write_report`": (lambda x: br.write_report(x.fit, f"{x.out}.html", overwrite=True),),
    "`compare`": (lambda x: br.compare({"stack": x.fit}),),
    "`misspecification_test`": (lambda x: br.misspecification_test(x.cohort, "weibull"),),
    "`fic`": (lambda x: br.fic(x.cohort, "residual_survival", 2.0),),
}


def seconds(feature: Feature, inputs: Inputs) -> float:
    """The best of as many runs as fit in half a second."""
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        feature(inputs)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    parser.add_argument("--only", default="", help="the features whose names hold this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        warm_up, *inputs = (Inputs(n, Path(folder)) for n in (99, *options.sizes))
        for each in (warm_up, *inputs):
            each.fit.save(each.saved)
        sizes = [f"{route}, {n:,}" for route in ("Call", "Command") for n in options.sizes]
        row("Seconds", *sizes, header=True)
        for name, routes in FEATURES.items():
            if options.only in name:
                routes[0](warm_up)
                times = [seconds(route, each) for route in routes for each in inputs]
                row(name, *times, *[""] * (len(sizes) - len(times)))


if __name__ == "__main__":
    main()
