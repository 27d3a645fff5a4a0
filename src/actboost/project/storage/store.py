"""The project file: creating it, opening it, and transactions on it."""

import errno
import filecmp
import json
import os
import shutil
import sqlite3
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePath
from typing import Any, TypeVar

from actboost.errors import ActboostError
from actboost.project.storage import schema

SUFFIX = ".actboost"
# Seconds to wait for another writer. The longest write is `add` of millions of rows.
_LOCK_TIMEOUT = 120.0

T = TypeVar("T")


def now() -> str:
    """Return the time as it is stored: ISO 8601 in UTC, to the second."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def default_path(data: str | os.PathLike[str]) -> Path:
    """Return where the project of a table goes by default: `x.csv.gz` gives `x.actboost`."""
    path = Path(data)
    if path.is_dir():
        path = path if path.name not in ("", "..") else path.resolve()
        return path.with_name(path.name + SUFFIX)
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    return path.with_suffix(SUFFIX)


def is_project(path: str | os.PathLike[str]) -> bool:
    """Tell whether the file is an actboost project, of any format."""
    # Through SQLite, because closing a descriptor of our own would drop the locks that other
    # threads of this process hold on the file.
    if not Path(path).is_file():
        return False
    try:
        with closing(_connect(Path(path))) as db:
            return bool(db.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID)
    except sqlite3.Error:
        return False


class Store:
    """One SQLite file. Each transaction has its own connection, so any thread may use it.

    The journal is SQLite's rollback journal rather than its write-ahead log, so that whatever has
    been acknowledged is in the one file that people copy, mail and back up.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = Path(path).absolute()
        self._local, self._committing = threading.local(), threading.Lock()
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        # Holds the up-to-date copy through which a read-only file of an older format is read.
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Store":
        """Open a project, and bring an older format up to date."""
        store = cls(path)
        if not store.path.exists():
            raise ActboostError(
                f"There is no project at {store.name}. Make one from a table with `create()`."
            )
        if not store.path.is_file():
            raise store._not_a_project()
        with store.read() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
                raise store._not_a_project()
            version = schema.version(db)
        if version > len(schema.MIGRATIONS):
            raise ActboostError(
                f"{store.name} has project format {version}, from a newer actboost; this one reads "
                f"formats up to {len(schema.MIGRATIONS)}. Upgrade actboost to open it."
            )
        if version < len(schema.MIGRATIONS):
            store._upgrade()
        store._leave_wal()
        return store

    @classmethod
    @contextmanager
    def create(cls, path: str | os.PathLike[str]) -> Iterator["Store"]:
        """Give a new store to fill. It appears at `path` complete, or not at all."""
        target = Path(path)
        refuse_existing(target)
        store = cls(target.with_name(f".actboost-{uuid.uuid4().hex[:12]}.tmp"))
        store.name = os.fspath(path)
        try:
            store.path.touch(exist_ok=False)
            store._migrate()
            with store.write():
                yield store
            refuse_existing(target)
            store.path.replace(target)
        except OSError as error:
            raise ActboostError(
                f"Cannot create {target}: {error.strerror or error}. "
                "Choose another place with `path=`."
            ) from error
        finally:
            if store.path.exists():
                store.path.unlink()

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Return a transaction that sees one state of the file. Keep it short: writers wait."""
        return self._transaction(write=False, counted=False)

    def write(self, *, counted: bool = True) -> AbstractContextManager[sqlite3.Connection]:
        """Return a transaction that is on disk when its block ends, or has changed nothing.

        A block within another joins it. The revision rises unless `counted` is false.
        """
        return self._transaction(write=True, counted=counted)

    def write_together(self, work: Callable[[], T]) -> T:
        """Run `work`, all or none, in one transaction with that of any other waiting threads.

        They then share one wait for the disk.
        """
        result: Future[T] = Future()
        self._waiting.append((work, result))
        with self._committing:
            if result.done():
                return result.result()
            group = [self._waiting.popleft() for _ in range(len(self._waiting))]
            try:
                with self.write() as db:
                    outcomes = [_attempt(db, each) for each, _ in group]
            except BaseException as error:  # Nothing was saved, and everyone must hear of it.
                outcomes = [(Future.set_exception, error)] * len(group)
            for (_, future), (settle, value) in zip(group, outcomes, strict=True):
                settle(future, value)
        return result.result()

    @property
    def writing(self) -> bool:
        """Whether this thread is within a write transaction."""
        return bool(getattr(self._local, "writing", False))

    def revision(self) -> int:
        """Return a number that rises with every change that any process commits."""
        return int(self.setting("revision"))

    def stamp(self) -> tuple[str, ...] | None:
        """Return a key for the file's contents, or None amid changes that may yet be rolled back.

        The revision would not do: two copies of a project can reach the same one.
        """
        with self.read() as db:
            if db.total_changes:
                return None
            query = "SELECT value FROM settings WHERE key IN ('revision', 'stamp', 'uuid')"
            return tuple(value for (value,) in db.execute(query))

    def setting(self, key: str) -> Any:
        """Return a setting, or None if it is not there."""
        with self.read() as db:
            found = db.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def set(self, **settings: Any) -> None:
        """Store settings."""
        with self.write() as db:
            db.executemany(
                "INSERT OR REPLACE INTO settings VALUES (?, ?)",
                [(key, json.dumps(value)) for key, value in settings.items()],
            )

    def _upgrade(self) -> None:
        """Migrate the file after a backup or, if it is read-only, a temporary copy of it."""
        try:
            self._migrate(backup=True)
        except (ActboostError, OSError) as error:
            if not _is_read_only(error):
                if isinstance(error, ActboostError):
                    raise
                raise ActboostError(
                    f"Cannot keep a copy of {self.name} before updating its format: "
                    f"{error.strerror}. Nothing was changed. Free some space and try again."
                ) from error
            scratch = tempfile.TemporaryDirectory(prefix="actboost-")
            copy = Store(Path(scratch.name, self.path.name))
            with closing(_connect(self.path)) as db:
                _copy_to(db, copy.path)
            copy._migrate()
            self._scratch = scratch

    def _migrate(self, *, backup: bool = False) -> None:
        version = -1
        while version < len(schema.MIGRATIONS):
            with self.write() as db:
                # Under the write lock, so that the copy is of the very state that is migrated.
                if backup and version < 0 and (old := schema.version(db)) < len(schema.MIGRATIONS):
                    db.execute(f"PRAGMA user_version = {old}")  # Fails if the file is read-only.
                    with closing(_connect(self.path)) as reader:
                        _keep_backup(reader, self.path, old)
                version = schema.migrate_one_step(db)

    def _leave_wal(self) -> None:
        """Go back to the rollback journal, if another program has switched the file to its log."""
        with suppress(sqlite3.Error), closing(self._connection()) as db:
            if db.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
                db.execute("PRAGMA journal_mode = DELETE")

    def _connection(self) -> sqlite3.Connection:
        if self._scratch is None:
            return _connect(self.path)
        db = _connect(Path(self._scratch.name, self.path.name))
        db.execute("PRAGMA query_only = ON")
        return db

    @contextmanager
    def _transaction(self, *, write: bool, counted: bool) -> Iterator[sqlite3.Connection]:
        outer = getattr(self._local, "db", None)
        if outer is not None:
            if write and not self.writing:
                raise RuntimeError("A write cannot begin within a read: it could deadlock.")
            yield outer
            return
        try:
            # Closing without a commit rolls back.
            with closing(self._connection()) as db:
                if write:
                    db.execute("PRAGMA synchronous = EXTRA")
                    db.execute("PRAGMA fullfsync = ON")  # On macOS, fsync leaves the drive's cache.
                    db.execute("PRAGMA foreign_keys = ON")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._local.db, self._local.writing = db, write
                yield db
                if counted and db.total_changes:
                    db.execute("UPDATE settings SET value = value + 1 WHERE key = 'revision'")
                    db.execute("UPDATE settings SET value = random() WHERE key = 'stamp'")
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            explained = self._explain(error)
            if explained is None:
                raise
            raise explained from error
        finally:
            self._local.db, self._local.writing = None, False

    def _explain(self, error: sqlite3.DatabaseError) -> ActboostError | None:
        """Put a failure that the user can mend into words."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._not_a_project()
        if code == sqlite3.SQLITE_CORRUPT:
            return self.damaged()
        cause = {
            sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
            sqlite3.SQLITE_IOERR: "the disk failed or is full. Check it and try again",
            sqlite3.SQLITE_BUSY: "another program keeps it locked. Close that and try again",
            sqlite3.SQLITE_READONLY: "it or its folder is read-only. Make both writable",
            sqlite3.SQLITE_CANTOPEN: "it has moved, or you lack permission. Check the file",
        }.get(code)
        if cause is None:
            return None
        return ActboostError(f"Cannot use {self.name}: {cause}. Nothing was changed.")

    def damaged(self) -> ActboostError:
        """Return the error for a file whose contents cannot be read."""
        return ActboostError(f"{self.name} is damaged or incomplete. Restore it from a copy.")

    def _not_a_project(self) -> ActboostError:
        beside = default_path(self.name)
        if beside != Path(self.name) and is_project(beside):
            return ActboostError(f"{self.name} is not an actboost project. Did you mean {beside}?")
        return ActboostError(
            f"{self.name} is not an actboost project. Make one from a table with `create()`."
        )


