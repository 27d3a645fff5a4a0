"""The part of the step to format 3 that turns audits into goals, and rechecks old proofs.

Format 2 let a few things make a claim false that format 3 does not. A proof that they may have
touched begins anew, or loses what they gave it, and the goal says why.
"""

import io
import json
import sqlite3
import uuid
from typing import Any

import numpy as np
import polars as pl

_HIDDEN_BY_MERGE = (
    "Classes were merged after this audit drew its rows. An earlier version then counted some "
    "wrong predictions as right. They count against the claim again."
)
_TABLES = (
    "ALTER TABLE goals RENAME TO goals_2",
    """CREATE TABLE goals (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        settings TEXT NOT NULL,
        version TEXT NOT NULL,
        ended TEXT,
        verdict TEXT,
        note TEXT,
        after_answer INTEGER,
        state BLOB NOT NULL
    )""",
    """CREATE TABLE draws (
        goal INTEGER NOT NULL REFERENCES goals ON DELETE CASCADE,
        row INTEGER NOT NULL,
        after_answer INTEGER NOT NULL,
        PRIMARY KEY (goal, row)
    ) WITHOUT ROWID""",
)
_LABELS = """SELECT a.id, row, class, value FROM answers AS a JOIN steps ON steps.id = step
    WHERE action = 'label' AND undone IS NULL ORDER BY a.id"""


class _File:
    """What the conversion needs to know of the rest of the file."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.settings = {k: json.loads(v) for k, v in db.execute("SELECT key, value FROM settings")}
        self.n_rows = db.execute("SELECT sum(n_rows) FROM chunks").fetchone()[0]
        self.last_answer = db.execute("SELECT coalesce(max(id), 0) FROM answers").fetchone()[0]
        classes = db.execute("SELECT id, name, coalesce(merged_into, id) FROM classes").fetchall()
        self.home = {id_: home for id_, _, home in classes}
        spelled = {id_: name for id_, name, _ in classes}
        self.names = {id_: spelled[home] for id_, home in self.home.items()}
        # Each label that is not undone, with the ids that its classes had when it was given.
        self.labels = [
            (id_, row, {class_} if class_ else _tags_in(value))
            for id_, row, class_, value in db.execute(_LABELS)
        ]

    def merged_away(self, ids: set[int]) -> bool:
        """Tell whether any of these classes has since been merged into another."""
        return any(self.home[id_] != id_ for id_ in ids)

    def add(self, state: dict[str, Any], draws: dict[int, int], **record: Any) -> None:
        """Store a goal, with the last answer before each of its draws."""
        record |= {"settings": json.dumps(record["settings"]), "version": uuid.uuid4().hex}
        record["state"] = _packed(state)
        marks = ", ".join("?" * len(record))
        query = f"INSERT INTO goals ({', '.join(record)}) VALUES ({marks})"
        id_ = self.db.execute(query, list(record.values())).lastrowid
        self.db.executemany(
            "INSERT INTO draws VALUES (?, ?, ?)", [(id_, *d) for d in draws.items()]
        )


def convert_goals(db: sqlite3.Connection) -> None:
    """Put the goals and the audits into one table."""
    for statement in _TABLES:
        db.execute(statement)
    if db.execute("SELECT 1 FROM goals_2 UNION SELECT 1 FROM audits").fetchone():
        file = _File(db)
        _convert_proofs(file)
        _convert_audits(file)
    for table in ("goals_2", "audit_predictions", "audits"):
        db.execute(f"DROP TABLE {table}")
    db.execute("DELETE FROM settings WHERE key = 'goal_after_audit'")
    db.execute("DELETE FROM batches WHERE reason = 'audit' AND session IS NOT NULL")


def _convert_proofs(file: _File) -> None:
    query = "SELECT id, time, kind, settings, classes, ended, state FROM goals_2 ORDER BY id"
    records: list[Any] = [
        (*rest, _unpacked(blob)) for *rest, blob in file.db.execute(query).fetchall()
    ]
    drawn = {id_: _drawn_in(state) for id_, *_, state in records}
    first_answers: dict[int, int] = {}
    for id_, row, _ in file.labels:
        first_answers.setdefault(row, id_)
    # When each draw was made is not stored, but it was before the row's first answer.
    times = {
        id_: {row: first_answers.get(row, file.last_answer + 1) - 1 for row in rows}
        for id_, rows in drawn.items()
    }
    for id_, time, kind, text, classes, ended, state in records:
        then = {int(key): name for key, name in json.loads(classes).items()}
        settings = _renamed(state, json.loads(text), {n: file.names[i] for i, n in then.items()})
        began, note = min(times[id_].values(), default=None), None
        others = [min(each.values()) for other, each in times.items() if each and other != id_]
        if began is not None and any(first < max(times[id_].values()) for first in others):
            _restart(state, "it had reused the random numbers of an earlier proof")
        elif began is not None and _merged_since(file, began, then, settings.get("wanted")):
            _restart(state, "classes were merged after its rows were drawn")
        if "offsets" in state and (n := _separate_false_copies(file, state)):
            note = (
                f"An earlier version took {n:,} of the rows for copies of others, though they may "
                "differ. They now count as unread."
            )
        facts = {"id": id_, "time": time, "kind": kind, "settings": settings, "ended": ended}
        after = began if state["json"]["state"].get("exposure") else None
        file.add(state, times[id_], note=note, after_answer=after, **facts)


def _renamed(state: dict[str, Any], settings: dict[str, Any], names: dict[str, str]) -> Any:
    """Give a goal today's names for its classes. Format 2 did that each time it was loaded."""

    def renamed(label: Any) -> Any:
        if isinstance(label, list):
            return sorted({names.get(tag, tag) for tag in label})
        return names.get(label, label)

    if "values" in (stored := state["json"]["state"]):
        stored["values"] = list(map(renamed, stored["values"]))
    if "wanted" in settings:
        settings["wanted"] = renamed(settings["wanted"])
        state["json"]["subject"] = f"find {settings['wanted']}"
    return settings


