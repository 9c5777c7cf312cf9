"""How precise a study would be, before anyone is recruited."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesresid.cohort.labels import several
from bayesresid.cohort.schemes import scheme_named
from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.results import display
from bayesresid.seeds import resolve_seed
from bayesresid.study.population import Population
from bayesresid.study.recruitment import Recruitment
from bayesresid.study.result import StudyResult
from bayesresid.study.runner import run_in_memory
from bayesresid.study.setting import Estimator, Setting
from bayesresid.study.spec import Scenario, Spec, Study
from bayesresid.validation import whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCENARIO = ["design", "follow_up", "n"]
_SHORT_CHAINS = Estimator("stack", {"chains": 2, "draws": 400, "tune": 100})


@dataclass(frozen=True, repr=False, eq=False)
class Plan(display.Printed):
    """The expected width of the median's 95% interval, for each design, follow-up and size.

    `table` has a row for each. `events` is the expected number, `width` is in the unit of time,
    `percent` is half the width as a percentage of the true `median`, and `mcse` is the Monte Carlo
    error of that percentage. `follow_up` is blank where it has no end, or the design has none.
    """

    table: pd.DataFrame
    median: float
    unit: str | None
    replicates: int
    random_seed: int

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the precision against the size, with a line for each design and follow-up."""
        from bayesresid.results.plots import COLOURS, new_axes

        ax, styles = new_axes(ax), cycle(product("os^D", COLOURS))
        for (design, end), rows in self.table.groupby(_SCENARIO[:2], sort=False, dropna=False):
            (marker, colour), ordered = next(styles), rows.sort_values("n")
            label = design if pd.isna(end) else f"{design}, followed for {end:g}"
            ax.plot(ordered["n"], ordered["percent"], marker=marker, color=colour, label=label)
        sizes = self.table["n"].unique()
        ax.set(xscale="log", xlabel="People recruited", ylabel="95% interval of the median (± %)")
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set_ylim(0, 1.1 * self.table["percent"].max())
        ax.minorticks_off()
        ax.legend(frameon=False, fontsize="small")
        return ax

    def sections(self) -> list[display.Section]:
        table, unit = self.table, f" {self.unit}" if self.unit else ""
        shown = pd.DataFrame(
            {
                "follow-up": table["follow_up"],
                "people": table["n"].map("{:,}".format),
                "events": table["events"].map("{:,.0f}".format),
                "width": table["width"],
                "precision": table["percent"].map("±{:.0f}%".format),
            }
        ).set_axis(table["design"])
        title = f"Expected 95% interval of a median of {display.number(self.median)}{unit}"
        source = (
            f"Each row is the mean over {self.replicates} typical simulated cohorts, with seed "
            f"{self.random_seed}. A real cohort's interval may be wider or narrower."
        )
        return [(title, shown), source]


def plan(
    lifetime: Lifetime | ArrayLike,
    n: int | Sequence[int],
    *,
    follow_up: float | Sequence[float | None] | None = None,
    design: str | Sequence[str] = "forward",
    censoring: float = 0.0,
    growth: float | None = None,
    replicates: int = 6,
    unit: str | None = None,
    random_seed: Any = None,
    cores: int | None = None,
    progressbar: bool = True,
) -> Plan:
    """The expected width of the median's interval, for each size, follow-up and design.

    The default estimator is fitted to `replicates` cohorts simulated from `lifetime` for each
    combination. They are stratified to be typical, so that a few give the mean of many.

    - `follow_up`: how long people are followed from entry; None for as long as they last.
    - `censoring`: the share who would be lost at random, were follow-up not to end first.
    - `growth`: the growth of the rate of onsets, which the analysis is taken to know.

    >>> import bayesresid as br
    >>> planned = plan(br.Weibull(shape=1.5, mean=5), 200, follow_up=5, replicates=1, cores=1)
    >>> planned.table.columns.tolist()
    ['design', 'follow_up', 'n', 'events', 'width', 'percent', 'mcse']
    """
    population, seed = Population.of(lifetime), resolve_seed(random_seed)
    replicates = whole_number("replicates", replicates, 1)
    settings = _settings(n, follow_up, design, censoring, growth, replicates)
    scenarios = tuple(Scenario.of("planned", population, "", each, None) for each in settings)
    study = Study(Spec(seed, {}, settings, {"default": _SHORT_CHAINS}), scenarios)
    fits = StudyResult.of(study, run_in_memory(study, cores, progressbar)).replicates
    if (failed := fits[fits["failed"] > 0]).size:
        setting, error = failed.iloc[0][["setting", "error"]]
        raise DataError(f"A simulated cohort could not be fitted ({setting}). {error}")

    median, by_setting = scenarios[0].target.median, fits.groupby("setting", sort=False)
    widths = by_setting["width_median"]
    table = pd.DataFrame([[getattr(each, name) for name in _SCENARIO] for each in settings])
    table = table.set_axis(_SCENARIO, axis=1).astype({"follow_up": float})
    table["events"] = by_setting["events"].mean().to_numpy()
    table["width"] = widths.mean().to_numpy()
    table["percent"] = 50 * table["width"] / median
    table["mcse"] = 50 * widths.sem().to_numpy() / median
    return Plan(table, median, unit, replicates, seed)


def _settings(
    sizes: Any, follow_ups: Any, designs: Any, censoring: float, growth: Any, replicates: int
) -> list[Setting]:
    settings = {}
    for design, end, n in product(*map(several, (designs, follow_ups, sizes))):
        if (scheme := scheme_named(design)).windowed:
            raise DataError("A plan cannot be made for waiting times. Run a simulation study.")
        checked = Recruitment(n, censoring=censoring, follow_up=end, design=design)
        setting = Setting(
            n=int(n),
            replicates=replicates,
            design=scheme.design,
            follow_up=float(end) if end and scheme.followed else None,
            censoring=float(censoring) if scheme.followed else 0.0,
            growth=np.asarray(growth).tolist() if checked.is_prevalent else None,
            typical=True,
        )
        settings[setting.label] = setting
    if not settings:
        raise DataError("Give at least one size, one follow-up and one design.")
    return list(settings.values())
