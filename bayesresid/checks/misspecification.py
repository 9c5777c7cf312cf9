"""A family's cumulative hazard against Nelson–Aalen's, on the scale of the observed times."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresid.checks.finding import p_text
from bayesresid.checks.fitted import Fitted
from bayesresid.checks.observed import Observed, largest_multiplier_sums, simulated_p_value
from bayesresid.checks.residuals import Residuals
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import FamilyLike, resolve_families
from bayesresid.inference.compress import Compressor
from bayesresid.inference.prior import Prior
from bayesresid.nonparametric.product_limit import product_limit
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.display import in_unit
from bayesresid.seeds import resolve_seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS = 37
_MULTIPLIERS = 1999


@dataclass(frozen=True, repr=False, eq=False)
class MisspecificationTest:
    """`statistic` is the largest size of the normalised curve; above `critical`, p is below 5%."""

    family: str
    statistic: float
    p_value: float
    critical: float
    unit: str | None
    _curve: pd.DataFrame

    @property
    def curve(self) -> pd.DataFrame:
        """By `time`: the `fitted` and `nelson_aalen` hazards, `z`, its `sd`, and `normalised`."""
        return self._curve.copy()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the normalised curve with its simultaneous 95% band, and return the axes."""
        from bayesresid.results.plots import COLOURS, literal, new_axes

        ax, curve = new_axes(ax), self._curve
        band = "95% of curves stay inside, if the family is right"
        ax.axhspan(-self.critical, self.critical, color="0.92", lw=0, label=band)
        ax.axhline(0, color="0.45", lw=0.8)
        label = literal(f"{self.family}, {p_text(self.p_value)}")
        ax.plot(curve["time"], curve["normalised"], ".-", color=COLOURS[0], label=label)
        unit = literal(in_unit(self.unit))
        ax.set(xlabel=f"Observed time{unit}", ylabel="Fitted − Nelson–Aalen, in standard errors")
        ax.set_xlim(left=0)
        ax.margins(y=0.2)
        ax.legend(frameon=False, fontsize="small")
        return ax

    def __repr__(self) -> str:
        worst = self._curve.loc[self._curve["normalised"].abs().idxmax()]
        return (
            f"Misspecification test of {self.family}: {p_text(self.p_value)}. The gap is clearest "
            f"by time {worst['time']:.3g}, where the model's hazard has been too "
            f"{'high' if worst['z'] > 0 else 'low'}, by {self.statistic:.1f} standard errors."
        )


def misspecification_test(
    cohort: Cohort,
    family: FamilyLike,
    *,
    formula: str | None = None,
    shape: bool | str = False,
    cure: bool | str = False,
    draws: int = _MULTIPLIERS,
    random_seed: Any = 0,
) -> MisspecificationTest:
    """Test whether a family, with these covariates and cure, could have given the observed times.

    Zₙ(t) = √n (A(t, θ̂) − Nelson–Aalen(t)), with A the cumulative hazard of the observed times at
    the maximum likelihood. The p-value is that of max |Zₙ| / sd(Zₙ), from `draws` resamples with
    normal multipliers. `formula`, `shape` and `cure` are as in `mle`, so by default covariates only
    stretch time. Families that all pass can still differ in their curves from onset.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=4, mean=5), 500, censoring=0.3, random_seed=1)
    >>> br.misspecification_test(cohort, "exponential").p_value < 0.01
    True
    >>> br.misspecification_test(cohort, "weibull").p_value < 0.01
    False
    """
    first, *others = resolve_families(family)
    if others:
        raise DataError("The test takes one family. Call it once for each.")
    if not (isinstance(draws, int | np.integer) and 99 <= draws <= 1_000_000):
        raise DataError(f"draws must be a whole number from 99 to 1,000,000, not {draws!r}.")
    rng = np.random.default_rng(resolve_seed(random_seed))
    spec = ModelSpec.of(cohort, formula, cure, shape)
    observed = Observed.of(spec)
    fitted = Fitted.of(first, spec, Prior(), Compressor(spec.rows.factors))
    return compare_hazards(first.name, Residuals.of(fitted, spec, observed), rng, draws)


def compare_hazards(
    name: str, residuals: Residuals, rng: np.random.Generator, draws: int = _MULTIPLIERS
) -> MisspecificationTest:
    """The test of a model that is already fitted."""
    cohort, observed = residuals.cohort, residuals.observed
    edges = observed.grid(_CELLS, cohort.n_events)
    cells = residuals.in_cells(edges, np.ones((1, len(cohort))))
    seen, expected, accumulate = cells.seen, cells.expected, np.tri(len(edges) - 1) / cells.at_risk
    model, nelson_aalen = accumulate @ expected, accumulate @ seen
    if observed.is_plain:
        table = product_limit(observed.lower, observed.event, observed.weight)
        nelson_aalen = table.cumulative_hazard(edges[1:])

    loadings = cells.covariance_root @ accumulate.T
    variance = (loadings**2).sum(0)
    free = variance > 1e-4 * (accumulate**2 @ seen.clip(1))
    if not free.any():
        raise DataError(
            f"There are too few different times to test {name}, which can match them all."
        )

    sd = np.sqrt(variance[free])
    normalised = (model - nelson_aalen)[free] / sd
    largest = largest_multiplier_sums(loadings[:, free] / sd, cohort, draws, rng)
    statistic, scale = float(np.abs(normalised).max()), np.sqrt(cohort.size)
    curve = {
        "time": edges[1:][free],
        "fitted": model[free],
        "nelson_aalen": nelson_aalen[free],
        "z": scale * sd * normalised,
        "sd": scale * sd,
        "normalised": normalised,
    }
    p_value = simulated_p_value(statistic, largest)
    critical = float(np.quantile(largest, 0.95))
    return MisspecificationTest(
        name, statistic, p_value, critical, cohort.unit, pd.DataFrame(curve)
    )