def refuse_existing(path: Path) -> None:
    """Raise unless a new project may be made at `path`."""
    if path.exists():
        raise ActboostError(
            f"{path} already exists, and is left as it is. Carry on with it, or name a new "
            "project with `path=`."
        )


def _attempt(db: sqlite3.Connection, work: Callable[[], Any]) -> tuple[Callable[..., None], Any]:
    """Run `work`, or roll back what it did. Return how to settle its future, and with what."""
    db.execute("SAVEPOINT work")
    try:
        return Future.set_result, work()
    except sqlite3.Error:  # It may have ended the whole transaction.
        raise
    except Exception as error:
        db.execute("ROLLBACK TO work")
        return Future.set_exception, error


def _is_read_only(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
    code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def file_uri(path: PurePath) -> str:
    """Return SQLite's URI for an absolute path. It allows no host, so a share joins the path."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


def _connect(path: Path) -> sqlite3.Connection:
    # mode=rw never creates a file, and falls back to reading one that is write-protected.
    uri = f"{file_uri(path.absolute())}?mode=rw"
    return sqlite3.connect(uri, uri=True, timeout=_LOCK_TIMEOUT, isolation_level=None)


def _copy_to(db: sqlite3.Connection, target: Path) -> None:
    """Write the database to `target`, in place of whatever is there."""
    target.write_bytes(b"")
    with closing(sqlite3.connect(target)) as copy:
        db.backup(copy)


def _keep_backup(db: sqlite3.Connection, path: Path, version: int) -> None:
    """Keep a copy beside the project, whole or not at all. No other backup is replaced."""
    draft = path.with_name(f".{path.name}.backup.tmp")
    try:
        _copy_to(db, draft)
        shutil.copymode(path, draft)
        for turn in count(1):
            number = "" if turn == 1 else f"-{turn}"
            backup = path.with_name(f"{path.name}.format-{version}{number}.bak")
            if not backup.exists() or filecmp.cmp(draft, backup, shallow=False):
                draft.replace(backup)
                return
    finally:
        if draft.exists():
            draft.unlink()
