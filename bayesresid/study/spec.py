"""What a study is to do: its truths, settings and estimators, checked before anything runs."""

import hashlib
import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.inference.prior import Prior
from bayesresid.methods import options_of
from bayesresid.study.metrics import Target
from bayesresid.study.resampled import Resampled
from bayesresid.study.simulation import NoEventsError, simulate
from bayesresid.study.truths import check_keys, lifetime_from

Count = Annotated[int, msgspec.Meta(ge=1)]
NOT_EMPTY = msgspec.Meta(min_length=1)

#: The name of the rows that pool the truths.
ALL_TRUTHS = "all truths"


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of a spec, in which an unknown key is an error."""


class Alternative(Table, frozen=True):
    """r(t): straight lines through these points, and level before and after them."""

    times: Annotated[list[float], NOT_EMPTY]
    values: list[float]

    def __post_init__(self) -> None:
        if len(self.times) != len(self.values) or not np.all(np.diff(self.times) > 0):
            raise ValueError("An alternative needs rising times, and as many values")


class Setting(Table, frozen=True):
    """How cohorts are sampled. Each setting is run on every truth."""

    n: Count
    replicates: Count
    name: str | None = None
    censoring: float = 0.0
    censoring_kind: str = "random"
    follow_up: float | None = None
    design: str = "forward"
    cured: float = 0.0
    alternative: Alternative | None = None

    @property
    def sampling(self) -> dict[str, Any]:
        """The arguments of `simulate` that differ from its defaults, as plain data."""
        return _without(msgspec.to_builtins(self), "name", "replicates")

    @property
    def label(self) -> str:
        parts = {
            f"n = {self.n}": True,
            f"{100 * self.censoring:g}% {self.censoring_kind}": self.censoring,
            f"followed to {self.follow_up}": self.follow_up,
            self.design: self.design != "forward",
            f"{100 * self.cured:g}% cured": self.cured,
            "local alternative": self.alternative,
        }
        return self.name or ", ".join(part for part, shown in parts.items() if shown)


class Estimator(Table, frozen=True):
    """A method by its command-line name, with its options."""

    method: str
    options: dict[str, Any] = {}
    replicates: Count | None = None
    ignore_length_bias: bool = False

    def arguments(self) -> dict[str, Any]:
        if "prior" not in self.options:
            return self.options
        if not isinstance(prior := self.options["prior"], Mapping):
            raise DataError(f"prior is a table, such as {{gini = [0.2, 0.6]}}, not {prior!r}.")
        check_keys(prior, [each.name for each in fields(Prior)], "A prior")
        return self.options | {"prior": Prior(**prior)}


class Spec(Table, frozen=True):
    seed: Annotated[int, msgspec.Meta(ge=0)]
    truths: Annotated[dict[str, dict[str, Any]], NOT_EMPTY]
    settings: Annotated[list[Setting], NOT_EMPTY]
    estimators: Annotated[dict[str, Estimator], NOT_EMPTY]
    reference: list[str] = []
    horizon: Annotated[float, msgspec.Meta(gt=0, le=1e300)] | None = None


@dataclass(frozen=True)
class Scenario:
    """One truth in one setting."""

    truth: str
    setting: Setting
    target: Target
    #: A hash of what is simulated. Names, and the other scenarios, have no part in it.
    identity: str

    @property
    def key(self) -> tuple[str, str]:
        return self.truth, self.setting.label

    def seeds(self, seed: int, replicate: int) -> list[int]:
        """The seeds of one replicate's cohort and of its fits."""
        sequence = np.random.SeedSequence(seed, spawn_key=(int(self.identity, 16), replicate))
        return (sequence.generate_state(2, np.uint64) >> 1).tolist()

    def cohort(self, random_seed: int) -> Cohort:
        arguments = self.setting.sampling
        if (given := self.setting.alternative) is not None:
            arguments["alternative"] = partial(np.interp, xp=given.times, fp=given.values)
        return simulate(self.target.lifetime, **arguments, random_seed=random_seed)


