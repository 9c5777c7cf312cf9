"""Times that a user gives to a result's methods."""

import pytest

import bayesresid as br


@pytest.mark.parametrize(
    ("method", "options", "said"),
    [
        ("survival", {"given": [1, 2]}, "given must be one time, not 2"),
        ("incidence", {"outlasting": [1, 2]}, "outlasting must be one time"),
        ("contrast", {"first": 0, "second": 1, "horizon": [1, 2]}, "horizon must be one time"),
        ("time_grid", {"points": 1}, "points must be a whole number of at least 2"),
    ],
)
def test_the_wrong_number_of_times_is_refused(method, options, said):
    result = br.baselines.mle(br.Cohort([1, 2, 6], True), "exponential", bootstrap=0)
    with pytest.raises(br.DataError, match=said):
        getattr(result, method)(**options)
