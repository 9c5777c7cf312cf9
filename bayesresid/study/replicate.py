"""One replicate: simulate a cohort, and measure each estimator on it."""

import threading
import time
from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError, error_prefix
from bayesresid.families import Weibull
from bayesresid.methods import estimate
from bayesresid.results.result import Result
from bayesresid.study.metrics import measure
from bayesresid.study.recruitment import NoEventsError
from bayesresid.study.setting import Estimator
from bayesresid.study.spec import Scenario
from bayesresid.study.target import Truth

# A Dask worker may have several threads, and they would share one set of compiled models.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class FitRecord:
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
) -> list[FitRecord]:
    cohort_seed, fit_seed = scenario.seeds(seed, replicate)
    # With one thread, sums are taken in the same order on any number of workers.
    with _ONE_AT_A_TIME, threadpool_limits(1):
        try:
            cohort, truth = scenario.draw(cohort_seed)
        except NoEventsError as error:
            return [FitRecord(*scenario.key, replicate, name, str(error)) for name in estimators]
        records = []
        for name, estimator in estimators.items():
            key, start = (*scenario.key, replicate, name), time.perf_counter()
            try:
                result = _fit(estimator, cohort, truth, fit_seed)
                seconds = time.perf_counter() - start
                metrics, curve = measure(result, truth)
            except (ValueError, TypeError, ArithmeticError, RuntimeError) as error:
                with error_prefix(f"Estimator {name!r}"):
                    _raise_if_always(error, estimator, truth)
                records.append(FitRecord(*key, f"{type(error).__name__}: {error}"))
            else:
                # Each cohort has its own times if it has its own start, or its own centres.
                shared = [] if curve is None else _on_grid(curve, scenario.target.times)
                records.append(FitRecord(*key, "", seconds, metrics, shared))
        return records


def _on_grid(curve: np.ndarray, times: np.ndarray) -> list[float]:
    return np.interp(times, curve[0], curve[1], left=np.nan, right=np.nan).tolist()


def _fit(estimator: Estimator, cohort: Cohort, truth: Truth, seed: int) -> Result:
    options = estimator.arguments() | {"random_seed": seed, "cores": 1, "progressbar": False}
    seen = estimator.read(cohort, truth.recruitment.onset_rate)
    return estimate(estimator.method, seen, **options)


def _raise_if_always(error: Exception, estimator: Estimator, truth: Truth) -> None:
    """An error that an easy cohort gives as well is the spec's, and no failure to be counted."""
    lifetime = Weibull(shape=2, mean=float(truth.target().quantile(0.5)))
    population = replace(
        truth.population, lifetimes=dict.fromkeys(truth.population.lifetimes, lifetime)
    )
    recruitment = replace(
        truth.recruitment,
        n=100 + 5 * len(population.centres),
        censoring=0.0 if truth.recruitment.window else 0.2,
        censoring_kind="random",
        follow_up=None,
        alternative=None,
        entry_between=None,
    )
    easy = Truth(population, recruitment)
    try:
        cohort = easy.recruitment.cohort(population, np.random.default_rng(0))
        measure(_fit(estimator, cohort, easy, 0), easy)
    except Exception as again:
        if str(again) == str(error):
            raise DataError(str(error)) from error
