"""Work through a large matrix a piece at a time."""

from collections.abc import Iterator

#: Numbers that are held at once.
_BLOCK = 500_000


def blocks_of(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` items, each item being `width` numbers."""
    step = max(1, _BLOCK // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
