"""Every check of a result, in one table."""

import textwrap
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesresid.checks import computation, follow_up, misfit
from bayesresid.checks.finding import Finding, does_not_apply
from bayesresid.checks.sensitivity import prior_influence
from bayesresid.checks.stationarity import stationarity
from bayesresid.errors import DataError
from bayesresid.observation.sample import Sample
from bayesresid.results.groups import GroupedResult
from bayesresid.results.result import Result

#: The tests of misfit read about this many rows at most, which show a gap of one percentage point.
MOST_ROWS = 20_000
_NEED_DATA = ("loo", "misspecification", "predictive", "stationarity", "prior", "extrapolation")


class CheckTable(pd.DataFrame):
    """A data frame that prints its sentences whole."""

    def __repr__(self) -> str:
        lines = []
        for name, row in self.iterrows():
            title = ", ".join(name) if isinstance(name, tuple) else name
            step = f" Next: {row['next_step']}" if not row["ok"] else ""
            line = f"{'ok' if row['ok'] else 'LOOK':5}{title}: {row['finding']}{step}"
            lines.append(textwrap.fill(line, 100, subsequent_indent=" " * 5))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return self.to_html(justify="left", border=0)


def check(result: Result) -> pd.DataFrame:
    """A row a check: whether it is `ok`, its `finding` in plain words, and the `next_step`.

    A check that has no bearing on the result is `ok`, and its finding starts "Does not apply".
    One that the data are too few for is not, and its finding starts "Not tested".

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=4, mean=5), 300, random_seed=1)
    >>> table = br.fit(cohort, "exponential", random_seed=1).check()
    >>> table.index[~table["ok"]].tolist()
    ['misspecification', 'predictive']
    """
    if not isinstance(result, Result):
        raise DataError(f"check takes a fitted result, not a {type(result).__name__}.")
    if isinstance(result, GroupedResult):
        return result.joined(check)
    findings = {"sampler": computation.sampler(result)}
    if result.info.get("prior_only"):
        findings |= dict.fromkeys(_NEED_DATA, does_not_apply("these draws are of the prior alone"))
    else:
        findings |= _against_data(result)
    return CheckTable(list(findings.values()), pd.Index(list(findings), name="check"))


def _against_data(result: Result) -> dict[str, Finding]:
    rng = np.random.default_rng(result.info.get("random_seed", 0))
    sample = _at_most(result.sample, MOST_ROWS, rng)
    tests = {
        "misspecification": misfit.misspecification(result, sample, rng),
        "predictive": misfit.predictive(result, sample, rng),
        "stationarity": stationarity(sample.cohort),
    }
    if sample is not result.sample:
        note = f" The check read {sample.cohort.size:,} people, drawn at random."
        tests = {name: each._replace(finding=each.finding + note) for name, each in tests.items()}
    curve = follow_up.population(result, sample)
    findings = {"loo": computation.loo(result), **tests, "prior": prior_influence(result)}
    findings["extrapolation"] = follow_up.extrapolation(result, curve)
    if sample.has_cure:
        findings["follow_up"] = follow_up.cure_follow_up(result, curve)
    return findings


def _at_most(sample: Sample, rows: int, rng: np.random.Generator) -> Sample:
    """A random part of a large sample. Where events are rare, enough rows to hold some."""
    cohort = sample.cohort
    rows = int(rows * np.clip(0.05 / cohort.event.mean(), 1, 10))
    if len(cohort) <= rows:
        return sample
    # People are drawn, since some rows of a table of counts would be no sample of them.
    counts = rng.binomial(cohort.counts.astype(int), rows / cohort.size)
    thinned = cohort.replace(counts=counts.astype(float))
    return replace(sample, cohort=thinned.take(counts > 0))
