"""Every check of a result, in one table."""

import textwrap
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.checks import computation, follow_up, misfit
from bayesresid.checks.entry import entry
from bayesresid.checks.finding import DOES_NOT_APPLY, Finding, does_not_apply, not_tested
from bayesresid.checks.risk_set import risk_set
from bayesresid.checks.sensitivity import prior_influence
from bayesresid.checks.stationarity import stationarity
from bayesresid.errors import DataError
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.result import Result

#: The tests of misfit read about this many rows at most, which show a gap of one percentage point.
MOST_ROWS = 20_000
_NEED_DATA = ("loo", "misspecification", "predictive", "stationarity", "prior", "extrapolation")
_ASSUMED = {
    "stationarity": "onsets came at the rate that the model takes",
    "entry": "the time of entry is independent of the lifetime",
}


class CheckTable(pd.DataFrame):
    """A data frame that prints its sentences whole."""

    def __repr__(self) -> str:
        lines = []
        for name, row in self.iterrows():
            title = ", ".join(name) if isinstance(name, tuple) else name
            step = f" Next: {row['next_step']}" if not row["ok"] else ""
            line = f"{'ok' if row['ok'] else 'LOOK':5}{title}: {row['finding']}{step}"
            lines.append(
                textwrap.fill(line, 100, subsequent_indent=" " * 5, break_on_hyphens=False)
            )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self.to_html(justify="left", border=0)


def run_checks(result: Result) -> pd.DataFrame:
    findings = {"sampler": computation.sampler(result)}
    if result.record.prior_only:
        findings |= dict.fromkeys(_NEED_DATA, does_not_apply("these draws are of the prior alone"))
    else:
        with np.errstate(all="ignore"):
            findings |= _against_data(result)
    return CheckTable(list(findings.values()), pd.Index(list(findings), name="check"))


def _against_data(result: Result) -> dict[str, Finding]:
    rng, cohort = np.random.default_rng(result.record.random_seed), result.cohort
    spec = _at_most(result.spec, MOST_ROWS, rng)
    tests = _attempt(misfit.hazard_rows(spec), misfit.hazards, result, spec, rng)
    tests |= _attempt(["predictive"], misfit.predictive, result, spec, rng)
    tests |= _attempt(["stationarity"], stationarity, spec.cohort)
    if cohort.any("given_entry"):
        tests |= _attempt(["entry"], entry, spec)
    if spec is not result.spec:
        note = f" The check read {spec.cohort.size:,} people, drawn at random."
        for name, each in tests.items():
            applies = not each.finding.startswith(DOES_NOT_APPLY)
            tests[name] = each._replace(finding=each.finding + note * applies)
    findings = {"loo": computation.loo(result), **tests}
    findings |= _attempt(["prior"], prior_influence, result)
    curve = follow_up.population(result, spec)
    if cohort.any("given_entry") and cohort.all("product_limit"):
        findings |= _attempt(["risk_set"], risk_set, result.spec, curve)
    if cohort.window is None:
        findings |= _attempt(["extrapolation"], follow_up.extrapolation, result, curve)
    else:
        findings |= _attempt(["window"], follow_up.window, cohort, curve)
    if spec.has_cure:
        findings |= _attempt(["follow_up"], follow_up.cure_follow_up, result, curve)
    return findings


def _attempt(rows: list[str], check: Callable[..., Any], *arguments: Any) -> dict[str, Finding]:
    """Checks run whenever a result is printed, so one that cannot be worked out only says so."""
    try:
        found = check(*arguments)
    except DataError as error:
        obstacle = str(error)
    except ArithmeticError, np.linalg.LinAlgError:
        obstacle = "The calculation broke down on these data."
    else:
        return found if isinstance(found, dict) else dict.fromkeys(rows, found)
    return {name: not_tested(obstacle, _ASSUMED.get(name, "the model is right")) for name in rows}


def _at_most(spec: ModelSpec, rows: int, rng: np.random.Generator) -> ModelSpec:
    """A random part of a large cohort. Where events are rare, enough rows to hold some."""
    cohort = spec.cohort
    rows = int(rows * np.clip(0.05 / cohort.event.mean(), 1, 10))
    if len(cohort) <= rows:
        return spec
    # People are drawn, since some rows of a table of counts would be no sample of them.
    counts = rng.binomial(cohort.counts.astype(int), rows / cohort.size)
    thinned = cohort.replace(counts=counts.astype(float))
    return replace(spec, cohort=thinned.take(counts > 0))
