"""Time the mixture, and the stack with covariates, beside the same models in plain PyMC.

    python benchmarks/beyond_the_peers.py PEERS [--n 10000] [--peer-seconds 120] [--only NAME]

PEERS is a folder with stack_pymc.py. For covariates, that script is run with them added. The
plain mixture imports its formulas, runs two short chains, and is not charged for tuning. If still
running after --peer-seconds, it is credited with an effective draw for every draw that it made,
so that ratio is a lower bound.
"""

import argparse
import ast
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from stack import peer_figures
from timing import COVARIATES, cohort_frame, row, run, smallest_ess, write_cohort

import bayesresid as br

FAMILIES = ["weibull", "gamma", "lognormal", "loglogistic"]
FORMULA = " + ".join(COVARIATES)


def peer_formulas(peers: Path) -> Callable[..., Any]:
    """`log_terms` from the peer, without running the script around it."""
    module = ast.parse((peers / "stack_pymc.py").read_text())
    module.body = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    names: dict[str, Any] = {"np": np, "pt": pt}
    exec(compile(module, "stack_pymc.py", "exec"), names)
    return names["log_terms"]


def peer_with_covariates(peers: Path, n: int) -> tuple[float, float]:
    """The peer script with five covariates added: its seconds after import, and its least ESS."""
    script = (peers / "stack_pymc.py").read_text()
    stretch = f"cohort[{COVARIATES}].to_numpy() @ pm.Normal('beta', shape=5)"
    for old, new in {
        "log_mean, k, family=family):": "log_mean, k, stretch, family=family):",
        "density, tail =": "value = value * pt.exp(-stretch); density, tail =",
        "density - log_mean,": "density - log_mean - stretch[:n_event],",
        "log_mean, k, logp=logp": f"log_mean, k, {stretch}, logp=logp",
    }.items():
        assert old in script, old
        script = script.replace(old, new)
    with tempfile.TemporaryDirectory() as folder:
        return peer_figures(
            run([sys.executable, "-c", script, write_cohort(Path(folder), n, True)])
        )


def plain_mixture(log_terms: Any, frame: pd.DataFrame) -> pm.Model:
    times, seen = frame["time"].to_numpy(), frame["event"].to_numpy() == 1
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", np.full(4, 2.0))
        centre = pm.Normal("centre", np.log(times.sum() / seen.sum()), 1.5)
        log_means = centre + pm.Normal("offsets", 0, 0.56, shape=4)
        k = pm.LogNormal("k", 0.5, 1, shape=4)
        terms = [
            log_terms(f, log_means[j], k[j], times[seen], times[~seen])
            for j, f in enumerate(FAMILIES)
        ]
        density = pt.logsumexp(pt.stack([each[0] for each in terms], 1) + pt.log(weights), axis=1)
        masses = pt.log(weights) + log_means
        tail = pt.logsumexp(pt.stack([each[1] for each in terms], 1) + masses, axis=1)
        pm.Potential("likelihood", density.sum() + tail.sum() - len(times) * pt.logsumexp(masses))
    return model


def peer_seconds_a_draw(model: pm.Model, limit: float) -> float:
    compiled = nutpie.compile_pymc_model(model)
    start = time.perf_counter()
    sampler = nutpie.sample(
        compiled, tune=200, draws=300, chains=2, seed=1, progress_bar=False, blocking=False
    )
    try:
        trace = sampler.wait(timeout=limit)
    except TimeoutError:
        trace = sampler.abort()
        return limit / sum(int((steps > 0).sum()) for steps in steps_of(trace))
    seconds, (tuning, drawing) = time.perf_counter() - start, (s.sum() for s in steps_of(trace))
    return seconds * drawing / (tuning + drawing) / smallest_ess(trace, ["k"])


def steps_of(trace: Any) -> list[np.ndarray]:
    groups = [trace[name] for name in ("warmup_sample_stats", "sample_stats")]
    return [group["n_steps"].to_numpy() for group in groups if "n_steps" in group]


def timed(fit: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = fit()
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--n", type=int, default=10_000)
    parser.add_argument("--peer-seconds", type=float, default=120)
    parser.add_argument("--only", choices=["mixture", "covariates", "scaling"])
    options = parser.parse_args()
    log_terms, limit = peer_formulas(options.peers), options.peer_seconds

    def read(frame: pd.DataFrame) -> br.Cohort:
        return br.read_cohort(frame, time="time", event="event")

    small = read(cohort_frame(100, covariates=True))
    row(
        "Model",
        "Ours (s)",
        "Least ESS",
        "Ours (ms a draw)",
        "PyMC (ms a draw)",
        "Ratio",
        header=True,
    )

    if options.only in (None, "mixture"):
        br.fit_mixture(small, FAMILIES, draws=100)
        frame = cohort_frame(options.n)
        seconds, fit = timed(lambda: br.fit_mixture(read(frame), FAMILIES, random_seed=1))
        ess, theirs = (
            fit.diagnostics()["ess"].min(),
            peer_seconds_a_draw(plain_mixture(log_terms, frame), limit),
        )
        row(
            "Mixture of four",
            seconds,
            ess,
            1000 * seconds / ess,
            1000 * theirs,
            theirs * ess / seconds,
        )

    if options.only in (None, "covariates"):
        br.fit(small, FAMILIES, formula=FORMULA, draws=100)
        frame = cohort_frame(options.n, covariates=True)
        seconds, fit = timed(lambda: br.fit(read(frame), FAMILIES, formula=FORMULA, random_seed=1))
        ess = fit.diagnostics()["ess"][FAMILIES].min()
        theirs = np.divide(*peer_with_covariates(options.peers, options.n))
        row(
            "Stack, five covariates",
            seconds,
            ess,
            1000 * seconds / ess,
            1000 * theirs,
            theirs * ess / seconds,
        )

    if options.only in (None, "scaling"):
        print()
        row("Rows", "Command, five covariates (s)", "Peak (GB)", header=True)
        with tempfile.TemporaryDirectory() as folder:
            for n in (options.n, 10 * options.n):
                command = [
                    sys.executable,
                    "-m",
                    "bayesresid",
                    "fit",
                    write_cohort(Path(folder), n, True),
                ]
                flags = (
                    f"--time time --event event --families {','.join(FAMILIES)} --seed 1".split()
                )
                result = run(
                    [*command, *flags, "--formula", FORMULA, "--out", Path(folder) / str(n)]
                )
                row(n, result.seconds, result.gigabytes)


if __name__ == "__main__":
    main()
