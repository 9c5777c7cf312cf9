"""What knowing the onsets adds: a cohort fitted without them and with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresid.checks.finding import p_text
from bayesresid.checks.stationarity import stationarity_test
from bayesresid.cohort import Cohort
from bayesresid.comparison import plot_curves
from bayesresid.estimators.stack import fit
from bayesresid.families import FamilyLike
from bayesresid.names import DEFAULT_FAMILIES
from bayesresid.nonparametric.stationarity import SymmetryTest
from bayesresid.results import display
from bayesresid.results.result import Result
from bayesresid.seeds import resolve_seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class OnsetComparison:
    """Two fits of the same people. Both assume steady onsets, which `stationarity` tests."""

    residual_only: Result
    known_onset: Result
    stationarity: SymmetryTest

    @property
    def fits(self) -> dict[str, Result]:
        return {"residual only": self.residual_only, "known onset": self.known_onset}

    def summary(self, **options: Any) -> pd.DataFrame:
        """Both fits' `summary`, one under the other."""
        tables = {name: each.summary(**options) for name, each in self.fits.items()}
        return pd.concat(tables, names=["fit"])

    def survival(self, times: Any = None, **options: Any) -> pd.DataFrame:
        """Both fits' `survival` at the same times, with a `fit` column."""
        times = self.known_onset.time_grid() if times is None else times
        tables = {name: each.survival(times, **options) for name, each in self.fits.items()}
        return pd.concat(tables, names=["fit"]).reset_index("fit").reset_index(drop=True)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw both curves with their bands, and return the axes."""
        return plot_curves(self.fits, ax, **options)

    def __repr__(self) -> str:
        return display.as_text(self._sections())

    def _repr_html_(self) -> str:
        return display.as_html(self._sections())

    def _sections(self) -> list[display.Section]:
        test = self.stationarity
        verdict = (
            "Times before and after entry differ no more than steady onsets allow"
            if test.p_value > 0.05
            else f"Times after entry are {'longer' if test.statistic > 0 else 'shorter'} than "
            "those before it, so onsets were not steady and both fits may be biased"
        )
        notes = [f"{name}: {note}" for name, each in self.fits.items() for note in each.notes]
        unit = f" ({unit})" if (unit := self.known_onset.cohort.unit) else ""
        summary = (f"Lifetime from onset{unit}, with 95% intervals", self.summary())
        return [summary, f"{verdict} ({p_text(test.p_value)}).", *notes]


def compare_onsets(
    cohort: Cohort,
    families: FamilyLike | Sequence[FamilyLike] = DEFAULT_FAMILIES,
    *,
    random_seed: Any = None,
    **options: Any,
) -> OnsetComparison:
    """Fit a cohort that has `time_before` from its residual times alone, and with its onsets.

    The arguments are those of `fit`. The known onsets narrow the curve most near 0, where residual
    times say least.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Gamma(2, mean=5), 200, design="length-biased", random_seed=1)
    >>> both = br.compare_onsets(cohort, "gamma", random_seed=1)
    >>> both.summary().index.unique("fit").tolist()
    ['residual only', 'known onset']
    """
    test, seed = stationarity_test(cohort), resolve_seed(random_seed)
    cohorts = [cohort.with_design(design) for design in ("forward", "length-biased")]
    without, known = (fit(each, families, random_seed=seed, **options) for each in cohorts)
    return OnsetComparison(without, known, test)
