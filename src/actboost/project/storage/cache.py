"""Results kept in the project file to save time. Losing or damaging them changes no result."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import suppress

from actboost.engine.cache import fingerprint
from actboost.errors import ActboostError
from actboost.project.storage.store import Store


def load(store: Store, key: str) -> bytes | None:
    """Return what was kept under `key`, or None if it is absent or damaged."""
    with suppress(ActboostError, sqlite3.Error), store.read() as db:
        query = "SELECT checksum, CAST(value AS BLOB) FROM cache WHERE key = ?"
        checksum, value = db.execute(query, (key,)).fetchone() or (None, None)
        if value and zlib.crc32(value) == checksum:
            return bytes(value)
    return None


def keep(store: Store, key: str, value: bytes) -> None:
    """Keep a value if the file can be written, which a read-only or full disk may prevent."""
    if load(store, key) == value:
        return
    with suppress(ActboostError, sqlite3.Error), store.write(counted=False) as db:
        db.execute("INSERT OR REPLACE INTO cache VALUES (?, ?, ?)", (key, zlib.crc32(value), value))


def cached(store: Store, name: str, facts: object, compute: Callable[[], bytes]) -> bytes:
    """Return what was kept under `name` if it came from these `facts`, or else compute it."""
    memo = Memo(store)
    value = memo(name, hashlib.sha256(json.dumps(facts).encode()).hexdigest(), compute)
    memo.save()
    return value


class Memo:
    """Large results, the latest of each name. They are written by `save`, outside any lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: dict[str, bytes] = {}

    def __call__(self, name: str, key: str, compute: Callable[[], bytes]) -> bytes:
        """Return what was kept under this name for this key, or else compute it."""
        header = f"{fingerprint()} {key}\n".encode()
        kept = self._unsaved.get(name) or load(self._store, name)
        if kept is None or not kept.startswith(header):
            kept = self._unsaved[name] = header + compute()
        return kept[len(header) :]

    def save(self) -> None:
        """Write the new results to the project file."""
        for name, value in self._unsaved.copy().items():
            keep(self._store, name, value)
            self._unsaved.pop(name, None)
