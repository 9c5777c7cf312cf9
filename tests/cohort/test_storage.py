import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from bayesresid.cohort import Cohort
from bayesresid.cohort.state import ARRAYS
from bayesresid.errors import DataError

NAN = np.nan
DAYS = pd.to_datetime(["2020-01-01", None, "1960-05-05"])
DATES = [dt.date(2020, 1, 1), None, dt.date(9999, 12, 31)]
DECIMALS = [Decimal("1.10"), None, Decimal("-2.00")]
COLUMNS = {
    "a/b ü": ["x", None, "日本\0"],
    "time": [1, 2, 3],
    "flag": [True, False, True],
    "small": np.float32([0.1, NAN, 2]),
    "half": np.float16([0.5, NAN, 2]),
    "large": np.uint64([2**64 - 1, 0, 1]),
    "complex": [1j, 2, 3],
    "Int64": pd.array([2**62 + 1, None, 3], dtype="Int64"),
    "Float32": pd.array([0.1, None, 3], dtype="Float32"),
    "boolean": pd.array([True, None, False], dtype="boolean"),
    "string": pd.array(["a", None, ""], dtype="string"),
    "empty string": pd.array([None] * 3, dtype="string"),
    "empty object": pd.Series([NAN] * 3, dtype=object),
    "object text": pd.Series(["a", NAN, "a"], dtype=object),
    "day": DAYS,
    "span": pd.to_timedelta([1, 2, None], unit="D"),
    "zone": DAYS.tz_localize("Europe/Paris"),
    "dateutil": DAYS.tz_localize("dateutil/Europe/Paris"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=5, minutes=30))),
    "period": DAYS.to_period("Q"),
    "interval": pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, np.inf)], closed="left"),
    "date interval": pd.interval_range(pd.Timestamp("2020"), periods=3),
    "level": pd.Categorical(["lo", "hi", None], ["lo", "unused", "hi"], ordered=True),
    "number level": pd.Categorical([2, None, 1]),
    "mixed level": pd.Categorical([1, "1", None]),
    "no level": pd.Categorical([None] * 3),
    "cut": pd.cut([1, 5, NAN], [0, 2, 9]),
    "day level": pd.Categorical(DAYS),
    "zone level": pd.Categorical(DAYS.tz_localize("Asia/Tokyo")),
    "date level": pd.Categorical(DATES),
    "period level": pd.Categorical(DAYS.to_period("M")),
    **{
        f"arrow {kind}": pd.array(values, dtype=pd.ArrowDtype(kind))
        for kind, values in {
            pa.int8(): [1, None, 3],
            pa.float64(): [1.5, None, 3],
            pa.bool_(): [True, None, False],
            pa.string(): ["a", None, "b"],
            pa.date32(): DATES,
            pa.timestamp("s", "Europe/Paris"): [0, None, 10**9],
            pa.decimal128(5, 2): DECIMALS,
            pa.list_(pa.int64()): [[1], None, []],
            pa.dictionary(pa.int8(), pa.string()): ["a", None, "a"],
        }.items()
    },
}
OBJECTS = [
    *(1, 1.0, True, "1", Decimal("1.0"), b"\xff", 1j, 10**30, (1, "a"), [1, [2]], {1: "a"}),
    *(dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 3), dt.time(2, 30), dt.timedelta(1, 5)),
    *(pd.Timestamp("2020", tz="UTC"), pd.Timedelta(1), pd.Period("2020Q2"), pd.Interval(0, 1)),
]


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(cohort):
        cohort.to_dataset().to_netcdf(tmp_path / "c.nc", engine="h5netcdf")
        return Cohort.from_dataset(xr.load_dataset(tmp_path / "c.nc", engine="h5netcdf"))

    return reloaded


def test_every_type_of_column_comes_back(reloaded):
    frame = pd.DataFrame(COLUMNS)
    loaded = reloaded(Cohort([1, 2, 3], True, covariates=frame)).covariates
    # Zones come back by name, whichever library made them.
    frame["dateutil"] = frame["dateutil"].dt.tz_convert("Europe/Paris")
    pd.testing.assert_frame_equal(loaded, frame, check_exact=True)


