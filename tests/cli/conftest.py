import numpy as np
import pandas as pd
import pytest

from bayesresid.cli import main


@pytest.fixture
def run(capsys):
    """Run the command in this process, and give its status, output and errors."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def data(tmp_path, monkeypatch):
    """cohort.csv in the working folder: exponential lifetimes, twice as long in the second arm."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(1)
    second = np.arange(200) % 2
    time = rng.exponential(2.0 * (1 + second))
    table = pd.DataFrame(
        {
            "years": np.minimum(time, 8).round(4),
            "died": (time < 8).astype(int),
            "arm": np.where(second, "b", "a"),
            "unused": np.where(rng.random(200) < 0.1, np.nan, 1),
        }
    )
    table.to_csv("cohort.csv", index=False)
    return table


@pytest.fixture
def fit(run, data):
    """`bayesresid fit` on that file, into the folder `out`, by default by maximum likelihood."""

    def fit(*words, method="mle"):
        columns = ("--time", "years", "--event", "died", "--seed", 1, "--cores", 1)
        quick = ("--families", "exponential", "--intervals", "normal") if method == "mle" else ()
        return run(
            "fit", "cohort.csv", *columns, "--method", method, *quick, "--out", "out", *words
        )

    return fit
