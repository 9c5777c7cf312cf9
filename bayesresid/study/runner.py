"""Running a study's replicates, on local processes or on a Dask cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

from bayesresid.errors import DataError
from bayesresid.files import refuse_to_overwrite
from bayesresid.progress import progress
from bayesresid.study.replicate import FitRecord, run_replicate
from bayesresid.study.result import FILES, StudyResult
from bayesresid.study.spec import Study, read_study
from bayesresid.study.store import STORE, code_version, open_store
from bayesresid.validation import whole_number


def run_study(
    spec: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    cores: int | None = None,
    scheduler: str | None = None,
    progressbar: bool = True,
) -> StudyResult:
    """Measure estimators on simulated cohorts, and write tables and plots to the folder `out`.

    `spec` is a TOML file, or a dict of the same form (docs/studies.md). Each replicate is kept
    as it finishes, so the same call resumes a study that was stopped. Replicates run in `cores`
    processes (by default one a core), or on the Dask cluster whose `scheduler` has this address.
    The figures do not depend on which.

    >>> from tempfile import TemporaryDirectory
    >>> spec = {
    ...     "seed": 1,
    ...     "truths": {"rising": {"family": "weibull", "shape": 2, "scale": 2}},
    ...     "settings": [{"n": 125, "censoring": 0.3, "replicates": 3}],
    ...     "estimators": {"npmle": {"method": "npmle", "options": {"bootstrap": 0}}},
    ... }
    >>> with TemporaryDirectory() as folder:
    ...     run_study(spec, folder, cores=1).replicates["replicate"].tolist()
    [1, 2, 3]
    """
    _check_workers(cores, scheduler)
    study, folder = read_study(spec), Path(out)
    if not (folder / STORE).exists():
        refuse_to_overwrite([folder / name for name in FILES], how="an empty folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    with open_store(folder, study.fingerprint) as store, _backend(cores, scheduler):
        if tasks := _missing(study, {each.key for each in store.records()}):
            store.check_code()
        for records in _run(study, tasks, progressbar):
            store.add(records)
    return _tabulate(study, folder)


def tabulate_study(spec: str | Path | Mapping[str, Any], out: str | Path) -> StudyResult:
    """Write the tables and plots of what is finished so far, in a stopped or a running study."""
    if not (Path(out) / STORE).exists():
        raise DataError(f"{out} holds no study. Start one with run_study.")
    return _tabulate(read_study(spec), Path(out))


def run_in_memory(study: Study, cores: int | None, progressbar: bool) -> list[FitRecord]:
    """The records of a study too short to be worth resuming."""
    _check_workers(cores, None)
    with _backend(cores, None):
        return [
            each for records in _run(study, _missing(study, set()), progressbar) for each in records
        ]


def _check_workers(cores: int | None, scheduler: str | None) -> None:
    if cores is not None:
        whole_number("cores", cores, 1)
    if cores is not None and scheduler is not None:
        raise DataError("Give cores or scheduler, not both: a cluster has its own workers.")


def _tabulate(study: Study, folder: Path) -> StudyResult:
    with open_store(folder, study.fingerprint) as store:
        result = StudyResult.of(study, store.records())
    if not result.records:
        raise DataError(f"No replicate in {folder} has finished yet. Let the study run longer.")
    result.write(folder)
    return result


def _missing(study: Study, finished: set[Any]) -> list[Any]:
    """A task for each replicate that lacks a fit."""
    tasks = []
    for scenario, replicate in study.replicates():
        missing = {
            name: estimator
            for name, estimator in study.estimators_at(scenario, replicate).items()
            if (*scenario.key, replicate, name) not in finished
        }
        if missing:
            arguments = scenario, replicate, missing, study.spec.seed
            tasks.append(delayed(_run_on_worker)(code_version(), *arguments))
    return tasks


def _run(study: Study, tasks: list[Any], progressbar: bool) -> Iterator[list[FitRecord]]:
    total = len(study.replicates())
    with progress(total, progressbar) as report:
        outcomes = Parallel(return_as="generator_unordered", batch_size=1)(tasks)
        for done, records in enumerate(outcomes, start=total - len(tasks) + 1):
            yield records
            report(f"Replicate {done:,} of {total:,}", done)


def _run_on_worker(code: str, *arguments: Any) -> list[FitRecord]:
    if code != code_version():
        raise DataError(
            "A worker has another version of bayesresid's code than this process. Install the "
            "same one everywhere, and restart the workers and this process."
        )
    return run_replicate(*arguments)


@contextmanager
def _backend(cores: int | None, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with parallel_config("loky", n_jobs=cores or -1):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise DataError('A scheduler needs Dask: pip install "bayesresid[dask]".') from None
    try:
        client = Client(scheduler)
    except (OSError, ValueError, TypeError) as error:
        raise DataError(
            f"Cannot reach a Dask scheduler at {scheduler!r}: {error}. Check that it is running, "
            "and give its address as tcp://HOST:PORT."
        ) from None
    with client, parallel_config("dask", n_jobs=-1):
        yield
