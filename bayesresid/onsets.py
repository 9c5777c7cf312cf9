"""What knowing the onsets adds: a cohort fitted without them, and with them in both ways."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresid.checks.finding import BORDERLINE
from bayesresid.checks.stationarity import StationarityTest, stationarity_test
from bayesresid.cohort import Cohort
from bayesresid.comparison import plot_curves
from bayesresid.estimators.stack import fit
from bayesresid.families import FamilyLike
from bayesresid.names import DEFAULT_FAMILIES
from bayesresid.results import display
from bayesresid.results.result import Result
from bayesresid.seeds import resolve_seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class OnsetComparison(display.Printed):
    """Three fits of the same people.

    `residual_only` (forward) and `known_onset` (length-biased) rest on the rate of onsets, which
    `stationarity` tests. `delayed_entry` does not.
    """

    residual_only: Result
    known_onset: Result
    stationarity: StationarityTest
    delayed_entry: Result

    @property
    def fits(self) -> dict[str, Result]:
        return {
            "residual only": self.residual_only,
            "known onset": self.known_onset,
            "delayed entry": self.delayed_entry,
        }

    def summary(self, **options: Any) -> pd.DataFrame:
        """The fits' `summary`, one under another."""
        tables = {name: each.summary(**options) for name, each in self.fits.items()}
        return pd.concat(tables, names=["fit"])

    def survival(self, times: Any = None, **options: Any) -> pd.DataFrame:
        """The fits' `survival` at the same times, with a `fit` column."""
        times = self.known_onset.time_grid() if times is None else times
        tables = {name: each.survival(times, **options) for name, each in self.fits.items()}
        return pd.concat(tables, names=["fit"]).reset_index("fit").reset_index(drop=True)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the curves with their bands, and return the axes."""
        return plot_curves(self.fits, ax, **options)

    def sections(self) -> list[display.Section]:
        test, cohort = self.stationarity, self.known_onset.cohort
        assumptions = (
            f"'Residual only' (forward) and 'known onset' (length-biased) assume {test.assumed}, "
            "and 'delayed entry' does not."
        )
        advice = " Prefer delayed entry." * (test.p_value <= BORDERLINE)
        notes = [
            f"{name}: {note}"
            for name, each in self.fits.items()
            for note in each.notes + each.failed_checks
        ]
        if start := self.delayed_entry.start:
            reached = display.with_unit(start, cohort)
            notes.insert(0, f"delayed entry: its figures are those of people who reach {reached}.")
        title = f"Lifetime from onset{display.in_unit(cohort.unit)}, with 95% intervals"
        return [(title, self.summary()), f"{assumptions} {test.in_words}{advice}", *notes]


def compare_onsets(
    cohort: Cohort,
    families: FamilyLike | Sequence[FamilyLike] = DEFAULT_FAMILIES,
    *,
    random_seed: Any = None,
    **options: Any,
) -> OnsetComparison:
    """Fit a cohort that has `time_before` as forward times, as length-biased, and as delayed entry.

    The arguments are those of `fit`. The known onsets narrow the curve most near 0, where residual
    times say least. Where the three disagree, only delayed entry is safe from unsteady onsets.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Gamma(2, mean=5), 200, design="length-biased", random_seed=1)
    >>> fits = br.compare_onsets(cohort, "gamma", random_seed=1)
    >>> fits.summary().index.unique("fit").tolist()
    ['residual only', 'known onset', 'delayed entry']
    """
    test, seed = stationarity_test(cohort), resolve_seed(random_seed)
    cohorts = [
        cohort.with_design(design) for design in ("forward", "length-biased", "delayed-entry")
    ]
    without, known, delayed = (fit(each, families, random_seed=seed, **options) for each in cohorts)
    return OnsetComparison(without, known, test, delayed)
