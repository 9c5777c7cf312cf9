"""The methods of a result that describe its covariates' effects."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from bayesresid.errors import DataError
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.effects import KINDS, Effect, Regression
from bayesresid.results import display
from bayesresid.results.curves import Values
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.estimate import POPULATION_DRAWS, Estimate
from bayesresid.results.ratios import log_ratios, shape_in_words


@dataclass(frozen=True, kw_only=True)
class Ratio:
    #: The method of a result that gives the table, and the name of its CSV file.
    method: str
    #: What one figure is called, in a column's heading or on an axis.
    name: str
    #: The title under which a result prints the table.
    title: str
    #: How the report explains it.
    meaning: str


#: How each kind of effect is shown by the printed result, the plots, the report and the command.
RATIOS = {
    "time": Ratio(
        method="time_ratios",
        name="Time ratio",
        title="Time ratios: the factor on the median",
        meaning="A time ratio is the factor by which one unit of a covariate multiplies the "
        "median time to the event. Above 1, the event comes later.",
    ),
    "shape": Ratio(
        method="shape_effects",
        name="Spread ratio",
        title="Changes of shape: the factor on the spread of lifetimes",
        meaning="A covariate can also change how much lifetimes differ from person to person. The "
        "spread ratio measures that: above 1 they are more varied, and below 1 more alike. The "
        "spread is the log of the upper quartile over the lower.",
    ),
    "random": Ratio(
        method="random_effects",
        name="Factor on time",
        title="Spread between levels, in log time",
        meaning="Each level of {column} has its own factor on time, so above 1 its events come "
        "later. A level with few people is drawn towards 1.",
    ),
    "hazard": Ratio(
        method="hazard_ratios",
        name="Hazard ratio",
        title="Hazard ratios among the susceptible",
        meaning="A hazard ratio is the factor by which one unit of a covariate multiplies the "
        "hazard of those who are not cured. Above 1, the event comes sooner.",
    ),
    "cure": Ratio(
        method="cure_odds_ratios",
        name="Odds ratio of cure",
        title="Odds ratios of cure",
        meaning="These are the factors by which one unit of a covariate multiplies the odds of "
        "being cured, that is, of never having the event.",
    ),
    "new_users": Ratio(
        method="new_user_odds_ratios",
        name="Odds ratio of new use",
        title="Odds ratios of being a new user",
        meaning="These are the factors by which one unit of a covariate multiplies the odds of "
        "being a new user in the window, and not one who was already under treatment.",
    ),
}


class Effects(Estimate):
    def time_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate multiplies the median lifetime.

        The other covariates are at their means. With `shape=False` it multiplies every quantile.
        """
        return self._ratios("time", ci_prob, 'There are no time ratios without formula="...".')

    def shape_effects(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate widens the spread of lifetimes.

        The spread is log(upper quartile / lower quartile), which stretching time leaves as it is.
        `lifetimes` says in words what the interval shows.
        """
        lacking = (
            "No covariate changes the shape in this result. Fit with a formula and shape=True."
        )
        table = self._ratios("shape", ci_prob, lacking)
        return table.assign(
            lifetimes=list(map(shape_in_words, table["lower"], table["upper"], strict=True))
        )

    def random_effects(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The `sd` of the random intercepts in log time, and then each level's factor on time.

        The last level, "new", is one that was not in the data. `newdata` takes any of them.
        """
        table = self._ratios("random", ci_prob, 'There is no term such as "(1 | centre)".')
        sd = self.of_models(lambda model: model.effects["random_sd"][:, 0])
        spread = pd.DataFrame(sd.interval(ci_prob, mean=False), ["sd"])
        return pd.concat([spread, table]).rename_axis("level")

    def cure_odds_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate multiplies the odds of being cured."""
        lacking = 'Cure has no covariates in this result. Fit with cure="...".'
        return self._ratios("cure", ci_prob, lacking)

    def new_user_odds_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which a unit of each covariate multiplies the odds of being a new user."""
        lacking = 'These odds ratios need waiting times, fitted with formula="...".'
        return self._ratios("new_users", ci_prob, lacking)

    def cure_probabilities(self) -> pd.Series:
        """Each row's probability of being cured, given what was seen of it; 0 after an event."""
        if not self.spec.has_cure:
            raise DataError("This result has no cured share. Fit with cure=True.")
        models = Ensemble.of(self.point) if self.point is not None else self.ensemble
        assert models is not None
        models, seen = models.thinned(POPULATION_DRAWS), self.spec.rows.seen
        # It is the cured's part in the chance of outlasting the row's time.
        is_censored, total = seen.upper == np.inf, np.zeros(len(self.cohort))
        everyone = seen[is_censored]
        susceptible = everyone.within(cure=False)
        for part in models.parts:
            for block in blocks_of(len(part), len(everyone)):
                log_share = part[block].log_chances(susceptible) - part[block].log_chances(everyone)
                total[is_censored] -= np.expm1(log_share).sum(0)
        return pd.Series(total / len(models.source), name="cured")

    def ratio_tables(self, ci_prob: float = 0.95) -> dict[str, pd.DataFrame]:
        # The table of each kind of effect that has covariates.
        return {k: getattr(self, RATIOS[k].method)(ci_prob=ci_prob) for k in self._kinds}

    @property
    def _kinds(self) -> list[str]:
        return [each.kind for each in self.spec.effects if each.names]

    def _ratios(self, kind: str, ci_prob: float, lacking: str) -> pd.DataFrame:
        effect = self.spec.effect(kind)
        if effect is None or not effect.names:
            raise DataError(lacking)
        logs = self._log_ratios[kind]
        with np.errstate(over="ignore"):
            point, draws = (x if x is None else np.exp(x) for x in (logs.point, logs.draws))
        interval = replace(logs, point=point, draws=draws).interval(ci_prob, mean=False)
        return pd.DataFrame(interval, pd.Index(effect.names, name="covariate"))

    @cached_property
    def _log_ratios(self) -> dict[str, Values]:
        kinds = self._kinds
        if "posterior" in self.tables:
            draws = (self.tables["posterior"][KINDS[kind].variable].to_numpy() for kind in kinds)
            return {
                k: Values(None, x.reshape(-1, x.shape[-1]))
                for k, x in zip(kinds, draws, strict=True)
            }
        models = [
            each for each in (self.point, *(self.ensemble.parts if self.ensemble else ())) if each
        ]
        found = {id(model): log_ratios(model, self.spec) for model in models}
        return {k: self.of_models(lambda model, k=k: found[id(model)][k], k) for k in kinds}  # type: ignore[misc]

    def _effects(self, level: str) -> list[display.Section]:
        tables = {k: labelled(x, self.spec.effect(k)) for k, x in self.ratio_tables().items()}
        return [
            (RATIOS[kind].title + level, table[_is_sd(table)] if kind == "random" else table)
            for kind, table in tables.items()
        ]


def labelled(table: pd.DataFrame, effect: Effect) -> pd.DataFrame:
    """An effect's table for a reader. Any groups in it share their reference levels."""
    if not isinstance(effect, Regression) or effect.predictors is None:
        return table
    label = partial(with_reference, references=effect.predictors.references)
    return table.rename(index=label, level="covariate")


def with_reference(name: str, references: dict[str, str]) -> str:
    """A column of a formula, with each level in it beside the one that it is compared with.

    >>> with_reference("age:arm[T.b]", {"arm": "a"})
    'age:arm b (against a)'
    """
    for factor, reference in references.items():
        against = reference.replace("\\", r"\\")
        term = rf"(?<![^:])({re.escape(factor)})\[T\.(.*?)\](?![^:])"
        name = re.sub(term, rf"\1 \2 (against {against})", name)
    return name


def without_sd(table: pd.DataFrame) -> pd.DataFrame:
    """The levels in `random_effects()`."""
    return table[~_is_sd(table)]


def _is_sd(table: pd.DataFrame) -> np.ndarray:
    """The first row of each group. A level may be called "sd" too."""
    group = table.index.get_level_values(0) if table.index.nlevels > 1 else [0] * len(table)
    return ~pd.Index(group).duplicated()
