"""What the owner of a team project can see and do. Only a hash of each link's token is stored."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import fold, quote_some
from actboost.project.batch_files import (
    answers_frame,
    batch_frame,
    read_typed,
    text_column,
    write_batch,
)
from actboost.project.ledger import Recorded
from actboost.project.reading import FilePath, notify
from actboost.project.storage.answers import RULING, is_owner, last_id
from actboost.project.storage.store import now
from actboost.project.team.consensus import Consensus, save_votes
from actboost.project.team.report import report

if TYPE_CHECKING:
    from actboost.project.project import Project

DEFAULT_OVERLAP = 0.1
# Where `actboost label` serves the page, until it has served it elsewhere.
_USUAL_ADDRESS = "http://127.0.0.1:8642"
_DEFAULT_PORTS = {"http": 80, "https": 443}
_TOKEN_BYTES = 24


class ProjectTeam:
    """The people who label a project. `Project.team` returns it.

    Examples
    --------
    >>> import tempfile
    >>> from actboost import Project
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     project = Project.create([[0.1], [0.5], [0.9]], f"{folder}/p.actboost", team=True)
    ...     for who, label in [("ann", "low"), ("bob", "low"), ("cy", "high")]:
    ...         _ = project.teach({1: label}, who=who)
    ...     project.labels, project.team().report()["conflicts"]
    ({'1': 'low'}, 1)
    """

    def __init__(self, project: "Project") -> None:
        self._project, self._store, self._ledger = project, project.store, project.ledger

    def start(
        self, overlap: float | None, set_aside: Sequence[str] = (), restore: Sequence[str] = ()
    ) -> None:
        """Make the project a team's, if it is not, and change what is given, all or nothing."""
        if overlap is not None and not (isinstance(overlap, Real) and 0 <= overlap <= 1):
            raise ActboostError(
                f"The overlap is a share from 0 to 1, as in `overlap=0.2`, not {overlap!r}."
            )
        if self._ledger.is_team and overlap is None and not (set_aside or restore):
            return
        with self._store.write() as db:
            if not self._ledger.is_team:
                self._store.set(resolver="team", team_since=last_id(db), overlap=DEFAULT_OVERLAP)
            if overlap is not None:
                self._store.set(overlap=float(overlap))
            for name in set_aside:
                self.set_aside(name)
            for name in restore:
                self.restore(name)

    def report(self) -> dict[str, Any]:
        """Return what `actboost team --json` prints: agreement, each person's figures and more."""
        found = report(self._consensus(), self._ledger.task, self._invited())
        return {"overlap": self._store.setting("overlap"), **found}

    def conflicts(self, output: FilePath | None = None, *, raw: bool = False) -> pl.DataFrame:
        """Return the rows on which people differ and nobody has ruled, the least sure first.

        Fill in `label` and pass the table to `Project.teach`, which takes each label as a ruling.

        Parameters
        ----------
        output, raw
            As for `Project.next`.
        """
        team = self._consensus()
        frame = batch_frame(
            self._project,
            team.conflicts,
            text_column("team_answers", map(team.said, team.conflicts)),
            text_column("resolved", (team.in_force[row].label for row in team.conflicts)),
            text_column("label", [""] * len(team.conflicts)),
        )
        return write_batch(self._project, frame, output, raw)

    def settle(self, labels: Mapping[Any, Any]) -> Recorded:
        """Rule on rows. A ruling stands whatever anyone answers, until it is undone or replaced.

        Parameters
        ----------
        labels
            The right label for each `row_id`.
        """
        rows, (read, notes) = self._project.rows.find(labels), read_typed(self._project, labels)
        notify(notes)
        texts = dict(zip(rows, map(str, labels.values()), strict=True))
        return self._ledger.record(rows, read, reason=RULING, texts=texts)

    def set_aside(self, name: str) -> None:
        """Stop counting the answers of the person `name`. They are kept for `restore`."""
        self._count(name, counted=False)

    def restore(self, name: str) -> None:
        """Count the answers of the person `name` again."""
        self._count(name, counted=True)

    def invite(self, name: str, public_url: str | None = None) -> str:
        """Return a person's link to the page. It replaces any earlier one, and is not stored.

        Parameters
        ----------
        name
            The name under which their answers are saved.
        public_url
            The page's address. By default, where the team's page was last served.
        """
        name = self._ledger.spelling(name)
        if not name or not name.isprintable():
            raise ActboostError(f"{name!r} is no name. Give one of printable characters.")
        if is_owner(name):
            raise ActboostError(
                f"{name!r} is your own login name, so that link could read and change your "
                "answers. Invite them under another name."
            )
        address = public_origin(public_url or self._store.setting("address") or _USUAL_ADDRESS)
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        with self._store.write() as db:
            self.serve_at(address)
            db.execute("REPLACE INTO invitations VALUES (?, ?, ?)", (name, _hash(token), now()))
        return f"{address}/?token={token}"

    def revoke(self, name: str) -> None:
        """Make the link of the person `name` stop working at once. Their answers stay."""
        with self._store.write() as db:
            name = self._ledger.spelling(name)
            if not db.execute("DELETE FROM invitations WHERE name = ?", (name,)).rowcount:
                invited = quote_some(self._invited(), 20) or "nobody"
                raise ActboostError(f"{name!r} has no link to revoke. Invited: {invited}.")

    def serve_at(self, address: str) -> str | None:
        """Note the page's `address` for later links. Return that of earlier ones, if it differs."""
        earlier = self._store.setting("address") or _USUAL_ADDRESS
        if earlier == address:
            return None
        self._store.set(address=address)
        return str(earlier) if self._invited() else None

    def _invited(self) -> list[str]:
        with self._store.read() as db:
            return [name for (name,) in db.execute("SELECT name FROM invitations ORDER BY name")]

    def _consensus(self) -> Consensus:
        team = self._ledger.state().team
        assert team is not None
        return team

    def _count(self, name: str, *, counted: bool) -> None:
        with self._store.write() as db:
            people, name = self._ledger.people(), self._ledger.spelling(name)
            if name not in people:
                known = quote_some(sorted(people, key=fold), 20) or "none yet"
                raise ActboostError(f"Nobody here is called {name!r}. The names are {known}.")
            aside = set(self._store.setting("set_aside") or ())
            self._store.set(set_aside=sorted(aside - {name} if counted else aside | {name}))
            save_votes(db, None)  # The model learnt from the answers that counted then.


