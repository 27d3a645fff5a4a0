"""The formats of the project file, as the steps that lead from each to the next.

A released step never changes. To change the format, append a step, add a fixture of the new format
to the tests, and describe it in docs/reference/project-format.md.
"""

import sqlite3
from collections.abc import Callable

from actboost.project.storage import format_3

APPLICATION_ID = int.from_bytes(b"ACTB", "big")

FORMAT_1 = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "INSERT INTO settings VALUES ('revision', '0')",
    """CREATE TABLE chunks (
        first_row INTEGER PRIMARY KEY,
        n_rows INTEGER NOT NULL,
        source TEXT NOT NULL,
        time TEXT NOT NULL,
        reading TEXT NOT NULL,
        ids BLOB NOT NULL,
        cells BLOB NOT NULL
    )""",
    """CREATE TABLE embeddings (
        first_row INTEGER PRIMARY KEY REFERENCES chunks,
        vectors BLOB NOT NULL
    )""",
    """CREATE TABLE classes (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        declared INTEGER NOT NULL,
        merged_into INTEGER REFERENCES classes
    )""",
    """CREATE TABLE steps (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        who TEXT NOT NULL,
        undoable INTEGER NOT NULL,
        key TEXT UNIQUE,
        undone TEXT
    )""",
    """CREATE TABLE answers (
        id INTEGER PRIMARY KEY,
        step INTEGER NOT NULL REFERENCES steps,
        row INTEGER NOT NULL,
        action TEXT NOT NULL CHECK (action IN ('label', 'skip', 'clear')),
        class INTEGER REFERENCES classes CHECK ((class IS NOT NULL) = (action = 'label')),
        given TEXT,
        reason TEXT NOT NULL
    )""",
    "CREATE INDEX answers_by_row ON answers (row)",
    "CREATE INDEX answers_by_step ON answers (step)",
    """CREATE VIEW current_answers AS
        SELECT * FROM answers WHERE action != 'clear' AND id IN (
            SELECT max(answers.id) FROM answers JOIN steps ON steps.id = step
            WHERE undone IS NULL GROUP BY row
        )""",
    """CREATE TABLE batches (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        reason TEXT NOT NULL,
        after_answer INTEGER NOT NULL
    )""",
    """CREATE TABLE handouts (
        id INTEGER PRIMARY KEY,
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        row INTEGER NOT NULL
    )""",
    "CREATE TABLE cache (key TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL)",
    """CREATE TABLE audits (
        id INTEGER PRIMARY KEY,         -- from 1; audit k has 1/(k(k+1)) of the error budget
        time TEXT NOT NULL,
        target REAL NOT NULL,           -- the accuracy to prove; may change during the audit
        confidence REAL NOT NULL,       -- for all of the project's audits together
        after_answer INTEGER NOT NULL,  -- the last answers.id when the predictions were frozen
        classes TEXT NOT NULL,          -- JSON list of classes.id, one for each probability
        drawn INTEGER NOT NULL          -- how many rows of the random order have been handed out
    )""",
    """CREATE TABLE audit_predictions (
        audit INTEGER NOT NULL REFERENCES audits ON DELETE CASCADE,
        first_draw INTEGER NOT NULL,    -- where this piece starts in the random order, from 0
        rows BLOB NOT NULL,             -- little-endian int64 positions, in the order of drawing
        probabilities BLOB NOT NULL,    -- little-endian float32, rows by classes, row after row
        PRIMARY KEY (audit, first_draw)
    )""",
)