def _drawn_in(state: dict[str, Any]) -> list[int]:
    return np.flatnonzero(state["stakes"][2]).tolist() if "stakes" in state else []


def _merged_since(file: _File, began: int, then: dict[int, str], wanted: str | None) -> bool:
    """Tell whether classes were merged after a proof's first draw; for a search, its own class.

    Either the goal was last written before the merge, or an answer since names a merged class.
    """
    ids = [id_ for id_ in then if wanted in (None, file.names[id_])]
    if len({then[id_] for id_ in ids}) > len({file.names[id_] for id_ in ids}):
        return True
    return any(id_ > began and file.merged_away(named & {*ids}) for id_, _, named in file.labels)


def _restart(state: dict[str, Any], reason: str) -> None:
    state["stakes"] = np.zeros_like(state["stakes"])
    state["json"]["state"] |= {"exposure": 0.0, "n_rounds": 0, "restarts": [reason]}
    if "periods" in state:
        state["periods"], state["joined"] = np.zeros((0, 3)), np.full_like(state["joined"], np.inf)
    else:
        state["json"]["state"]["frozen_at"] = -1


def _separate_false_copies(file: _File, state: dict[str, Any]) -> int:
    """Stop taking rows for copies unless they are surely one thing, and count those rows."""
    if not (offsets := state["offsets"]).any():
        return 0
    from actboost.features.copies import originals

    chunks = file.db.execute("SELECT cells FROM chunks ORDER BY first_row")
    parts = [pl.read_parquet(io.BytesIO(blob)) for (blob,) in chunks]
    cells = pl.concat(parts, how="diagonal_relaxed")[: len(offsets)]
    types = {c["name"]: c["type"] for c in file.settings["columns"] if c["type"] != "ignore"}
    first, rows = originals(cells, types), np.arange(len(offsets))
    false = first != first[rows - offsets]
    state["offsets"] = np.where(false, 0, offsets)
    return int(false.sum())


