"""The folder of a fit's results."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesresid.cli.messages import as_flags
from bayesresid.cli.options import Options, build_parser, flags_of, taken
from bayesresid.errors import DataError
from bayesresid.files import obstacle_to_writing, refuse_to_overwrite, replacing, staging

if TYPE_CHECKING:
    import pandas as pd

    from bayesresid.report.findings import Findings
    from bayesresid.results.result import Result

#: Each is an attribute of `Findings`, and a CSV file if the result has it.
_TABLES = (
    *("survival", "summary", "rmst", "hazard", "quantiles", "survival_given"),
    *("cumulative_incidence", "incidence", "growth_sensitivity"),
    *("contrasts", "newdata_survival", "newdata_summary", "weights", "parameters", "loo"),
)
_FIGURES = (
    *("survival", "survival_given", "groups", "newdata_survival", "hazard", "contrasts"),
    *("effects", "weights", "cumulative_incidence", "growth_sensitivity"),
)
DEMO_DATA = "simulated_cohort.csv"
INCOMPLETE = 1


def _files(also: Iterable[str]) -> list[str]:
    """Given the effects' files, all that a fit may write. No other file is ever touched."""
    return [
        "fit.nc",
        *(f"{name}.csv" for name in _TABLES),
        *also,
        *("cure_probabilities.csv", "checks.csv"),
        *(f"{name}.{kind}" for name in _FIGURES for kind in ("svg", "pdf")),
        "report.html",
    ]


def effect_files() -> dict[str, str]:
    """The file of each kind of effect. This imports the libraries, which `preflight` must not."""
    from bayesresid.results.effects import RATIOS

    return {kind: f"{ratio.method}.csv" for kind, ratio in RATIOS.items()}


def inputs_of(options: Options) -> list[Path]:
    return list(taken(options, "file", "newdata", "onset_counts", "spec").values())


def check_folder(options: Options, also: Iterable[str] = ()) -> None:
    """Refuse, before any work is done, a folder that the results could not go into.

    `preflight` calls it first, and the command again once it can name the effects' files too.
    """
    out, inputs = options["out"], inputs_of(options)
    check_writable(out)
    present = [out / name for name in _files(also) if (out / name).exists()]
    for path in present:
        if path.is_dir() or any(each.exists() and path.samefile(each) for each in inputs):
            what = "a folder" if path.is_dir() else "an input"
            raise DataError(f"{path} is {what}, and a result has that name. Choose another --out.")
    if not options.get("overwrite"):
        refuse_to_overwrite(present)
    for path in present:
        with replacing(path):
            path.rename(path)  # changes nothing, but fails as the real move would


def check_writable(folder: Path) -> None:
    if nearest := obstacle_to_writing(folder):
        raise DataError(f"{nearest} is not a folder that you can write in. Choose another --out.")


def write(
    result: Result,
    options: Options,
    data: Mapping[str, pd.DataFrame] | None = None,
    **about: Any,
) -> int:
    """Write the fit with its tables, print it, and then write the report."""
    from bayesresid.report.findings import Findings

    asked = ("ci_prob", "times", "given", "horizon", "title", "quantiles_at")
    respell = partial(as_flags, flags=flags_of(build_parser()[1]["fit"]))
    found = Findings(result, respell=respell, **about, **taken(options, *asked))
    out, effects = options["out"], effect_files()
    files = _files(effects.values())

    tables = [*_TABLES, *["cure_probabilities"] * options.get("cure_probabilities", False)]
    ratios = {effects[kind]: table for kind, table in found.ratios.items()}
    with staging(out, superseded=files) as scratch:
        _write_tables(found, tables, scratch, ratios | dict(data or {}))
        # Last, since it holds the rows, and a kill would leave it in the scratch folder.
        result.save(scratch / "fit.nc")
        # Another run may have finished in this folder meanwhile.
        check_folder(options, effects.values())
    # Only now, so that a closed pipe cannot lose the fit.
    print(_as_text(found), flush=True)

    if options.get("report", True):
        try:
            with staging(out) as scratch:
                _write_report(found, scratch, pdf=options.get("pdf", False))
        except Exception as error:
            print(
                f"\nbayesresid: the fit and its tables are in {out}, but the report could not be "
                f"written: {type(error).__name__}: {error}",
                file=sys.stderr,
            )
            return INCOMPLETE
    names = [name for name in (*files, *(data or ())) if (out / name).exists()]
    print(f"\nWrote to {out}:\n{textwrap.indent(textwrap.fill(', '.join(names), 98), '  ')}")
    return 0


def _write_tables(
    found: Findings,
    names: Sequence[str],
    folder: Path,
    data: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    from bayesresid.report.tables import write_csv

    tables = {f"{name}.csv": getattr(found, name) for name in names} | dict(data or {})
    for name, table in tables.items():
        if table is not None:
            write_csv(table.assign(data="simulated") if found.simulated else table, folder / name)


def _write_report(found: Findings, folder: Path, *, pdf: bool) -> None:
    from bayesresid.report.figures import draw_figures, render
    from bayesresid.report.page import page

    figures = draw_figures(found)
    pictures = {name: render(figure, "svg") for name, figure in figures.items()}
    for name, figure in figures.items():
        (folder / f"{name}.svg").write_bytes(pictures[name])
        if pdf:
            (folder / f"{name}.pdf").write_bytes(render(figure, "pdf"))
    _write_tables(found, ["checks"], folder)
    (folder / "report.html").write_text(page(found, pictures), "utf-8")


def _as_text(found: Findings) -> str:
    """The result as Python prints it, with flags in place of arguments in its advice."""
    from bayesresid.results.display import as_text, by_labels, per_unit

    method, *rest = found.result.sections()
    unit, asked = per_unit(found.result.cohort), []
    if found.quantiles is not None:
        table = by_labels(found.quantiles).rename(lambda p: f"{100 * p:g}%", level="probability")
        asked.append((f"Percentiles, with {found.level} intervals", table))
    if found.incidence is not None:
        each = " per person" * ("population" in (found.incidence_of or {}))
        asked.append(
            (f"New cases{each} {unit}, with {found.level} intervals", by_labels(found.incidence))
        )
    # The tables that flags asked for follow the summary, which is the first.
    after = 1 + next(k for k, section in enumerate(rest) if not isinstance(section, str))
    rest[after:after] = asked
    return as_text([method, *(found.respell(x) if isinstance(x, str) else x for x in rest)])
