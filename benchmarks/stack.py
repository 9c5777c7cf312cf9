"""Time the four-family stack beside hand-written PyMC and Stan scripts, in one run.

    python benchmarks/stack.py PEERS [--stan-env CONDA_PREFIX] [--sizes 125 1000 10000] [--cold]

PEERS is a folder with stack_pymc.py and stack_stan.py. Stan needs cmdstanpy, and the prefix of a
conda environment with CmdStan, and is stopped once it is clearly the slower peer. Every
figure is printed as a row of a Markdown table.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Run, row, run, smallest_ess, write_cohort

import bayesresid as br

FAMILIES = ["weibull", "gamma", "lognormal", "loglogistic"]


def command(cohort: Path, out: Path, env: dict[str, str] | None = None) -> Run:
    arguments = f"--time time --event event --families {','.join(FAMILIES)} --seed 1 --overwrite"
    return run(
        [sys.executable, "-m", "bayesresid", "fit", cohort, "--out", out, *arguments.split()], env
    )


def live_fit(cohort: Path) -> tuple[float, float, int]:
    """Seconds for a fit in a process that has done one, the shapes' least ESS, and divergences."""
    seconds = []
    for seed in range(4):
        start = time.perf_counter()
        fit = br.fit(br.read_cohort(cohort, time="time", event="event"), FAMILIES, random_seed=seed)
        seconds.append(time.perf_counter() - start)
    ess = min(smallest_ess(each.idata, ["shape"]) for each in fit.components.values())
    return float(np.median(seconds[1:])), ess, int(fit.diagnostics()["divergences"].sum())


def peer_figures(peer: Run) -> tuple[float, float]:
    """The script's own seconds after import, and its least ESS."""
    (after_import,) = re.findall(r"seconds after import.*: ([\d.]+)", peer.output)
    return float(after_import), min(map(float, re.findall(r"ESS (\d+)", peer.output)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--stan-env", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[125, 1000, 10_000])
    parser.add_argument("--cold", action="store_true", help="also time first runs, with no caches")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peers = {"PyMC": lambda cohort: [sys.executable, options.peers / "stack_pymc.py", cohort]}
        if options.stan_env:
            script = [sys.executable, options.peers / "stack_stan.py"]
            active = ["micromamba", "run", "-p", options.stan_env, *script]
            peers["Stan"] = lambda cohort: [*active, cohort, folder / "stan"]
        small = write_cohort(folder, 125)
        command(small, folder / "out")
        for peer in peers.values():  # to fill their caches
            run(peer(small))

        row(
            "n",
            "Program",
            "Whole command (s)",
            "After import (s)",
            "Least ESS",
            "Peak (GB)",
            header=True,
        )
        for n in options.sizes:
            cohort, theirs = write_cohort(folder, n), []
            for label, peer in peers.items():
                limit = 1.2 * theirs[0][0] if theirs else 3600
                try:
                    result = run(peer(cohort), limit=limit)
                except TimeoutError:
                    row(n, label, f"stopped at {limit:.0f}", "", "", "")
                    continue
                except ChildProcessError as error:
                    print(error, file=sys.stderr)
                    row(n, label, "crashed", "", "", "")
                    continue
                theirs.append((result.seconds, *peer_figures(result)))
                row(n, label, *theirs[-1], result.gigabytes)
            ours = sorted(
                (command(cohort, folder / "out") for _ in range(3)), key=lambda r: r.seconds
            )[1]
            live, ess, divergences = live_fit(cohort)
            row(
                n,
                f"bayesresid ({divergences} divergences)",
                ours.seconds,
                live,
                ess,
                ours.gigabytes,
            )
            whole, after_import, _ = pd.DataFrame(theirs).min()
            row(n, "Times the faster peer", whole / ours.seconds, after_import / live, "", "")

        for n in (1000, 1_000_000):
            ours = command(write_cohort(folder, n), folder / "out")
            row(n, "bayesresid", ours.seconds, "", "", ours.gigabytes)

        if options.cold:
            caches = {
                "PYTENSOR_FLAGS": f"base_compiledir={folder / 'cold'}",
                "NUMBA_CACHE_DIR": f"{folder / 'cold'}",
            }
            theirs_cold = run(
                [sys.executable, options.peers / "stack_pymc.py", small], os.environ | caches
            )
            caches = {key: f"{value}-again" for key, value in caches.items()}
            ours = command(small, folder / "out", os.environ | caches)
            row(125, "PyMC, empty caches", theirs_cold.seconds, "", "", theirs_cold.gigabytes)
            row(125, "bayesresid, empty caches", ours.seconds, "", "", ours.gigabytes)


if __name__ == "__main__":
    main()
