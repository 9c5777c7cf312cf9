"""The error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class DataError(ValueError):
    """Input that cannot be analysed as it stands. The message names the cause, and what to do."""


@contextmanager
def error_prefix(part: str) -> Iterator[None]:
    """Say which part of the input a DataError is about."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{part}: {error}") from None