def _convert_audits(file: _File) -> None:
    query = "SELECT id, time, target, confidence, after_answer, classes, drawn, tolerance"
    audits = file.db.execute(f"{query} FROM audits ORDER BY id").fetchall()
    for number, time, target, confidence, after, classes, n_drawn, tolerance in audits:
        query = (
            "SELECT rows, probabilities FROM audit_predictions WHERE audit = ? ORDER BY first_draw"
        )
        pieces, ids = file.db.execute(query, (number,)).fetchall(), json.loads(classes)
        order = np.frombuffer(b"".join(rows for rows, _ in pieces), "<i8")
        values = np.frombuffer(b"".join(p for _, p in pieces), "<f4" if ids else "<f8")
        scores, drawn = values.reshape(len(order), -1), order[:n_drawn].tolist()
        hidden = _hidden_errors(file, after, ids, dict(zip(drawn, scores, strict=False)))
        stored = {
            "seed": file.settings["seed"],
            "merged_errors": hidden,
            "classes": [file.names[id_] for id_ in ids],
            "n_drawn": n_drawn,
            "earlier": [[], [], []],  # `after_answer` tells the earlier labels from the later
        }
        subject = " ".join(filter(None, ["audit", str(number), tolerance]))
        head = {"subject": subject, "n_rows": file.n_rows, "state": stored}
        settings = {"target": target, "confidence": confidence, "number": number}
        is_current = number == audits[-1][0] and _takes_over(file, after, drawn, time)
        file.add(
            {"json": head, "order": order, "scores": scores},
            _audit_draws(file, after, drawn),
            time=time,
            kind="audit",
            settings=settings | ({"tolerance": tolerance} if tolerance else {}),
            ended=None if is_current else time,
            note=_HIDDEN_BY_MERGE if hidden else None,
            after_answer=after,
        )


def _audit_draws(file: _File, after: int, drawn: list[int]) -> dict[int, int]:
    """Return the last answer before each draw. A skip on another screen did not count as one."""
    query = "SELECT row, id FROM answers WHERE id > ? AND action = 'skip' AND reason != 'audit'"
    skips = dict(file.db.execute(f"{query} ORDER BY id", (after,)).fetchall())
    return {row: skips.get(row, after) for row in drawn}


def _hidden_errors(file: _File, after: int, ids: list[int], scores: dict[int, Any]) -> list[int]:
    """Return the drawn rows whose prediction was wrong until two classes were merged."""
    homes, hidden = [file.home[id_] for id_ in ids], {}
    for answer, row, given in file.labels if ids else ():
        if answer > after and (p := scores.get(row)) is not None:
            # After the probabilities of tags comes the cut above which a tag is predicted.
            columns = np.flatnonzero(p[:-1] > p[-1]) if len(p) > len(ids) else [p.argmax()]
            said = {ids[column] for column in columns}
            agree = {file.home[id_] for id_ in said} == {file.home[id_] for id_ in given}
            twice = any(homes.count(file.home[id_]) > 1 for id_ in said ^ given)
            hidden[row] = agree and (twice or file.merged_away(given - said))
    return sorted(row for row, is_hidden in hidden.items() if is_hidden)


def _takes_over(file: _File, after: int, drawn: list[int], time: str) -> bool:
    """Tell whether the last audit is the project's goal, and if so end the other goal.

    It is, unless a goal was set later, or the labelling went back to a goal that was set before.
    """
    if file.settings.get("goal_after_audit"):
        return False
    earlier, asked = {row for id_, row, _ in file.labels if id_ <= after}, set(drawn)
    went_on = any(row not in asked and row not in earlier for _, row, _ in file.labels)
    if went_on and file.db.execute("SELECT 1 FROM goals WHERE ended IS NULL").fetchone():
        return False
    file.db.execute("UPDATE goals SET ended = ? WHERE ended IS NULL", (time,))
    return True


def _tags_in(value: str) -> set[int]:
    stored = json.loads(value)
    return set(stored["tags"]) if isinstance(stored, dict) else set()


def _unpacked(blob: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(blob), allow_pickle=False) as archive:
        return dict(archive) | {"json": json.loads(archive["json"].tobytes())}


def _packed(state: dict[str, Any]) -> bytes:
    text, data = json.dumps(state["json"]).encode(), io.BytesIO()
    arrays: dict[str, Any] = state | {"json": np.frombuffer(text, np.uint8)}
    np.savez_compressed(data, **arrays)
    return data.getvalue()
