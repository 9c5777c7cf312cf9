"""What a file's own names and labels say that its codes mean."""

import re
from collections.abc import Mapping

import numpy as np

from bayesresid.cohort.columns import Floats
from bayesresid.cohort.labels import fold, label_text, truth_of
from bayesresid.errors import DataError
from bayesresid.reading.table import Table

_NO_EVENT = re.compile(
    r"\b(cnsr|cens|censor(ed|ing|ship)?|censur[aeéo]\w*|zensiert|alive|living|surviv(ed|or|ing)"
    r"|ongoing|still|event ?free|vivante?s?|viv[oa]s?|leb(t|end)|levend)\b"
)
_EVENT = re.compile(
    r"\b(event|dead|died|death|deceased|fail(ed|ure)|relapsed?|recurrence|progress(ed|ion)"
    r"|d[ée]c[ée]d[ée]e?|décès|mort[eoa]?|muert[oa]|fallecid[oa]|tot|(ver|ge)storben|overleden)\b"
)
_NEGATION = re.compile(r"\b(no|not|non|nicht|nein|without)\b")
_KEY = re.compile(r"(?<![\w.])([01]|yes|no|true|false) ?(?:=|:|if\b) ?([^,;/()=\d]+)")
_UNKNOWN = re.compile(
    r"\b(unknown|missing|refus\w*|dk|n/?a|(do ?n.?t|do not|not) know\w*|no (answer|response|data)"
    r"|not (ascertained|applicable|stated|asked|recorded|reported|available|in universe)|niu"
    r"|inapplicable|inconnue?|ne sait pas|unbekannt|wei(ß|ss) nicht|keine angabe|no sabe)\b"
)
_OPEN_CLASS = re.compile(r"\+|>|≥|\b(more|over|above|older|longer|plus)\b")
_OTHER_CLASS = re.compile(r"<|≤|\b(less|under|below|fewer)\b")


def means_unknown(label: str) -> bool:
    return bool(_UNKNOWN.search(fold(label)))


def check_flag(table: Table, name: str) -> None:
    """Refuse to read 1 or "yes" as the event where the file itself suggests the opposite."""
    labels = table.value_labels.get(name, {})
    keys = _KEY.findall(fold(f"{name}; {table.column_labels.get(name) or ''}"))
    said = {
        f"says that {label_text(code)} is {label.strip()!r}": _is_event(label) == truth_of(code)
        for code, label in (*labels.items(), *keys)
        if None not in (truth_of(code), _is_event(label))
    }
    # Yes and no only answer the question that the column's name asks.
    for code, label in (*labels.items(), *keys):
        if {truth_of(code), truth_of(label)} == {True, False}:
            said[f"says that {label_text(code)} is {label.strip()!r}"] = False
    if not said and _is_event(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name)) is False:
        said["has a name that suggests that it flags the censored rows"] = False
    for evidence, agrees in said.items():
        if not agrees:
            raise DataError(
                f"Column {name!r} {evidence}. Say which of its values means the event with "
                "event_value=."
            )


def _is_event(words: str) -> bool | None:
    """Whether these words speak of the event, or of its absence; None if it is not clear."""
    words = fold(words)
    if _NO_EVENT.search(words):
        return bool(_NEGATION.search(words))
    return not _NEGATION.search(words) if _EVENT.search(words) else None


def check_measurement(table: Table, name: str, values: Floats, cut_off: float = np.inf) -> None:
    """Refuse a number whose label says that it is something else, as 996 for "still going" does."""
    labels: Mapping[float, str] = table.value_labels.get(name, {})
    for code, label in labels.items():
        if isinstance(code, str) or not (rows := values == code).any():
            continue
        words = fold(label)
        numbers = [float(x) for x in re.findall(r"\d+(?:\.\d+)?", words)]
        if numbers == [code] and not _OTHER_CLASS.search(words):
            if code > cut_off or not _OPEN_CLASS.search(words):
                continue
            fix = "Cut the times off below that class, with censor_at=."
        elif code == 0 and not means_unknown(label):  # "none", or "less than a month"
            continue
        else:
            fix = "Replace such codes with the numbers that they stand for, or with blanks."
        fault = f"has a code that the file labels {label!r}"
        table.refuse(name, rows, fault, fix, values)