@dataclass(frozen=True)
class Study:
    """A checked spec, with its files read."""

    spec: Spec
    scenarios: tuple[Scenario, ...]

    def estimators_at(self, scenario: Scenario, replicate: int) -> dict[str, Estimator]:
        """The estimators that run on this replicate, counted from 1."""
        most = scenario.setting.replicates
        return {
            name: each
            for name, each in self.spec.estimators.items()
            if replicate <= min(each.replicates or most, most)
        }

    def replicates(self) -> list[tuple[Scenario, int]]:
        """Interleaved, so that at any moment every scenario is equally far along."""
        pairs = [(s, r) for s in self.scenarios for r in range(1, s.setting.replicates + 1)]
        return sorted(pairs, key=lambda pair: (pair[1] - 1) / pair[0].setting.replicates)

    @property
    def fingerprint(self) -> dict[str, str]:
        """Hashes of all that must stay the same on resuming: everything but the replicates."""
        plain = msgspec.to_builtins(self.spec)
        parts = {
            "seed, horizon or reference": _without(plain, "truths", "settings", "estimators"),
            "truth, file of lifetimes or setting": sorted(
                [*each.key, each.identity] for each in self.scenarios
            ),
            "estimator": {
                name: _without(each, "replicates") for name, each in plain["estimators"].items()
            },
        }
        return {name: _digest(part) for name, part in parts.items()}


def read_study(source: str | Path | Mapping[str, Any]) -> Study:
    """A study from a TOML file, or from a dict of the same form."""
    if isinstance(source, Mapping):
        table, folder = source, Path()
    else:
        table, folder = _read_toml(source), Path(source).parent
    try:
        spec = msgspec.convert(msgspec.to_builtins(table, enc_hook=_plain), Spec)
    except (msgspec.ValidationError, TypeError) as error:
        raise DataError(f"The spec is not valid: {error}. docs/studies.md has its form.") from None
    _check_names(spec)
    for name, estimator in spec.estimators.items():
        with blaming(f"Estimator {name!r}"):
            _check_estimator(estimator)
    scenarios = []
    for name, description in spec.truths.items():
        with blaming(f"Truth {name!r}"):
            lifetime = lifetime_from(description, folder)
        for setting in spec.settings:
            with blaming(f"Setting {setting.label!r}"):
                scenarios.append(_scenario(name, lifetime, setting, spec))
    return Study(spec, tuple(scenarios))


@contextmanager
def blaming(part: str) -> Iterator[None]:
    """Say which part of the spec an error is about."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{part}: {error}") from None


def _scenario(truth: str, lifetime: Lifetime, setting: Setting, spec: Spec) -> Scenario:
    content = lifetime.values.tolist() if isinstance(lifetime, Resampled) else spec.truths[truth]
    target = Target(lifetime, spec.horizon, setting.cured, setting.design)
    scenario = Scenario(truth, setting, target, _digest([content, setting.sampling]))
    with suppress(NoEventsError):  # a trial, so that the simulator checks the setting now
        scenario.cohort(0)
    return scenario


def _check_names(spec: Spec) -> None:
    labels = [each.label for each in spec.settings]
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise DataError(f"Two settings are called {repeated[0]!r}. Give each its own name.")
    for name in (*labels, *spec.truths, *spec.estimators):
        if not name[:1].isalnum():
            raise DataError(
                f"Start the name {name!r} with a letter or a digit, so that a spreadsheet cannot "
                "take it for a formula."
            )
    if ALL_TRUTHS in spec.truths:
        raise DataError(f"{ALL_TRUTHS!r} names the pooled rows. Call that truth something else.")
    if unknown := [name for name in spec.reference if name not in spec.estimators]:
        raise DataError(
            f"reference names {unknown[0]!r}. The estimators are: {', '.join(spec.estimators)}."
        )


def _check_estimator(estimator: Estimator) -> None:
    check_keys(estimator.options, options_of(estimator.method), f"The method {estimator.method}")
    if taken := sorted({"random_seed", "cores", "progressbar"} & set(estimator.options)):
        raise DataError(f"The study sets {taken[0]} itself. Remove it from the options.")
    if "by" in estimator.options or "formula" in estimator.options:
        raise DataError("Simulated cohorts have no covariates. Remove by and formula.")
    estimator.arguments()


def _read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, TypeError, ValueError) as error:
        raise DataError(f"Cannot read the spec {path} as TOML: {error}.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a spec holds plain data, not a {type(value).__name__}")


def _without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def _digest(data: Any) -> str:
    # Reading whole numbers back as floats makes 2 and 2.0 the same.
    alike = json.loads(json.dumps(data), parse_int=float)
    return hashlib.sha256(json.dumps(alike, sort_keys=True).encode()).hexdigest()[:32]
