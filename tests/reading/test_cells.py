"""Cells that could be taken for something that they are not."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from bayesresid.cohort import Predictors
from bayesresid.errors import DataError
from bayesresid.reading import read_cohort

INF = np.inf
FLAG = {"time": "t", "event": "v"}
DATES = {"entry": "a", "exit": "b", "event": True, "unit": "days"}


@pytest.fixture
def saved(tmp_path):
    def saved(columns, suffix="sav", **metadata):
        path = tmp_path / f"data.{suffix}"
        write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
        write(pd.DataFrame(columns), path, **metadata)
        return path

    return saved


@pytest.fixture
def labelled(saved):
    def labelled(labels, name="v", **metadata):
        """One row with the first code, two with the second, and so on."""
        codes = np.repeat(list(labels), np.arange(len(labels)) + 1) * 1.0
        columns = {"t": np.arange(len(codes)) + 1.0, name: codes}
        return saved(columns, variable_value_labels={name: labels}, **metadata)

    return labelled


@pytest.fixture
def workbook(tmp_path):
    def workbook(*rows):
        book = openpyxl.Workbook()
        sheet = book.create_sheet("Data")
        for row in rows:
            sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return workbook


@pytest.fixture
def text(tmp_path):
    def text(content, encoding="utf-8"):
        (tmp_path / "data.csv").write_text(content, encoding)
        return tmp_path / "data.csv"

    return text


@pytest.mark.parametrize(("value", "rows"), [("Yes", 2), ("no", 1), (1, 1), ("1", 1), (2, 2)])
def test_yes_is_not_1(labelled, value, rows):
    path = labelled({1: "No", 2: "Yes"})
    assert read_cohort(path, time="t", event=True, where={"v": value}).size == rows
    assert read_cohort(path, **FLAG, event_value=value).n_events == rows
    assert read_cohort(path, **FLAG, censored_value=value).n_events == 3 - rows


def test_without_labels_yes_is_no_number():
    table = {"t": [1, 2, 3], "v": [1, 2, 2], "flag": [True, False, False]}
    for value in ("Yes", True):
        with pytest.raises(DataError, match="is never"):
            read_cohort(table, time="t", event=True, where={"v": value})
    assert read_cohort(table, time="t", event=True, where={"flag": "1"}).size == 1
    with pytest.raises(DataError, match="unknown level"):
        Predictors.from_formula("x", {"x": ["No", "Yes", "No"]}).matrix({"x": [1]})


def test_a_label_that_is_another_code(labelled):
    path = labelled({1: "0", 2: "1"})
    with pytest.raises(DataError, match="'code 1' or 'label 1'"):
        read_cohort(path, **FLAG, event_value=1)
    assert read_cohort(path, **FLAG, event_value="label 1").n_events == 2
    assert read_cohort(path, time="t", event=True, where={"v": "code 1"}).size == 1


@pytest.mark.parametrize(
    "labels",
    [
        {0: "Dead", 1: "Alive"},
        {0: "Relapse", 1: "None"},
        {0: "Other", 1: "No event"},
        {0: "Yes", 1: "No"},
        {0: "Décédé", 1: "Vivant"},
    ],
)
def test_labels_that_contradict_the_usual_coding(labelled, labels):
    with pytest.raises(DataError, match=r"says that.*event_value="):
        read_cohort(labelled(labels), **FLAG)
    assert read_cohort(labelled(labels), **FLAG, event_value=0).n_events == 1


@pytest.mark.parametrize(
    "name", ["CNSR", "censored", "OS_CNSR", "isAlive", "no_event", "status (0=dead, 1=alive)"]
)
def test_names_that_contradict_the_usual_coding(name):
    table = {"t": [1, 2, 3], name: [0, 0, 1]}
    with pytest.raises(DataError, match="event_value="):
        read_cohort(table, time="t", event=name)
    assert read_cohort(table, time="t", event=name, event_value=0).n_events == 2


@pytest.mark.parametrize("name", ["FAILCENS", "not_censored", "status (1=dead, 0=censored)"])
def test_names_that_do_not(name):
    assert read_cohort({"t": [1, 2, 3], name: [0, 0, 1]}, time="t", event=name).n_events == 1


def test_labels_outrank_a_name(labelled):
    path = labelled({0: "Censored", 1: "Died"}, "censor")
    assert read_cohort(path, time="t", event="censor").n_events == 2
    with pytest.raises(DataError, match="event_value="):
        read_cohort(labelled({0: "No", 1: "Yes"}, "censor"), time="t", event="censor")
    with pytest.raises(DataError, match="1 is 'censored'"):
        read_cohort(labelled({0: "a", 1: "b"}, column_labels={"v": "1 = censored"}), **FLAG)


def test_causes_take_their_names_from_labels(labelled):
    path = labelled({3: "Retired", 0: "Serving", 1: "Died"})
    cohort = read_cohort(path, **FLAG, censored_value="serving")
    assert cohort.causes == ("Died", "Retired")
    assert cohort.cause.tolist() == [1, -1, -1, 0, 0, 0]


def test_times_with_labels(saved):
    def read(labels, **options):
        path = saved({"t": [0.0, 7, 95]}, variable_value_labels={"t": labels})
        return read_cohort(path, time="t", event=True, **options).time.tolist()

    assert read({0: "Less than a month", 7: "7 months", 99: "Refused"}) == [0, 7, 95]
    assert read({95: "Don't know"}, drop_missing=True) == [0, 7]
    assert read({95: "95 or more"}, censor_at=36) == [0, 7, 36]
    for label in ("Don't know", "Still breastfeeding", "95 or more"):
        with pytest.raises(DataError, match=f"record 3.*{label}|{label}.*record 3"):
            read({95: label})


def test_a_covariate_labelled_unknown_is_missing(saved):
    columns = {"t": [1.0, 2, 3], "age": [50.0, 98, 60], "smokes": [1.0, 9, 1]}
    labels = {"age": {98: "Refused"}, "smokes": {1: "Yes", 9: "Unknown"}}
    path = saved(columns, variable_value_labels=labels)
    covariates = read_cohort(path, time="t", event=True).covariates
    assert covariates.age.isna().tolist() == [False, True, False]
    assert covariates.smokes.tolist() == ["Yes", "Unknown", "Yes"]


@pytest.mark.parametrize("kind", ["sav", "dta", "#DIV/0!", "#N/A", "=A3+1", "csv"])
def test_what_is_missing_is_no_open_end(saved, workbook, text, kind):
    if kind == "sav":
        ranges = {"b": [{"lo": 990, "hi": 999}]}
        path = saved({"a": [1, 2, 3], "b": [2, 999, None]}, missing_ranges=ranges)
    elif kind == "dta":
        columns = {"a": [1, 2, 3], "b": [2.0, "r", np.nan]}
        path = saved(columns, "dta", missing_user_values={"b": ["r"]})
    elif kind == "csv":
        path = text("a,b\n1,2\n2,#N/A\n3,NA\n")
    else:
        path = workbook(("a", "b"), (1, 2), (2, kind), (3, None))
    with pytest.raises(DataError, match=r"'b' is missing in 1 row, at (row 3|record 2) \("):
        read_cohort(path, time="a", upper="b")
    assert read_cohort(path, time="a", upper="b", drop_missing=True).upper.tolist() == [2, INF]


def test_an_error_is_neither_under_way_nor_left_censored(workbook):
    day = dt.date(2020, 1, 1)
    path = workbook(("a", "b", "k"), (day, day, 0), (day, "#REF!", 1), (day, None, 1))
    with pytest.raises(DataError, match=r"1 row, at row 3 \('#REF!'\)"):
        read_cohort(path, **DATES, follow_until="2021-01-01", where={"k": 1})
    path = workbook(("a", "b"), (None, 2), ("#REF!", 3), (4, None))
    cohort = read_cohort(path, time="a", upper="b", drop_missing=True)
    assert (cohort.lower.tolist(), cohort.upper.tolist()) == ([0, 4], [2, INF])


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *[("b", x) for x in ("31DEC9999", "99991231", "12/31/2999", "2099-12-31", "8888-08-08")],
        *[("a", x) for x in ("1900-01-01", "Dec 30, 1899", "1970-01-01", "0001-01-01")],
        ("b", dt.date(9999, 12, 31)),
        ("a", dt.datetime(1753, 1, 1)),
    ],
)
def test_placeholders_are_refused(column, cell):
    table = {"a": [dt.date(2001, 3, 14), dt.date(2002, 3, 15)], "b": [dt.date(2004, 5, 16)] * 2}
    table = {name: [*days, cell if name == column else days[0]] for name, days in table.items()}
    with pytest.raises(DataError, match=rf"'{column}' is a placeholder in 1 row, at index 2"):
        read_cohort(table, **DATES)


def test_a_round_date_among_its_neighbours_is_real():
    for starts in (["1900-01-01", "1901-07-09"], ["1970-01-01"] * 2):
        assert len(read_cohort({"a": starts, "b": ["1980-01-01"] * 2}, **DATES)) == 2


def test_half_converted_dates(workbook):
    swapped = [(dt.date(2017, 4, 3), "25/05/2018"), ("19/03/2017", dt.date(2018, 2, 6))]
    with pytest.raises(DataError, match="swapped"):
        read_cohort(workbook(("a", "b"), *swapped), **DATES, dayfirst=True)
    sound = [(dt.date(2017, 4, 23), "25/04/2017"), ("19/03/2017", dt.date(2017, 3, 22))]
    assert read_cohort(workbook(("a", "b"), *sound), **DATES).time.tolist() == [2, 3]


@pytest.mark.parametrize("zone", ["America/New_York", "Pacific/Auckland"])
@pytest.mark.parametrize("form", ["typed", "text", "arrow"])
def test_dates_in_a_time_zone(zone, form):
    def zoned(*moments):
        column = pd.Series(pd.to_datetime(list(moments))).dt.tz_localize(zone)
        arrow = column.convert_dtypes(dtype_backend="pyarrow")
        return {"typed": column, "text": column.astype(str), "arrow": arrow}[form]

    table = {"a": zoned("2019-01-01", "2020-01-01"), "b": zoned("2020-12-31", "2020-06-01")}
    cohort = read_cohort(table, **DATES, prevalent_on="2020-01-01", follow_until="2020-12-31")
    assert (cohort.time.tolist(), cohort.n_events) == ([365, 152], 2)
    table = {"a": zoned("2020-01-01 10:00"), "b": zoned("2020-06-01 12:00")}
    hours = 152 * 24 + 2 + (-1 if zone.startswith("America") else 1)
    assert read_cohort(table, **DATES | {"unit": "hours"}).time.tolist() == [hours]


@pytest.mark.parametrize(
    ("suffix", "display", "length"),
    [
        ("dta", "%tdDD/NN/CCYY", 366),
        ("dta", "%-tdMon_dd,_CCYY", 366),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 366 * 86_400_000),
        ("dta", "%tm", 12),
        ("dta", "%tq", 4),
        ("dta", "%tw", 52),
        ("sav", "EDATE10", 366 * 86_400),
        ("xpt", "YYMMDD10.", 366),
        ("xpt", "E8601DT19.", 366 * 86_400),
    ],
)
def test_dates_in_any_display_format(saved, suffix, display, length):
    zero = dt.date(1582, 10, 14) if suffix == "sav" else dt.date(1960, 1, 1)
    start = (dt.date(2020, 1, 1) - zero).days * length / 366 if length >= 366 else 60.0 * length
    formats = dict.fromkeys("ab", display)
    path = saved({"a": [start], "b": [start + length]}, suffix, variable_format=formats)
    cohort = read_cohort(path, **DATES, prevalent_on="2020-01-11")
    assert (cohort.time_before[0], cohort.time[0]) == (10, 356)


def test_durations_in_clock_formats(saved, workbook, text):
    seconds = np.array([2, 36.5]) * 3600
    for source in (
        saved({"t": seconds}, variable_format={"t": "TIME8"}),
        saved({"t": seconds}, "xpt", variable_format={"t": "TIME8."}),
        saved({"t": seconds * 1000}, "dta", variable_format={"t": "%tcHH:MM"}),
        workbook(["t"], [dt.time(2)], [dt.timedelta(hours=36.5)]),
        text("t\n2:00:00\n36:30:00\n"),
        {"t": ["0 days 02:00:00", "1 days 12:30:00"]},
    ):
        assert read_cohort(source, time="t", event=True, unit="hours").time.tolist() == [2, 36.5]
    with pytest.raises(DataError, match="hours, minutes and seconds"):
        read_cohort({"t": ["2:30"]}, time="t", event=True, unit="hours")


def test_single_precision(tmp_path):
    frame = pd.DataFrame({"t": [0.3, 2.3, 0.7], "dose": [0.1, 0.1, 0.2]}, dtype=np.float32)
    frame.to_stata(tmp_path / "a.dta")
    for source in (frame, frame.astype("Float32"), tmp_path / "a.dta"):
        cohort = read_cohort(source, time="t", event=True, truncate_at=2.3, where={"dose": 0.1})
        assert cohort.time.tolist() == [0.3]


def test_labels_that_look_like_numbers(text):
    path = text("t,x,zip\n" + "1,1.1,007\n" * 300 + "2,1.10,7\n3,2E1,8\n4,20,8\n5,20.0,8\n")
    read = {"time": "t", "event": True}
    assert "4 clusters" in read_cohort(path, **read, clusters="x").describe()
    assert "3 strata" in read_cohort(path, **read, strata="zip").describe()
    assert read_cohort(path, **read, where={"x": "1.10"}).time.tolist() == [2]
    assert read_cohort(path, **read, where={"zip": "08"}).time.tolist() == [3, 4, 5]
    covariates = read_cohort(path, **read).covariates
    assert Predictors.from_formula("C(x)", covariates).names == ["x[T.1.10]", "x[T.20]", "x[T.2e1]"]


def test_a_measurement_may_be_spelt_in_two_ways(text):
    path = text("t;x\n1;22,5\n2;22,50\n3;24\n")
    covariates = read_cohort(path, time="t", event=True).covariates
    matrix = Predictors.from_formula("x", covariates).matrix(covariates)
    assert matrix.ravel().tolist() == [22.5, 22.5, 24]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("rows", [1, 10, 250])
def test_accents(text, encoding, rows):
    path = text("t,v\n" + "1.5,décédé\n2.5,censuré\n" * rows, encoding)
    assert read_cohort(path, **FLAG, event_value="décédé").n_events == rows


def test_a_short_file_in_utf_8(text):
    path = text("t,v,g\n10.45,1,x\n2.97,1,x\n3.96,1,≥65\n")
    assert read_cohort(path, **FLAG).covariates.g.tolist() == ["x", "x", "≥65"]


@pytest.mark.parametrize(
    ("counts", "ratio"),
    [("before;count\n1;1.200\n2;600\n", 2), ("before,count\n0.5,1.5\n1,0.5\n", 3)],
)
def test_decimal_settles_a_doubt_in_the_file_of_onset_counts(text, tmp_path, counts, ratio):
    (onsets := tmp_path / "onsets.csv").write_text(counts)
    cohort = read_cohort(text("t;v\n1,5;1\n2;1\n"), **FLAG, onset_counts=onsets, decimal=",")
    recent, earlier = cohort.onset_rate.rates
    assert recent / earlier == pytest.approx(ratio)
