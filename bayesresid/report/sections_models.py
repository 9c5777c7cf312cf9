"""The report's sections on the models behind a curve: weights, parameters and predictive scores."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayesresid.report import layout
from bayesresid.report.findings import Findings
from bayesresid.report.layout import Picture, Section, plain, shown, span
from bayesresid.results.display import INTERVAL

_STACKING = (
    "Stacking weights say how to mix the families for prediction. They are not the probabilities "
    "that a family is true."
)
_PICKING = (
    "The curve is not drawn by the weights alone: a family's share of the draws is its weight, "
    "discounted if it clearly trails the best family in predicting left-out data (ELPD, below)."
)


def weights(found: Findings) -> Section | None:
    table = found.weights
    if table is None or len(table) == len(found.result.fits):
        return None
    if "prior" in table:
        return Section("Weights", list(_bayesian_stack(found, table)))
    if "prevalent_estimate" not in table:
        return Section("Weights", [_STACKING, layout.shares(table, found.level, "", "Weight")])
    parts: list[Any] = [layout.shares(table, found.level, "At onset", "Weight")]
    if found.result.cohort.any("needs_onset_rate"):
        prevalent = table.filter(like="prevalent_").rename(columns=lambda c: c.partition("_")[2])
        meaning = "Long-lived components weigh more among prevalent cases than among new ones."
        among = layout.shares(prevalent, found.level, "Among the prevalent", "Weight")
        parts = [meaning, *parts, among]
    return Section("Weights", parts)


def _bayesian_stack(found: Findings, table: pd.DataFrame) -> Iterator[Any]:
    def cell(estimate: float, lower: float, upper: float) -> str:
        return f"{estimate:.2f} ({span(lower, upper, decimals=2)})"

    columns = {"Prior": ["prior", "prior_lower", "prior_upper"]}
    if found.first.record.prior_only:
        yield _STACKING
    else:
        columns["Posterior"] = INTERVAL
        yield _STACKING + f" {_PICKING}" * bool(found.first.record.bayesian.grace)
        for group, fit in found.result.fits.items():
            loo = found.loo.loc[group] if found.groups else found.loo  # type: ignore[union-attr]
            said = [f"In {found.named(group)}:"] * bool(found.groups) + [fit.weights_in_words]
            yield " ".join([*said, *_heaviest_is_not_best(fit.weights(), loo)])
        yield Picture("weights", "Each family's weight before and after seeing the data.")
    cells = pd.DataFrame(
        {name: [cell(*row) for row in table[own].to_numpy()] for name, own in columns.items()},
        table.index,
    ).assign(share=table["share_of_draws"].map("{:.2f}".format))
    headings = {name: f"{name} ({found.level} interval)" for name in columns}
    yield plain(cells, headings | {"share": "Share of the draws"})


def _heaviest_is_not_best(table: pd.DataFrame, loo: pd.DataFrame) -> Iterator[str]:
    """Why the family with the most weight may trail in the table of ELPD."""
    name, scores = table["estimate"].idxmax(), loo.loc[table.index, "elpd"]
    own, shortfall = table.loc[name], scores.max() - scores[name]
    if shortfall < 0.05:
        return
    rank = "the lowest ELPD" if name == scores.idxmin() else "not the best ELPD"
    yield f"The {name} family has the most weight but {rank}, {shortfall:.1f} behind the best."
    if own["prior"] > table["prior"].min():
        yield (
            f"Its weight comes from the prior, which starts it at {own['prior']:.2f}"
            + " because it alone can follow a curve of any shape" * (name == "flexible")
            + ". Weights move slowly when families predict almost equally well."
        )
    else:
        yield "A family can earn weight by predicting well where the others do badly."
    if name == "flexible":
        yield "Where a simpler family fits, the flexible one loses a little ELPD for its freedom."


def parameters(found: Findings) -> Section | None:
    if found.parameters is None:
        return None
    table = plain(found.parameters.map(shown), {"estimate": "Estimate", "se": "Standard error"})
    return Section("Parameters", [table])


def loo(found: Findings) -> Section | None:
    if found.loo is None:
        return None
    headings = {"elpd": "ELPD", "se": "SE", "elpd_diff": "Difference", "dse": "Its SE"}
    headings["p_loo"] = "Effective parameters"
    unit = "person" if found.result.cohort.cluster is None else "cluster"
    meaning = (
        f"The expected log predictive density (ELPD) scores how well a model predicts each {unit} "
        "when fitted to the others; higher is better. Models within about two standard errors "
        "(SE) of the best predict the recorded times equally well, and may still differ in the "
        "curve from onset. A Pareto k above 0.7 makes a score unreliable."
    )
    if (found.loo["subsampling_se"] > 0).any():
        headings["subsampling_se"] = "Subsampling SE"
        meaning += " The scores were estimated from a subsample of the rows, with the error shown."
    cells = found.loo[list(headings)].map(lambda value: layout.signed(f"{value:z,.1f}"))
    cells["k"] = found.loo["max_pareto_k"].map(lambda k: layout.signed(f"{k:z.2f}"))
    table = plain(cells, headings | {"k": "Largest Pareto k"})
    return Section("Leave-one-out comparison", [meaning, table])
