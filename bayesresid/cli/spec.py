"""A model spec: the options of `bayesresid fit` in a TOML file, read by the same parser."""

import tomllib
from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from bayesresid.cli.options import repeatable, spellings
from bayesresid.errors import DataError

# A spec may come from someone else, so it cannot give leave to overwrite.
_FLAGS_ONLY = ("--help", "--overwrite", "--spec")


def parse(
    parser: ArgumentParser, subparsers: Mapping[str, ArgumentParser], argv: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """The command and the options given to it, in flags or else in its spec."""
    options = _given(parser, argv)
    command = options.pop("command")
    if command == "fit" and "spec" in options:
        options = read_spec(options["spec"], subparsers[command]) | options
    return command, options


def read_spec(spec: Path, parser: ArgumentParser) -> dict[str, Any]:
    try:
        entries = tomllib.loads(spec.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DataError(f"{spec} is not a TOML file: {error}.") from None
    valid = [flag for flag in spellings(parser) if flag not in _FLAGS_ONLY]
    if not isinstance(entries.get("file", ""), str):
        raise DataError(f"{spec}: 'file' is the path of the data, in quotes.")
    words = ["--", entries.pop("file")] if "file" in entries else []
    for key, value in reversed(entries.items()):
        flag = "--" + key.replace("_", "-")
        if flag not in valid:
            close = "".join(f" Is it {each[2:]!r}?" for each in get_close_matches(flag, valid, 1))
            advice = " Give it on the command line." if flag in _FLAGS_ONLY else close
            raise DataError(f"{spec}: a model spec has no option {key!r}.{advice}")
        if isinstance(value, bool) and flag in repeatable(parser):  # a code, and not a switch
            value = str(value)
        if not _is_flat(value):
            raise DataError(f"{spec}: {key!r} is empty, or nested too deeply.")
        if value is False and f"--no-{flag[2:]}" not in valid:
            raise DataError(f"{spec}: {key!r} cannot be false. Leave it out.")
        if isinstance(value, list | dict) and flag not in repeatable(parser):
            raise DataError(f"{spec}: {key!r} takes a single value.")
        words[:0] = _words(flag, value)
    parser.exit_on_error = False
    try:
        options = _given(parser, words)
    except (ArgumentError, RuntimeError) as error:  # the second is for an unknown ~user
        raise DataError(f"{spec}: {error}.") from None
    return {
        name: spec.parent / value if isinstance(value, Path) else value
        for name, value in options.items()
    }


def _given(parser: ArgumentParser, words: Sequence[str]) -> dict[str, Any]:
    options = vars(parser.parse_args(words))
    return {name: value for name, value in options.items() if value is not None}


def _is_flat(value: Any, within: tuple[type, ...] = (dict, list)) -> bool:
    """Whether this is a value, a list of values, or a table of either."""
    if not isinstance(value, dict | list):
        return True
    items, inner = (value.values(), (list,)) if isinstance(value, dict) else (value, ())
    return isinstance(value, within) and bool(value) and all(_is_flat(x, inner) for x in items)


def _words(flag: str, value: Any, name: str = "") -> Iterator[str]:
    """A list repeats its flag, and a table repeats it with NAME=VALUE."""
    if isinstance(value, list):
        for each in value:
            yield from _words(flag, str(each), name)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _words(flag, each, f"{key}=")
    elif isinstance(value, bool) and not name:
        yield flag if value else f"--no-{flag[2:]}"
    else:
        yield f"{flag}={name}{value}"
