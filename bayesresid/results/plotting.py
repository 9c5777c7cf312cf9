"""The methods of a result that draw it. Matplotlib is imported only when one is called."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresid.cohort.labels import several
from bayesresid.errors import DataError
from bayesresid.results.arguments import as_profiles
from bayesresid.results.display import group_name
from bayesresid.results.effects import RATIOS, labelled, without_sd
from bayesresid.results.membership import group_label
from bayesresid.validation import one_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plotting:
    """Each method draws on `ax`, or on new axes, and returns them."""

    def plot(
        self: Any,
        ax: "Axes | None" = None,
        *,
        label: str = "",
        times: Any = None,
        newdata: Any = None,
        ci_prob: float = 0.95,
    ) -> "Axes":
        """Draw the survival curve with its band, and return the axes. `label` names it.

        Under delayed entry, the numbers at risk and the Kaplan–Meier curve are drawn too.
        """
        from bayesresid.results.plots import plot_survival

        return plot_survival({label: self}, ax, times=times, newdata=newdata, ci_prob=ci_prob)

    def plot_hazard(
        self: Any,
        ax: "Axes | None" = None,
        *,
        times: Any = None,
        newdata: Any = None,
        ci_prob: float = 0.95,
    ) -> "Axes":
        """Draw the hazard with its band. The axis leaves out a spike at either end."""
        from bayesresid.results import plots

        table = self.hazard(times, newdata=newdata, ci_prob=ci_prob)
        colours = plots.draw_hazard(ax := plots.new_axes(ax), self, table, self.method)
        plots.draw_at_risk(ax, self, colours if newdata is None else [])
        return plots.add_legend(ax, self.has_intervals, ci_prob)

    def plot_contrast(
        self: Any,
        first: Any,
        second: Any,
        ax: "Axes | None" = None,
        *,
        quantity: str = "survival_difference",
        times: Any = None,
        ci_prob: float = 0.95,
    ) -> "Axes":
        """Draw `first` against `second` over time. They are as in `contrast`.

        `quantity` is "survival_difference", "survival_ratio" or "hazard_ratio".
        """
        from bayesresid.results import plots

        one_of("quantity", quantity, tuple(plots.CONTRASTS))
        if times is None:
            times = self.time_grid()[int(quantity == "hazard_ratio") :]
        table = self.contrast(first, second, times=times, ci_prob=ci_prob)
        label = f"{_named(first, self.record.by)} against {_named(second, self.record.by)}"
        plots.draw_contrast(ax := plots.new_axes(ax), self, {label: table}, quantity)
        plots.draw_at_risk(ax, self, [])
        return plots.add_legend(ax, self.has_intervals, ci_prob)

    def plot_effects(
        self: Any, ax: "Axes | None" = None, *, effects: Any = None, ci_prob: float = 0.95
    ) -> "Axes":
        """Draw the covariates' effects as a forest plot.

        `effects` names some of "time", "shape", "hazard", "cure", "new_users" and "random". By
        default they are all that the result has, with random intercepts only if there is no other.
        """
        from bayesresid.results.forest import draw_forest

        fitted = self.ratio_tables(ci_prob)
        if not fitted:
            raise DataError('This result has no covariates. Fit with formula="...".')
        default = [kind for kind in fitted if kind != "random"] or list(fitted)
        tables = {}
        for kind in default if effects is None else several(effects) or default:
            one_of("effects", kind, tuple(fitted))
            table = labelled(fitted[kind], self.spec.effect(kind))
            tables[RATIOS[kind].name] = without_sd(table) if kind == "random" else table
        return draw_forest(ax, tables, ci_prob)

    def plot_weights(self: Any, ax: "Axes | None" = None, *, ci_prob: float = 0.95) -> "Axes":
        """Draw the weights of a stack or a mixture, and in a Bayesian stack their prior too."""
        from bayesresid.results.forest import draw_weights

        if not hasattr(self, "weights"):
            raise DataError(f"{self.method} has no weights. Stacks and mixtures have.")
        ax = draw_weights(ax, self.weights(ci_prob=ci_prob), ci_prob)
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
        ax.legend(frameon=False, fontsize="small", **place)
        return ax

    def plot_cumulative_incidence(
        self: Any,
        ax: "Axes | None" = None,
        *,
        times: Any = None,
        newdata: Any = None,
        ci_prob: float = 0.95,
    ) -> "Axes":
        """Draw the cumulative incidence of each cause, with its band."""
        from bayesresid.results import plots

        table = self.cumulative_incidence(times, newdata=newdata, ci_prob=ci_prob)
        plots.draw_cumulative_incidence(ax := plots.new_axes(ax), self, table)
        plots.draw_at_risk(ax, self, [])
        return plots.add_legend(ax, self.has_intervals, ci_prob)

    def plot_growth_sensitivity(
        self: Any, ax: "Axes | None" = None, *, growths: Any = None, ci_prob: float = 0.95
    ) -> "Axes":
        """Draw the median against the growth of onsets, as `growth_sensitivity` gives it."""
        from bayesresid.results import plots

        table = self.growth_sensitivity(growths, ci_prob=ci_prob)
        plots.draw_growth(ax := plots.new_axes(ax), self, table)
        return plots.add_legend(ax, self.has_intervals, ci_prob)


def _named(side: Any, by: tuple[str, ...]) -> str:
    if isinstance(side, Mapping | pd.DataFrame):
        return str(as_profiles(side).index[0])
    return group_name(group_label(side), by)
