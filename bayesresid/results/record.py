"""How a result was made: its settings, its diagnostics and its notes."""

import platform
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version

from bayesresid.inference.nuts import Diagnostics, Sampling
from bayesresid.inference.prior import Prior

_LIBRARIES = ("bayesresid", "PyMC", "PyTensor", "nutpie", "ArviZ", "NumPy", "SciPy")


@cache
def installed_versions() -> tuple[tuple[str, str], ...]:
    return (("Python", platform.python_version()), *((name, version(name)) for name in _LIBRARIES))


@dataclass(frozen=True)
class Note:
    """A sentence that is printed with a result."""

    text: str
    warning: bool = False

    def __str__(self) -> str:
        return f"Warning: {self.text}" if self.warning else self.text


@dataclass(frozen=True, kw_only=True)
class BayesianRecord:
    prior: Prior
    sampling: Sampling
    prior_only: bool = False
    #: The shortfall in ELPD beyond which a stack discounts a family's draws. None if it never does.
    grace: float | None = None
    #: None where nothing was sampled for this result itself, as in a stack of one.
    diagnostics: Diagnostics | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    """A field that a method has no use for keeps its default."""

    random_seed: int = 0
    versions: tuple[tuple[str, str], ...] = field(default_factory=installed_versions)
    notes: tuple[Note, ...] = ()
    #: The family or the model that was fitted, and those that it combines.
    name: str | None = None
    families: tuple[str, ...] = ()
    #: The columns whose groups were fitted apart.
    by: tuple[str, ...] = ()
    bayesian: BayesianRecord | None = None
    #: Whether the population's curve leaves out the variation that is only the slopes' noise.
    noise_corrected: bool = False

    resamples: int = 0
    failed_resamples: int = 0
    #: Whether the resamples were drawn from a smooth estimate, and not from the rows themselves.
    smoothed_bootstrap: bool = False
    #: The factors that give a survey's frequentist intervals Student's width, by kind of effect.
    widening: tuple[tuple[str, tuple[float, ...]], ...] = ()
    log_likelihood: float | None = None
    #: The NPMLE's bound on its shortfall in log-likelihood.
    gap: float | None = None
    #: A frequentist method's own options, such as its folds.
    options: tuple[tuple[str, str | int | None], ...] = ()

    @property
    def prior_only(self) -> bool:
        return self.bayesian is not None and self.bayesian.prior_only
