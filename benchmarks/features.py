"""Time each public feature, through Python and through the command line, at three sizes.

    python benchmarks/features.py [--sizes 100 10000 1000000]

The lifetimes are a long-tailed mixture, unlike those of the other benchmarks. Each call runs once
on the smallest cohort first, so that compiling is left out.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from timing import row, run

import bayesresid as br

TRUTH = br.Mixture([br.Gamma(shape=3, mean=2), br.LogNormal(shape=0.8, mean=7)], [0.4, 0.6])
SEEDED = {"random_seed": 1, "progressbar": False}
#: Features marked * take many minutes at a million rows, and are left out beyond this size.
SLOW_LIMIT = 10_000


class Inputs:
    def __init__(self, n: int, folder: Path) -> None:
        drawn = br.simulate(TRUTH, n, censoring=0.25, design="length-biased", random_seed=n)
        rng, self.n = np.random.default_rng(n), n
        self.csv, self.saved, self.out = (folder / f"{n}{end}" for end in (".csv", ".nc", "-out"))
        columns = {"time": drawn.time, "event": drawn.event * 1, "before": drawn.time_before}
        others = {"age": rng.normal(70, 8, n), "sex": rng.choice(["f", "m"], n)}
        pd.DataFrame(columns | others).to_csv(self.csv, index=False, float_format="%.7g")
        self.cohort = self.read()

    def read(self, **options: Any) -> br.Cohort:
        return br.read_cohort(self.csv, time="time", event="event", **options)

    @cached_property
    def fit(self) -> Any:
        return br.fit(self.cohort, **SEEDED)

    def command(self, flags: str = "") -> None:
        arguments = f"--time time --event event --seed 1 --overwrite {flags}".split()
        run([sys.executable, "-m", "bayesresid", "fit", self.csv, "--out", self.out, *arguments])


def rounded(cohort: br.Cohort) -> br.Cohort:
    return br.Cohort(np.floor(cohort.time), cohort.event, rounding="down")


FEATURES: dict[str, Callable[[Inputs], Any]] = {
    "`pandas.read_csv`, for comparison": lambda x: pd.read_csv(x.csv),
    "`read_cohort`": lambda x: x.read(),
    "`simulate`": lambda x: br.simulate(TRUTH, x.n, censoring=0.25, random_seed=1),
    "`fit`, default families": lambda x: x.fit,
    "`fit`, known onsets": lambda x: br.fit(
        x.read(design="length-biased", time_before="before"), **SEEDED
    ),
    "`fit`, rounded times": lambda x: br.fit(rounded(x.cohort), **SEEDED),
    "`fit`, `by` two groups": lambda x: br.fit(x.cohort, by="sex", **SEEDED),
    "`fit`, Weibull with cure": lambda x: br.fit(x.cohort, "weibull", cure=True, **SEEDED),
    "`fit`, Weibull with covariates *": lambda x: br.fit(
        x.cohort, "weibull", formula="age + sex", **SEEDED
    ).survival(),
    "`fit_mixture`, two components *": lambda x: br.fit_mixture(x.cohort, **SEEDED),
    "`survival`, `hazard` and `rmst`": lambda x: (x.fit.survival(), x.fit.hazard(), x.fit.rmst()),
    "`plot`": lambda x: plt.close(x.fit.plot().figure),
    "`save`": lambda x: x.fit.save(x.saved, overwrite=True),
    "`load`": lambda x: br.load(x.saved),
    "`check`": lambda x: x.fit.check(),
    "`compare`": lambda x: br.compare({"stack": x.fit}),
    "`misspecification_test`": lambda x: br.misspecification_test(x.cohort, "weibull"),
    "`fic`": lambda x: br.fic(x.cohort, "residual_survival", 2.0),
    "`mle`, normal intervals": lambda x: br.baselines.mle(x.cohort, intervals="normal"),
    "`baselines.mixture`, no intervals": lambda x: br.baselines.mixture(x.cohort, bootstrap=0),
    "`npmle`, no intervals": lambda x: br.baselines.npmle(x.cohort, bootstrap=0),
    "`stacks`, no intervals": lambda x: br.baselines.stacks(x.cohort, bootstrap=0),
    "command, default, with report": lambda x: x.command(),
    "command, `--method npmle --bootstrap 0`": lambda x: x.command("--method npmle --bootstrap 0"),
}


def seconds(feature: Callable[[Inputs], Any], inputs: Inputs) -> float:
    start = time.perf_counter()
    feature(inputs)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 1_000_000])
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as folder:
        warm_up, *inputs = (Inputs(n, Path(folder)) for n in (99, *sizes))
        row("Seconds", *(f"n = {n:,}" for n in sizes), header=True)
        for name, feature in FEATURES.items():
            feature(warm_up)
            limit = SLOW_LIMIT if name.endswith("*") else np.inf
            row(name, *(seconds(feature, each) if each.n <= limit else "" for each in inputs))


if __name__ == "__main__":
    main()
