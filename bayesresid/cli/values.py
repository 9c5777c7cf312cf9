"""What the words of a command line stand for."""

import csv
import math
from argparse import Action, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any


def path(text: str) -> Path:
    return Path(text).expanduser()


def number(text: str) -> float:
    """A finite number from 0 up, as nearly every option is."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ArgumentTypeError(f"expected a number from 0 up, not {text!r}")
    return value


def signed_number(text: str) -> float:
    try:
        return -number(text[1:]) if text.startswith("-") else number(text)
    except ArgumentTypeError:
        raise ArgumentTypeError(f"expected a number, such as -0.05, not {text!r}") from None


def whole(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def probability(text: str) -> float:
    if not 0 < (value := number(text)) < 1:
        raise ArgumentTypeError(f"expected a number between 0 and 1, such as 0.95, not {text!r}")
    return value


def number_or_name(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: [kind(each.strip()) for each in text.split(",")]


def columns(text: str) -> list[str]:
    """Names between commas. As in a formula, backticks go around a name that holds one.

    >>> columns("sex, `site, ward`")
    ['sex', 'site, ward']
    """
    (found,) = csv.reader([" ".join(text.splitlines())], quotechar="`", skipinitialspace=True)
    return [name.strip() for name in found] or [text]


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def named_number(text: str) -> tuple[str, float]:
    name, value = pair(text)
    return name, number(value)


def concentration(text: str) -> tuple[str | None, float]:
    """One family's number, or under None that of them all."""
    return named_number(text) if "=" in text else (None, number(text))


def by_group(text: str) -> tuple[str | None, list[float]]:
    """One group's numbers, or under None those of the whole cohort."""
    group, equals, numbers = text.rpartition("=")
    return group.strip() if equals else None, list_of(number)(numbers)


class Lists(Action):
    """Gather repeated NAME=VALUE into a list of values for each name."""

    def __call__(self, parser: Any, namespace: Any, given: Any, option_string: Any = None) -> None:
        name, value = given
        gathered = vars(namespace).setdefault(self.dest, {}).setdefault(name, [])
        gathered += value if isinstance(value, list) else [value]


class Pairs(Action):
    """Gather lists of pairs into one dict."""

    def __call__(self, parser: Any, namespace: Any, given: Any, option_string: Any = None) -> None:
        vars(namespace).setdefault(self.dest, {}).update(given)
