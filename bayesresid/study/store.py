"""Finished replicates on disk, in SQLite, whose transactions survive a kill at any moment."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from bayesresid.errors import DataError
from bayesresid.study.replicate import FitRecord

STORE = "study.sqlite"
_CODE = "version of bayesresid"


@cache
def code_version() -> str:
    """A hash of the package's source, since many versions of the code share a release number."""
    files = Path(__file__).parents[1].rglob("*.py")
    # Read as text and sorted by content, the same code hashes alike on every system.
    sources = sorted(path.read_text("utf-8") for path in files)
    return hashlib.sha256("".join(sources).encode()).hexdigest()


@dataclass(frozen=True)
class Store:
    connection: sqlite3.Connection
    fingerprint: dict[str, str]

    def add(self, records: list[FitRecord]) -> None:
        """Keep all of these records, or none of them."""
        with self.connection:
            self.connection.executemany(
                "INSERT OR IGNORE INTO spec VALUES (?, ?)", self.fingerprint.items()
            )
            self.check_spec()  # again, since another study may have started in the same folder
            self.check_code()
            self.connection.executemany(
                "INSERT OR IGNORE INTO records VALUES (?, ?)",
                [(json.dumps(each.key), json.dumps(asdict(each))) for each in records],
            )

    def records(self) -> list[FitRecord]:
        rows = self.connection.execute("SELECT record FROM records").fetchall()
        return [FitRecord(**json.loads(text)) for (text,) in rows]

    def check_spec(self) -> None:
        for part, digest in self.connection.execute("SELECT part, digest FROM spec").fetchall():
            if part != _CODE and self.fingerprint.get(part) != digest:
                raise DataError(
                    f"That folder holds a study with a different {part}, so it cannot be resumed. "
                    "Choose another folder, or undo the change. Only replicates may change."
                )

    def check_code(self) -> None:
        """Any version may tabulate a study, but only the one that began it may add to it."""
        begun = self.connection.execute("SELECT digest FROM spec WHERE part = ?", [_CODE])
        if begun.fetchall() not in ([], [(code_version(),)]):
            raise DataError(
                "That folder holds replicates from another version of bayesresid's code, so it "
                "cannot be resumed. Choose another folder, or go back to that version. "
                "tabulate_study still gives the tables of what is finished."
            )


@contextmanager
def open_store(folder: Path, fingerprint: dict[str, str]) -> Iterator[Store]:
    """The folder's store. It belongs to one spec from its first finished replicate on."""
    try:
        with closing(sqlite3.connect(folder / STORE, timeout=60)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS spec (part PRIMARY KEY, digest)")
            connection.execute("CREATE TABLE IF NOT EXISTS records (key PRIMARY KEY, record)")
            store = Store(connection, fingerprint | {_CODE: code_version()})
            store.check_spec()
            yield store
    except sqlite3.DatabaseError as error:
        raise DataError(f"Cannot use {folder / STORE}: {error}. Choose another folder.") from error