def team(
    project: "Project",
    overlap: float | None = None,
    *,
    set_aside: Iterable[str] = (),
    restore: Iterable[str] = (),
) -> ProjectTeam:
    """Make this a team's project, if it is not yet, and return the team.

    Each person's latest answer to a row is then a vote, weighed by how often they seem right.

    Parameters
    ----------
    overlap
        The share of rows that go to a second person, to measure agreement; at first 0.1.
    set_aside, restore
        People whose answers stop counting, or count again. An unknown name changes nothing.
    """
    team = ProjectTeam(project)
    team.start(overlap, [*set_aside], [*restore])
    return team


def invited(project: "Project", token: str) -> str | None:
    """Return the person whose link has this `token`, unless it is unknown or revoked."""
    with project.store.read() as db:
        query = "SELECT name FROM invitations WHERE token_hash = ?"
        found = db.execute(query, (_hash(token),)).fetchone()
    # Whoever serves the page is the owner, and need not be the user who made the link.
    return found[0] if found and not is_owner(found[0]) else None


def all_answers(
    project: "Project", output: FilePath | None = None, *, raw: bool = False
) -> pl.DataFrame:
    """Return each person's latest label for each row, with the row's `resolved` label.

    The other columns are `row_id`, `who`, `label`, `counted`, `reason` and `time`.
    """
    labels, opinions = project.ledger.state().labels, project.ledger.opinions()
    given = [a for a in (*opinions.given, *opinions.rulings.values()) if a.label is not None]
    given.sort(key=lambda answer: (answer.row, answer.id))
    counted = [a.reason == RULING or a.who not in opinions.set_aside for a in given]
    frame = answers_frame(project, given, "who", "label", "reason", "time")
    frame.insert_column(3, text_column("resolved", (labels.get(a.row) for a in given)))
    frame.insert_column(4, pl.Series("counted", counted, pl.Boolean))
    project.outputs.write(frame, output, raw=raw)
    return frame


def public_origin(url: str) -> str:
    """Return an address as a browser writes it in `Origin`: lower case, with no default port."""
    try:
        parts = urlsplit(url.strip())
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        name = ""
    if not name or parts.scheme not in _DEFAULT_PORTS or parts.path.strip("/") or parts.query:
        raise ActboostError(
            f"{url!r} is not an address for the page. Give a scheme and a name with no path, as in "
            '`public_url="https://label.example.org"`.'
        )
    suffix = "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{f'[{name}]' if ':' in name else name}{suffix}"


def _hash(token: str) -> str:
    # A token is 192 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
