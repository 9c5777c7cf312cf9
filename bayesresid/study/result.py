"""What a study found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bayesresid.files import staging
from bayesresid.results import display
from bayesresid.study import tables
from bayesresid.study.plots import FIGURES, figures
from bayesresid.study.replicate import FitRecord
from bayesresid.study.spec import Study

TABLES = ("replicates", "summary", "ratios", "curves", "times")
FILES = (*(f"{name}.csv" for name in TABLES), *(f"{name}.png" for name in FIGURES))
_PRINTED = (
    *("disse", "kld", "coverage", "width", "interval_score"),
    *("coverage_profiles", "coverage_centres", "coverage_causes"),
)


@dataclass(frozen=True, repr=False, eq=False)
class StudyResult(display.Printed):
    """The finished replicates of a study. Each table is a new data frame, and a CSV file."""

    study: Study
    records: tuple[FitRecord, ...]
    #: How many fits the spec asks for.
    planned: int

    @classmethod
    def of(cls, study: Study, records: Sequence[FitRecord]) -> StudyResult:
        """Put the records in the spec's order, whatever the order in which they finished."""
        finished = {each.key: each for each in records}
        keys = [
            (*scenario.key, replicate, name)
            for scenario in study.scenarios
            for replicate in range(1, scenario.setting.replicates + 1)
            for name in study.estimators_at(scenario, replicate)
        ]
        return cls(study, tuple(finished[key] for key in keys if key in finished), len(keys))

    @property
    def complete(self) -> bool:
        """Whether every fit that the spec asks for has finished."""
        return len(self.records) == self.planned

    @property
    def replicates(self) -> pd.DataFrame:
        """A row a replicate and estimator, and a column a metric."""
        return tables.replicate_table(self.records)

    @property
    def summary(self) -> pd.DataFrame:
        """A row a truth, setting, estimator and metric: its mean `value`, and its `mcse`."""
        return tables.summary_table(self.replicates)

    @property
    def ratios(self) -> pd.DataFrame:
        """DISSE over that of the better reference, with the geometric mean over truths."""
        return tables.ratio_table(
            self.replicates, self.study.spec.reference, self.study.spec.ratio_of
        )

    @property
    def curves(self) -> pd.DataFrame:
        """The true `survival`, the `mean` estimate, and the middle 95% of the estimates."""
        return tables.curve_table(self.records, self.study)

    @property
    def times(self) -> pd.DataFrame:
        """Seconds a fit."""
        return tables.time_table(self.records)

    def write(self, folder: Path) -> None:
        found = {name: getattr(self, name) for name in TABLES}
        with staging(folder) as scratch:
            for name, table in found.items():
                table.to_csv(scratch / f"{name}.csv", index=False)
            for name, figure in figures(found["summary"], found["ratios"], found["curves"]):
                figure.savefig(scratch / f"{name}.png", dpi=110)

    def sections(self) -> list[display.Section]:
        failed = sum(bool(each.error) for each in self.records)
        found: list[display.Section] = [
            f"Simulation study: {len(self.records):,} of {self.planned:,} fits finished, "
            f"of which {failed:,} failed."
        ]
        means = self.summary.set_index([*tables.CELL, "metric"])["value"]
        shown = [name for name in _PRINTED if name in means.unstack()]
        if shown:
            order = means.index.droplevel("metric").unique()
            wide = means.unstack().loc[order, shown].dropna(how="all").rename_axis(columns=None)
            found.append(("Means over replicates", wide))
        if len(ratios := self.ratios):
            title = "DISSE over that of the better reference, with its Monte Carlo error"
            found.append((title, ratios.set_index(tables.CELL)[["ratio", "mcse"]]))
        return found
