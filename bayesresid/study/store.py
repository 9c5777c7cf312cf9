"""Finished replicates on disk, in SQLite, whose transactions survive a kill at any moment."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from bayesresid.errors import DataError
from bayesresid.study.replicate import Record

STORE = "study.sqlite"


@dataclass(frozen=True)
class Store:
    connection: sqlite3.Connection
    fingerprint: dict[str, str]

    def add(self, records: list[Record]) -> None:
        """Keep all of these records, or none of them."""
        with self.connection:
            self.connection.executemany(
                "INSERT OR IGNORE INTO spec VALUES (?, ?)", self.fingerprint.items()
            )
            self.check_spec()  # again, since another study may have started in the same folder
            self.connection.executemany(
                "INSERT OR IGNORE INTO records VALUES (?, ?)",
                [(json.dumps(each.key), json.dumps(asdict(each))) for each in records],
            )

    def records(self) -> list[Record]:
        rows = self.connection.execute("SELECT record FROM records").fetchall()
        return [Record(**json.loads(text)) for (text,) in rows]

    def check_spec(self) -> None:
        for part, digest in self.connection.execute("SELECT part, digest FROM spec").fetchall():
            if self.fingerprint.get(part) != digest:
                raise DataError(
                    f"That folder holds a study with a different {part}, so it cannot be resumed. "
                    "Choose another folder, or undo the change. Only replicates may change."
                )


@contextmanager
def open_store(folder: Path, fingerprint: dict[str, str]) -> Iterator[Store]:
    """The folder's store. It belongs to one spec from its first finished replicate on."""
    try:
        with closing(sqlite3.connect(folder / STORE, timeout=60)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS spec (part PRIMARY KEY, digest)")
            connection.execute("CREATE TABLE IF NOT EXISTS records (key PRIMARY KEY, record)")
            store = Store(
                connection, fingerprint | {"version of bayesresid": version("bayesresid")}
            )
            store.check_spec()
            yield store
    except sqlite3.DatabaseError as error:
        raise DataError(f"Cannot use {folder / STORE}: {error}. Choose another folder.") from error