# Format 2 adds tasks, teams, reservations, guesses and goals.
FORMAT_2 = (
    """INSERT INTO settings VALUES
        ('task', '"class"'), ('resolver', '"latest"'), ('stamp', '0')""",
    "ALTER TABLE classes ADD COLUMN key TEXT",
    "ALTER TABLE classes ADD COLUMN description TEXT",
    "ALTER TABLE steps ADD COLUMN login TEXT",
    "ALTER TABLE steps ADD COLUMN session TEXT",
    "ALTER TABLE steps ADD COLUMN from_file INTEGER",
    "ALTER TABLE steps ADD COLUMN part_of INTEGER REFERENCES steps",
    "CREATE INDEX steps_by_person ON steps (who)",
    # SQLite cannot change a constraint in place, so the answers are copied to a new table.
    "DROP VIEW current_answers",
    "ALTER TABLE answers RENAME TO answers_1",
    """CREATE TABLE answers (
        id INTEGER PRIMARY KEY,
        step INTEGER NOT NULL REFERENCES steps,
        row INTEGER NOT NULL,
        action TEXT NOT NULL CHECK (action IN ('label', 'confirm', 'skip', 'clear')),
        class INTEGER REFERENCES classes,
        given TEXT,
        reason TEXT NOT NULL,
        value TEXT,
        CHECK ((class IS NOT NULL) + (value IS NOT NULL) = (action IN ('label', 'confirm')))
    )""",
    "INSERT INTO answers SELECT *, NULL FROM answers_1",
    "DROP TABLE answers_1",
    "CREATE INDEX answers_by_row ON answers (row)",
    "CREATE INDEX answers_by_step ON answers (step)",
    "CREATE INDEX answers_by_class ON answers (class)",
    "CREATE INDEX answers_with_value ON answers (id) WHERE value NOT NULL",
    "ALTER TABLE audits ADD COLUMN tolerance TEXT",
    """CREATE VIEW current_answers AS
        SELECT a.* FROM answers AS a JOIN steps ON steps.id = a.step
        WHERE steps.undone IS NULL AND a.action != 'clear' AND NOT EXISTS (
            SELECT 1 FROM answers AS later JOIN steps AS s ON s.id = later.step
            WHERE later.row = a.row AND later.id > a.id AND s.undone IS NULL AND (
                NOT EXISTS (SELECT 1 FROM settings WHERE key = 'resolver' AND value = '"team"')
                OR later.reason = 'ruling' AND (a.reason = 'ruling' OR later.action = 'clear')
                OR s.who = steps.who AND 'ruling' NOT IN (a.reason, later.reason)
            )
        )""",
    "ALTER TABLE batches ADD COLUMN who TEXT",
    "ALTER TABLE batches ADD COLUMN session TEXT",
    "ALTER TABLE batches ADD COLUMN expires REAL",
    "ALTER TABLE handouts ADD COLUMN own_reason TEXT",
    "CREATE INDEX handouts_by_batch ON handouts (batch)",
    """CREATE TABLE outputs (
        id INTEGER PRIMARY KEY,
        name TEXT,
        digest TEXT,
        after_answer INTEGER NOT NULL,
        predictions BLOB
    )""",
    """CREATE TABLE guess_sources (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        definition TEXT NOT NULL,
        after_answer INTEGER NOT NULL,
        digest TEXT NOT NULL,
        entries BLOB NOT NULL
    )""",
    """CREATE TABLE goals (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        settings TEXT NOT NULL,
        classes TEXT NOT NULL,
        version TEXT NOT NULL,
        ended TEXT,
        state BLOB NOT NULL
    )""",
    """CREATE TABLE invitations (
        name TEXT PRIMARY KEY,
        token_hash TEXT NOT NULL UNIQUE,
        time TEXT NOT NULL
    )""",
    """CREATE TABLE model_votes (
        after_answer INTEGER NOT NULL,
        rows BLOB NOT NULL,
        classes TEXT NOT NULL,
        probabilities BLOB NOT NULL,
        outvoted TEXT NOT NULL
    )""",
)

# Entry i holds the statements that turn format i into format i + 1. Format 0 is an empty file.
MIGRATIONS: list[tuple[str | Callable[[sqlite3.Connection], None], ...]] = [
    FORMAT_1,
    FORMAT_2,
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
