"""One replicate: simulate a cohort, and measure each estimator on it."""

import threading
import time
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import Weibull
from bayesresid.methods import estimate
from bayesresid.results.result import Result
from bayesresid.study.metrics import measure
from bayesresid.study.simulation import NoEventsError, simulate
from bayesresid.study.spec import Estimator, Scenario, blaming

# A Dask worker may have several threads, and they would share one set of compiled models.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Record:
    """What one estimator made of one replicate. After an `error` there are no metrics."""

    truth: str
    setting: str
    replicate: int
    estimator: str
    error: str = ""
    seconds: float = np.nan
    metrics: dict[str, float] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str, int, str]:
        return self.truth, self.setting, self.replicate, self.estimator


def run_replicate(
    scenario: Scenario, replicate: int, estimators: dict[str, Estimator], seed: int
) -> list[Record]:
    cohort_seed, fit_seed = scenario.seeds(seed, replicate)
    # With one thread, sums are taken in the same order on any number of workers.
    with _ONE_AT_A_TIME, threadpool_limits(1):
        try:
            cohort = scenario.cohort(cohort_seed)
        except NoEventsError as error:
            return [Record(*scenario.key, replicate, name, str(error)) for name in estimators]
        records = []
        for name, estimator in estimators.items():
            key, start = (*scenario.key, replicate, name), time.perf_counter()
            try:
                result = _fit(estimator, cohort, fit_seed)
                seconds = time.perf_counter() - start
                metrics, curve = measure(result, scenario.target)
            except (ValueError, TypeError, ArithmeticError, RuntimeError) as error:
                with blaming(f"Estimator {name!r}"):
                    _raise_if_always(error, estimator, scenario.setting.design)
                records.append(Record(*key, f"{type(error).__name__}: {error}"))
            else:
                records.append(Record(*key, "", seconds, metrics, curve.tolist()))
        return records


def _fit(estimator: Estimator, cohort: Cohort, seed: int) -> Result:
    if estimator.ignore_length_bias:
        whole = cohort.time + np.nan_to_num(cohort.time_before)
        cohort = Cohort(whole, cohort.event, design="incident")
    options = estimator.arguments() | {"random_seed": seed, "cores": 1, "progressbar": False}
    return estimate(estimator.method, cohort, **options)


def _raise_if_always(error: Exception, estimator: Estimator, design: str) -> None:
    """An error that an easy cohort gives as well is the spec's, and no failure to be counted."""
    easy = simulate(Weibull(shape=2, scale=2), 100, censoring=0.2, design=design, random_seed=0)
    try:
        _fit(estimator, easy, 0)
    except Exception as again:
        if str(again) == str(error):
            raise DataError(str(error)) from error
