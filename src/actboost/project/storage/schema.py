"""The formats of the project file, as the steps that lead from each to the next.

A released step never changes. To change the format, append a step, add a fixture of the new format
to the tests, and describe it in docs/reference/project-format.md.
"""

import sqlite3
from collections.abc import Callable

from actboost.project.storage import format_1, format_2, format_3

APPLICATION_ID = format_1.APPLICATION_ID

# Entry i holds the statements that turn format i into format i + 1. Format 0 is an empty file.
MIGRATIONS: list[tuple[str | Callable[[sqlite3.Connection], None], ...]] = [
    format_1.STATEMENTS,
    format_2.STATEMENTS,
    format_3.STATEMENTS,
]


def version(db: sqlite3.Connection) -> int:
    """Return the file's format."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate_one_step(db: sqlite3.Connection) -> int:
    """Advance by one format within the caller's transaction, and return the format reached."""
    # Read again under the write lock: another process may have got here first.
    found = version(db)
    if found >= len(MIGRATIONS):
        return found
    for statement in MIGRATIONS[found]:
        if isinstance(statement, str):
            db.execute(statement)
        else:
            statement(db)
    db.execute(f"PRAGMA user_version = {found + 1}")
    return found + 1