def test_objects_keep_their_types(reloaded):
    cells = pd.Series([*OBJECTS, None, range(2)], dtype=object)
    sparse = pd.arrays.SparseArray(np.arange(len(cells)) % 2)
    cohort = Cohort(np.ones(len(cells)), True, covariates={"x": cells, "sparse": sparse})
    loaded = reloaded(cohort).covariates
    *known, blank, unknown = loaded.x
    assert [(type(x), x) for x in known] == [(type(x), x) for x in OBJECTS]
    assert pd.isna(blank) and unknown == "range(0, 2)"
    assert loaded["sparse"].tolist() == sparse.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"time_before": [1, NAN, 2, 0], "rounding": "down", "censor_at": 4, "unit": "years"},
        {"design": "length-biased", "growth": (0.01, 0.05), "start_at": 1, "truncate_at": 9},
        {"event": [1, 2, 0, 1], "censored_value": 0, "onset_counts": {"before": 2, "count": 5}},
        {"design": "waiting-time", "window": 9, "weights": [1, 2, 3, 4], "counts": [1, 0, 2, 3]},
        {"strata": list("aabb"), "clusters": [1, 2, 1, 1]},
    ],
)
def test_every_attribute_comes_back(reloaded, options):
    cohort = Cohort([0, 2, 3, 5], **{"event": True} | options)
    loaded = reloaded(cohort)
    for name in ARRAYS:
        assert_array_equal(getattr(loaded, name), getattr(cohort, name), name, strict=True)
    for name in ("causes", "onset_rate", "fingerprint", "notes", "unit"):
        assert getattr(loaded, name) == getattr(cohort, name)


def test_a_plain_cohort_is_small_and_other_datasets_are_refused():
    assert set(Cohort([1, 2], [1, 0]).to_dataset()) == {"time", "event"}
    with pytest.raises(DataError, match="not a stored cohort"):
        Cohort.from_dataset(xr.Dataset())


def test_a_dataset_of_version_1(reloaded):
    kinds = [
        {"name": "stage", "dtype": "category", "ordered": True},
        {"name": "count", "dtype": "Int64"},
        {"name": "site", "dtype": "str"},
        {"name": "day", "dtype": "datetime64[s]", "zone": "Europe/Paris"},
        {"name": "rare", "dtype": "Sparse[float64, nan]"},
        {"name": "seen", "dtype": "datetime64[s]", "zone": "tzfile('/usr/share/zoneinfo/CET')"},
    ]
    rows = {"time": [1.0, 2, 3], "event": [1, 0, 1], "time_before": [4.0, 5, 6]}
    rows |= {"design": np.int8([2] * 3), "stratum": [0, 0, 1], "cluster": [0, 1, 2]}
    rows |= {f"covariate_{k}": [1, -1, 0] for k in range(6)}
    variables = {name: ("row", values) for name, values in rows.items()}
    for k, labels in {0: b'["II", "I"]', 1: b"[7, 8]", 2: b'["a", "b"]', 4: b"[0.5, 2]"}.items():
        variables[f"labels_{k}"] = (f"byte_{k}", np.frombuffer(labels, np.uint8))
    details = json.dumps({"unit": "years", "notes": [], "covariates": kinds})
    old = Cohort.from_dataset(xr.Dataset(variables, attrs={"cohort": details}))
    cohort = reloaded(old)
    assert cohort.entry_time.tolist() == [4, 5, 6]
    assert cohort.stratum_size.tolist() == [2, 2, 1]
    moment = pd.Timestamp(10**9, tz="UTC")
    assert cohort.covariates.iloc[0].tolist() == ["I", 8, "b", moment, 2.0, moment]
    assert str(cohort.covariates["seen"].dt.tz) == "CET"
    assert cohort.covariates.iloc[1, :3].isna().all()
