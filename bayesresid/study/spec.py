"""What a study is to do: its truths, settings and estimators, checked before anything runs."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from scipy.special import ndtri

from bayesresid.cohort import Cohort
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.errors import DataError, error_prefix
from bayesresid.methods import options_of
from bayesresid.study.population import GROUP, Population
from bayesresid.study.recruitment import NoEventsError
from bayesresid.study.resampled import Resampled
from bayesresid.study.setting import NOT_EMPTY, Estimator, Setting, SpecTable, without
from bayesresid.study.target import Target, Truth
from bayesresid.study.truths import EFFECTS, population_from
from bayesresid.study.typical import pool_size, typical_rows
from bayesresid.validation import check_keys

#: The name of the rows that pool the truths.
ALL_TRUTHS = "all truths"


class Spec(SpecTable, frozen=True):
    seed: Annotated[int, msgspec.Meta(ge=0)]
    truths: Annotated[dict[str, dict[str, Any]], NOT_EMPTY]
    settings: Annotated[list[Setting], NOT_EMPTY]
    estimators: Annotated[dict[str, Estimator], NOT_EMPTY]
    reference: list[str] = msgspec.field(default_factory=list)
    horizon: Annotated[float, msgspec.Meta(gt=0, le=1e300)] | None = None
    #: The metric that is divided by the reference's.
    ratio_of: Literal["disse", "disse_profiles", "disse_centres", "disse_causes"] = "disse"


@dataclass(frozen=True)
class Scenario:
    """One truth in one setting."""

    truth: str
    setting: Setting
    population: Population
    horizon: float | None
    #: A hash of what is simulated. Names, and the other scenarios, have no part in it.
    identity: str

    @classmethod
    def of(
        cls, name: str, population: Population, content: Any, setting: Setting, horizon: Any
    ) -> Self:
        """`content` is the truth as plain data."""
        scenario = cls(name, setting, population, horizon, _digest([content, setting.sampling]))
        with suppress(NoEventsError):  # a trial, so that the simulator checks the setting now
            scenario.draw(0)
        return scenario

    @cached_property
    def target(self) -> Target:
        """The population's curve, with any centres' effects at evenly spaced quantiles."""
        count = len(self.population.centre_effects)
        effects = self.population.centre_sd * ndtri((np.arange(count) + 0.5) / count)
        population = replace(self.population, centre_effects=effects)
        return Truth(population, self.setting.recruitment, self.horizon).target()

    @property
    def key(self) -> tuple[str, str]:
        return self.truth, self.setting.label

    def seeds(self, seed: int, replicate: int) -> list[int]:
        """The seeds of one replicate's cohort and of its fits."""
        sequence = np.random.SeedSequence(seed, spawn_key=(int(self.identity, 16), replicate))
        return (sequence.generate_state(2, np.uint64) >> 1).tolist()

    def draw(self, seed: int) -> tuple[Cohort, Truth]:
        population, recruitment = self.population.with_centres_drawn(seed), self.setting.recruitment
        rng, n = np.random.default_rng(seed), self.setting.n
        if self.setting.typical:
            pool = replace(recruitment, n=pool_size(n)).cohort(population, rng)
            cohort = typical_rows(pool, n, rng)
        else:
            cohort = recruitment.cohort(population, rng)
        return cohort, Truth(population, recruitment, self.horizon)


@dataclass(frozen=True)
class Study:
    """A checked spec, with its files read."""

    spec: Spec
    scenarios: tuple[Scenario, ...]

    def estimators_at(self, scenario: Scenario, replicate: int) -> dict[str, Estimator]:
        """The estimators that run on this replicate, counted from 1."""
        most = scenario.setting.replicates
        return {
            name: each.on(scenario.population)
            for name, each in self.spec.estimators.items()
            if replicate <= min(each.replicates or most, most)
            and name in (scenario.setting.estimators or [name])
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
            "seed, horizon or reference": without(plain, "truths", "settings", "estimators"),
            "truth, file of lifetimes or setting": sorted(
                [*each.key, each.identity] for each in self.scenarios
            ),
            "estimator": {
                name: without(each, "replicates") for name, each in plain["estimators"].items()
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
        with error_prefix(f"Estimator {name!r}"):
            _check_estimator(estimator)
    scenarios = []
    for name, description in spec.truths.items():
        with error_prefix(f"Truth {name!r}"):
            population = population_from(description, folder)
        content = _content(description, population)
        for setting in spec.settings:
            with error_prefix(f"Setting {setting.label!r}"):
                scenarios.append(Scenario.of(name, population, content, setting, spec.horizon))
    return Study(spec, tuple(scenarios))


def _content(description: dict[str, Any], population: Population) -> Any:
    """What a truth is, with the lifetimes in its files in place of where they came from."""
    parts = description.get("groups") or description.get("causes") or {"": description}
    lifetimes = [
        each.values.tolist() if isinstance(each, Resampled) else without(part, *EFFECTS)
        for each, part in zip(population.lifetimes.values(), parts.values(), strict=True)
    ]
    if population.only_lifetime is not None:
        return lifetimes[0]
    effects = {key: value for key, value in description.items() if key in EFFECTS}
    return [lifetimes, population.shares.tolist(), population.competing, effects]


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
    named = [name for each in spec.settings for name in each.estimators or ()]
    if unknown := [name for name in (*spec.reference, *named) if name not in spec.estimators]:
        raise DataError(
            f"There is no estimator {unknown[0]!r}. The estimators are: "
            f"{', '.join(spec.estimators)}."
        )


def _check_estimator(estimator: Estimator) -> None:
    check_keys(estimator.options, options_of(estimator.method), f"The method {estimator.method}")
    if taken := sorted({"random_seed", "cores", "progressbar"} & set(estimator.options)):
        raise DataError(f"The study sets {taken[0]} itself. Remove it from the options.")
    if estimator.options.get("by", GROUP) != GROUP:
        raise DataError(f'Only a truth\'s groups can be fitted apart, with by = "{GROUP}".')
    OnsetRate.of(estimator.growth)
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


def _digest(data: Any) -> str:
    # Reading whole numbers back as floats makes 2 and 2.0 the same.
    alike = json.loads(json.dumps(data), parse_int=float)
    return hashlib.sha256(json.dumps(alike, sort_keys=True).encode()).hexdigest()[:32]
