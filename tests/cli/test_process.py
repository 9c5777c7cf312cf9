"""What only the real command does, in a process of its own."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bayesresid.cli import commands
from bayesresid.progress import announce

SIMULATE = ["simulate", "exponential", "mean=1", "-n", "5", "--out", "a.csv"]


def run_in_place_of_simulate(body, folder, **environment):
    script = (
        "import signal, sys; from bayesresid import cli\n"
        f"def simulate(options):\n{body}\n"
        "cli.commands.simulate = simulate; sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", script, *SIMULATE]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True)


def test_output_in_a_windows_code_page_keeps_what_it_can_and_spells_out_the_rest(tmp_path):
    body = f" print({'p ≤ 0.01, décédé, ≥65, Łódź'!a})"
    done = run_in_place_of_simulate(body, tmp_path, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0
    assert done.stdout.decode("cp1252").strip() == r"p <= 0.01, décédé, >=65, \u0141ód\u017a"


@pytest.mark.parametrize("reaction", ["raise RuntimeError", "raise ImportError", "pass"])
def test_ctrl_c_gives_130_whatever_a_library_makes_of_it(tmp_path, reaction):
    body = f" try: signal.raise_signal(signal.SIGINT)\n except KeyboardInterrupt: {reaction}"
    # A test run in the background would hand down its own deafness to the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = run_in_place_of_simulate(body, tmp_path)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (done.returncode, done.stderr.strip()) == (130, b"bayesresid: interrupted.")


def test_compiling_is_announced_once_even_in_a_log_file(run, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "simulate", lambda _: announce("Wait.") or announce("Wait.") or 0)
    assert run(*SIMULATE) == (0, "", "bayesresid: Wait.\n")


def test_a_locked_result_is_refused_before_the_fit(fit, monkeypatch):
    Path("out").mkdir()
    Path("out/summary.csv").write_text("earlier")

    def locked(source, target):
        raise PermissionError(errno.EACCES, "In use")

    monkeypatch.setattr(Path, "rename", locked)
    monkeypatch.delattr(commands, "fit")
    status, _, errors = fit("--overwrite")
    assert status == 2
    assert "summary.csv: In use. If it is open in another program, close it." in errors


@pytest.mark.parametrize(
    ("words", "said"),
    [((), "already exists"), (("--overwrite", "--newdata", "out/time_ratios.csv"), "an input")],
)
def test_a_file_named_after_an_effect_is_refused_before_the_fit(fit, monkeypatch, words, said):
    Path("out").mkdir()
    Path("out/time_ratios.csv").write_text("arm\na\n")
    monkeypatch.setattr("bayesresid.methods.estimate", None)
    status, _, errors = fit("--formula", "arm", *words)
    assert status == 2
    assert said in errors
