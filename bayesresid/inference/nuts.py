"""NUTS from nutpie on a compiled log density, run again with more care if it went badly."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
from numba import carray, types

from bayesresid.errors import DataError
from bayesresid.inference.compiled import LogDensity
from bayesresid.numerics.internals import internals_of
from bayesresid.numerics.jit import compile_c
from bayesresid.validation import whole_number

_MAX_RHAT = 1.01
_ATTEMPTS = 4
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "lp": "logp",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "tree_depth": "depth",
}


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """The sampler's options, with PyMC's names. Tuning is short, since it starts at the mode."""

    draws: int = 1000
    tune: int = 200
    chains: int = 4
    cores: int | None = None
    target_accept: float = 0.85
    #: Whether many rows may be replaced by a few that give the same posterior.
    compress: bool = True

    def __post_init__(self) -> None:
        for name, least in {"draws": 25, "tune": 20, "chains": 1}.items():
            whole_number(name, getattr(self, name), least)
        if self.cores is not None:
            whole_number("cores", self.cores, 1)
        if not 0 < self.target_accept < 1:
            raise DataError(f"target_accept must lie between 0 and 1, not {self.target_accept!r}.")

    @classmethod
    def of(cls, options: dict[str, Any]) -> Sampling:
        valid = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in valid]:
            raise DataError(
                f"Unknown option {unknown[0]!r}. The sampler's are: {', '.join(valid)}."
            )
        return cls(**options)

    def more_cautious(self, factor: float) -> Sampling:
        """With steps so much smaller that `factor` times fewer are rejected."""
        return replace(self, target_accept=1 - (1 - self.target_accept) / factor)

    @property
    def total(self) -> int:
        return self.draws * self.chains

    def has_mixed(self, r_hat: float, ess: float) -> bool:
        return r_hat <= _MAX_RHAT and ess >= min(400, self.total / 8)


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """How one model's sampling went, after any reruns."""

    r_hat: float
    ess: float
    divergences: int
    reruns: int
    thin: int
    target_accept: float
    #: The factors that the sampler read, and the sd of their error in log-likelihood.
    nodes: int | None = None
    compression_error: float | None = None
    max_pareto_k: float | None = None
    refits: int | None = None


@dataclass(frozen=True)
class Trace:
    """Draws with the axes (chain × draw, coordinate), and how well they were sampled."""

    points: np.ndarray
    statistics: dict[str, np.ndarray]
    diagnostics: Diagnostics


def sample(
    density: LogDensity,
    options: Sampling,
    rng: np.random.Generator,
    watched: Callable[[np.ndarray], np.ndarray],
    report: Callable[[float], None] | None = None,
    attempts: int = _ATTEMPTS,
    is_lost: Callable[[np.ndarray], bool] = lambda points: False,
) -> Trace:
    """Sample a whitened density, judging convergence on the columns of `watched(points)`.

    Divergences bring smaller steps. A high R-hat or a low ESS brings a longer run, which is
    thinned so that the number of draws stays what was asked. A run that `is_lost` is not repeated.
    """
    thin, current = 1, options
    for attempt in range(attempts):
        positions, statistics = _run(density, current, int(rng.integers(2**62)), report)
        divergences = int(statistics["diverging"].sum())
        points = density.origin + positions[:, ::thin].reshape(options.total, -1) @ density.basis
        rhat, ess = convergence(watched(points), options)
        mixed = options.has_mixed(rhat, ess)
        if (mixed and not divergences) or attempt == attempts - 1 or is_lost(points):
            break
        if divergences:
            current = current.more_cautious(3.5)
        if not mixed:
            thin *= 2
        current = replace(current, draws=thin * options.draws, tune=2 * current.tune)
        density = _recentred(density, positions.reshape(-1, positions.shape[-1]))

    kept = {name: values[:, ::thin] for name, values in statistics.items()}
    kept["diverging"] = statistics["diverging"].reshape(options.chains, -1, thin).any(-1)
    diagnostics = Diagnostics(
        r_hat=rhat,
        ess=ess,
        divergences=divergences,
        reruns=attempt,
        thin=thin,
        target_accept=current.target_accept,
    )
    return Trace(points, kept, diagnostics)


def convergence(columns: np.ndarray, options: Sampling) -> tuple[float, float]:
    """The worst rank-normalised R-hat and bulk ESS, over columns with a row for each draw."""
    from arviz_stats.base import array_stats

    series = columns.T.reshape(-1, options.chains, options.draws)
    series = series[np.ptp(series, axis=(1, 2)) > 0]
    if not len(series):
        return math.inf, 0.0
    ess = float(np.min(array_stats.ess(series)))
    if series.shape[1] == 1:  # R-hat needs two chains, and halves of one will do.
        series = series[:, 0, : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)
    return float(np.max(array_stats.rhat(series))), ess


def _recentred(density: LogDensity, positions: np.ndarray) -> LogDensity:
    """The density, whitened by a run's own draws."""
    spread = np.atleast_2d(np.cov(positions.T)) + 1e-4 * np.eye(positions.shape[1])
    origin = density.origin + positions.mean(0) @ density.basis
    return density.rebased(origin, np.linalg.cholesky(spread).T @ density.basis)


@cache
def _copy_position() -> Any:
    source = """
def entry(size, _, position, out, __):
    for i in range(size):
        out[i] = position[i]
    return 0
"""
    doubles = types.CPointer(types.double)
    signature = types.int64(types.uint64, types.uint64, doubles, doubles, types.voidptr)
    return compile_c(source, {"carray": carray}, signature, "copy")


def _run(
    density: LogDensity, options: Sampling, seed: int, report: Callable[[float], None] | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    import nutpie

    size, copy_position = len(density.basis), _copy_position()
    with internals_of("nutpie"):
        from nutpie.compile_pymc import CompiledPyMCModel

        compiled = CompiledPyMCModel(
            compiled_logp_func=density,
            compiled_expand_func=copy_position,
            user_data=density.table,
            initial_point_func=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
            _n_dim=size,
            n_expanded=size,
            shape_info=(["position"], None, [(size,)]),
            _shapes={"position": (size,)},
            **dict.fromkeys(["dims", "_coords", "logp_func", "expand_func"]),
            **dict.fromkeys(["shared_data", "shared_var_keys"]),
        )

    def progress(chains: Any) -> None:
        if report:
            report(sum(each.finished_draws / each.total_draws for each in chains) / len(chains))

    with internals_of("nutpie"):
        # Blocking, nutpie would answer Ctrl-C with a shorter trace.
        sampler = nutpie.sample(
            compiled,
            draws=options.draws,
            tune=options.tune,
            chains=options.chains,
            cores=options.cores,
            target_accept=options.target_accept,
            seed=seed,
            progress_bar=False,
            progress_callback=progress if report else None,
            return_raw_trace=True,
            blocking=False,
        )
    try:
        with _blas().limit(limits=1):
            draws, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise

    def column(batches: Any, name: str) -> np.ndarray:
        import pyarrow

        arrays = [pyarrow.array(batch.column(name))[-options.draws :] for batch in batches]
        return np.stack(
            [(a.flatten() if name == "position" else a).to_numpy(False) for a in arrays]
        )

    positions = column(draws, "position").reshape(options.chains, options.draws, size)
    return positions, {ours: column(statistics, theirs) for ours, theirs in _STATISTICS.items()}


@cache
def _blas() -> Any:
    """Chains already fill the cores, so threads within a matrix product only get in their way."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
