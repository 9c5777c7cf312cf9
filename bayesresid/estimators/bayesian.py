"""What every Bayesian result has: ArviZ's view of it, LOO, and the checks."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.errors import DataError
from bayesresid.inference.loo import Loo, Units
from bayesresid.inference.nuts import Sampling, Trace
from bayesresid.inference.prior import Prior
from bayesresid.inference.psis import good_k
from bayesresid.numerics.blocks import blocks_of
from bayesresid.results.result import Result

#: The largest `log_likelihood` group that is built: 2 GB.
MAX_LOG_LIKELIHOOD = 250_000_000


class BayesianFit(Result):
    """A posterior sampled by NUTS. A single family's own fit is of this class."""

    kind = "posterior"

    @property
    def idata(self) -> xr.DataTree:
        """The draws for ArviZ. `compute_log_likelihood` gives them with that group as well."""
        groups = {
            name: table.copy(deep=True) for name, table in self.tables.items() if name != "loo"
        }
        observed = {"time": ("row", self.cohort.time), "event": ("row", self.cohort.event)}
        return xr.DataTree.from_dict(groups | {"observed_data": xr.Dataset(observed)})

    def compute_log_likelihood(self) -> xr.DataTree:
        """`idata` with the log-likelihood of each row at each draw, which a fit does not keep."""
        idata, rows = self.idata, len(self.cohort)
        shape = (idata["posterior"].sizes["chain"], idata["posterior"].sizes["draw"], rows)
        if np.prod(shape) > MAX_LOG_LIKELIHOOD:
            raise DataError(
                f"{shape[0] * shape[1]:,} draws of {rows:,} rows are more than "
                f"{MAX_LOG_LIKELIHOOD:,} numbers. loo() needs none of them."
            )
        values = np.empty((shape[0] * shape[1], rows))
        for block in blocks_of(rows, len(values)):
            values[:, block] = self._log_likelihood(block)
        variables = {"time": (("chain", "draw", "row"), values.reshape(shape))}
        coords = {name: idata["posterior"][name] for name in ("chain", "draw")}
        idata["log_likelihood"] = xr.Dataset(variables, coords)
        return idata

    def loo(self) -> Any:
        """Leave-one-out cross-validation, as ArviZ's `ELPDData`.

        One person is left out at a time, or in a survey one cluster.
        """
        from arviz_stats.utils import ELPDDataLOO

        if "loo" not in self.tables:
            raise DataError(
                "These draws are from the prior alone, so there is nothing to leave out."
            )
        table = self.tables["loo"]
        counts = self.cohort.counts.astype(int) if self.cohort.cluster is None else 1
        elpd, pareto_k = (
            xr.DataArray(np.repeat(table[name].to_numpy(), counts).astype(float), dims="unit")
            for name in ("elpd", "pareto_k")
        )
        threshold = good_k(table.attrs["draws"])
        return ELPDDataLOO(
            elpd=float(elpd.sum()),
            se=float(elpd.std() * np.sqrt(elpd.size)),
            p=float(table.attrs["p_loo"]),
            n_samples=int(table.attrs["draws"]),
            n_data_points=elpd.size,
            scale="log",
            warning=bool((pareto_k > threshold).any()),
            good_k=threshold,
            elpd_i=elpd,
            pareto_k=pareto_k,
        )

    def check(self) -> pd.DataFrame:
        """A row a check: whether it is `ok`, its `finding` in plain words, and the `next_step`."""
        from bayesresid.checks import check

        return check(self)

    def diagnostics(self) -> pd.DataFrame:
        """How each run of NUTS went, after any mending: a row a model."""
        runs = {name: each.info["diagnostics"] for name, each in self.components.items()}
        if "diagnostics" in self.info:
            runs[self.info["name"]] = self.info["diagnostics"]
        return pd.DataFrame.from_dict(runs, orient="index").rename_axis("model")

    def _log_likelihood(self, rows: slice) -> np.ndarray:
        assert self.ensemble is not None
        return self.ensemble.gather(lambda model: model.log_likelihood(self.sample.rows[rows]))


def resolve_prior(prior: Prior | None) -> Prior:
    if not isinstance(prior, Prior | None):
        raise DataError(f"prior must be a Prior, such as Prior(mean=(2, 20)), not {prior!r}.")
    return prior or Prior()


def settings(prior: Prior, options: Sampling, seed: int) -> dict[str, Any]:
    return {"prior": asdict(prior), "sampling": asdict(options), "random_seed": seed}


def by_chain(variables: dict[str, Any], options: Sampling, **coords: Any) -> xr.Dataset:
    """Flat draws as ArviZ wants them. A variable is an array, or (its own axis, an array)."""
    shaped = {}
    for name, variable in variables.items():
        *axis, values = variable if isinstance(variable, tuple) else (variable,)
        shape = (options.chains, options.draws, *[-1] * len(axis))
        shaped[name] = (("chain", "draw", *axis), np.reshape(values, shape))
    return xr.Dataset(
        shaped, {"chain": np.arange(options.chains), "draw": np.arange(options.draws), **coords}
    )


def loo_table(loo: Loo, units: Units) -> xr.Dataset:
    elpd, pareto_k = units.spread(loo)
    variables = {"elpd": ("unit", elpd), "pareto_k": ("unit", pareto_k.astype(np.float32))}
    p_loo = float(units.counts @ (loo.in_sample - loo.elpd))
    return xr.Dataset(variables, attrs={"p_loo": p_loo, "draws": loo.draws})


def unmended(name: str, trace: Trace, options: Sampling, loo: Loo | None = None) -> list[str]:
    """What is still wrong after the reruns and refits, each with its next step."""
    found, notes = trace.diagnostics, []
    if not options.has_mixed(found["r_hat"], found["ess"]):
        notes.append(
            f"Warning: the chains for {name} have not mixed, even in a run {found['thin']} times "
            f"as long (R-hat {found['r_hat']:.3f}, ESS {found['ess']:.0f}). Raise draws, or "
            "narrow the prior."
        )
    if found["divergences"]:
        notes.append(
            f"Warning: {found['divergences']} of {options.total * found['thin']:,} transitions "
            f"for {name} diverged at target_accept={found['target_accept']:.3f}. Raise it, or "
            "narrow the prior."
        )
    if loo is not None and (doubtful := int(np.sum(loo.pareto_k > good_k(loo.draws)))):
        notes.append(
            f"Warning: after {loo.refits} exact refits, {doubtful} leave-one-out densities of "
            f"{name} still have a high Pareto k. Look for outlying times, or use fewer covariates."
        )
    return notes
