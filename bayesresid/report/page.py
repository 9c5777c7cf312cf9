"""The HTML report: one file, with no script, that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.files import refuse_to_overwrite, staging
from bayesresid.report import overview, sections
from bayesresid.report.figures import draw_figures, render
from bayesresid.report.findings import Findings
from bayesresid.report.methods import methods_paragraphs
from bayesresid.results.result import Result


def write_report(
    result: Result,
    path: str | Path,
    *,
    title: str | None = None,
    times: Any = None,
    given: float | None = None,
    newdata: Any = None,
    horizon: float | None = None,
    quantiles: Any = None,
    incidence: Mapping[str, Any] | None = None,
    ci_prob: float = 0.95,
    truth: Lifetime | None = None,
    overwrite: bool = False,
) -> None:
    """Write any result as one self-contained HTML page, which works offline and prints well.

    - `times`: where survival, any causes and any contrasts are tabulated.
    - `given`: adds the curve of those who reach this time.
    - `newdata`: adds a curve for each row of covariates.
    - `horizon`: where restricted means end; by default, where follow-up does.
    - `quantiles`: adds the times by which these shares of lifetimes have ended.
    - `incidence`: adds the incidence, from these arguments of `incidence()`: `{"cases": 333}`.
    - `truth`: the lifetime that the cohort was simulated from. It is drawn, and the page says
      that the data are simulated.

    >>> import tempfile, bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=2, mean=5), 100, random_seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     br.write_report(br.fit(cohort, "weibull", random_seed=1), f"{folder}/report.html")
    """
    if not isinstance(result, Result):
        raise DataError(f"Expected the result of a fit, not a {type(result).__name__}.")
    path = Path(path)
    if not overwrite:
        refuse_to_overwrite([path])
    asked = ci_prob, times, given, horizon, newdata, title
    found = Findings(result, *asked, quantiles_at=quantiles, incidence_of=incidence, truth=truth)
    pictures = {name: render(figure, "svg") for name, figure in draw_figures(found).items()}
    with staging(path.parent) as scratch:
        (scratch / path.name).write_text(page(found, pictures), "utf-8")


def page(found: Findings, pictures: Mapping[str, bytes]) -> str:
    """Everything reaches the template as plain text, and is escaped there."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.render(
        found=found,
        style=(files(__package__) / "page.css").read_text("utf-8"),
        pictures={name: b64encode(svg).decode() for name, svg in pictures.items()},
        truth=overview.truth(found),
        remarks=overview.remarks(found),
        headlines=overview.headlines(found),
        facts=overview.facts(found),
        sections=sections.body(found),
        checks=overview.checks(found),
        sampler=overview.sampler(found),
        methods=methods_paragraphs(found),
    )
