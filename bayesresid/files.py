"""Writing files whole or not at all, and never over earlier work unasked."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesresid.errors import DataError


def refuse_to_overwrite(paths: Sequence[Path], how: str = "overwrite=True") -> None:
    if taken := [path for path in paths if path.exists()]:
        raise DataError(f"{taken[0]} already exists. Choose another place, or pass {how}.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose files move into `folder` only if the block ends well."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".writing-", dir=folder) as name:
        yield Path(name)
        written = sorted(Path(name).iterdir())
        for path in written:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        for path in written:
            path.replace(folder / path.name)
