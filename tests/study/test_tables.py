import numpy as np
import pandas as pd
import pytest

from bayesresid.study.replicate import FitRecord
from bayesresid.study.tables import ratio_table, replicate_table, summary_table


def table_of(errors):
    """Replicates from {(truth, estimator): DISSEs}, in which NaN is a failure."""
    return replicate_table(
        [
            FitRecord(truth, "s", k, name, "failed")
            if np.isnan(value)
            else FitRecord(truth, "s", k, name, metrics={"disse": value, "coverage": value > 1})
            for (truth, name), values in errors.items()
            for k, value in enumerate(values)
        ]
    )


def test_failures_are_counted_and_left_out_of_means():
    replicates = table_of({("a", "x"): [1, 3, np.nan, 2], ("b", "x"): [0, 2]})
    summary = summary_table(replicates).set_index(["truth", "metric"])
    figures = summary[["value", "mcse", "replicates"]]
    assert figures.loc["a", "disse"].tolist() == pytest.approx([2, 3**-0.5, 3])
    assert figures.loc["a", "failed"].tolist() == pytest.approx([0.25, 0.25, 4])
    pooled = [(2 / 3 + 1 / 2) / 2, np.hypot(1 / 3, 1 / 2) / 2, 5]
    assert figures.loc["all truths", "coverage"].tolist() == pytest.approx(pooled)
    assert ("all truths", "disse") not in summary.index


def test_each_truth_has_its_own_better_reference_and_pairs():
    errors = {("a", "new"): [1, 1, np.nan], ("a", "r1"): [2, 2, 5], ("a", "r2"): [4, 4, 4]}
    errors |= {("b", "new"): [1, 1], ("b", "r1"): [9, 9], ("b", "r2"): [8, 8]}
    ratios = ratio_table(table_of(errors), ["r1", "r2"]).query("estimator == 'new'")
    assert ratios["reference"].tolist() == ["r1", "r2", ""]
    assert ratios["ratio"].tolist() == pytest.approx([1 / 2, 1 / 8, 1 / 4])


def test_standard_errors_match_the_spread_of_repeated_studies():
    rng, found = np.random.default_rng(1), []
    for _ in range(100):
        errors = {}
        for truth in "ab":
            shared = rng.gamma(2, size=60)
            errors |= {(truth, name): shared * rng.gamma(9, size=60) for name in ("new", "old")}
        found.append(ratio_table(table_of(errors), ["old"]).query("estimator == 'new'"))
    by_truth = pd.concat(found).groupby("truth")
    assert by_truth["mcse"].mean().tolist() == pytest.approx(by_truth["ratio"].std().tolist(), 0.2)
