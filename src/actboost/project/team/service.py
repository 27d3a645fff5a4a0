"""`ProjectTeam`: what the owner of a team project can see and do."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import fold, quote_some
from actboost.project.core import Core
from actboost.project.ledger import Recorded
from actboost.project.reading import FilePath, notify
from actboost.project.storage import answers
from actboost.project.storage.answers import RULING
from actboost.project.team.consensus import Consensus, save_votes
from actboost.project.team.invitations import Invitations, is_owner, public_origin
from actboost.project.team.report import conflicts_table, report

DEFAULT_OVERLAP = 0.1
# Where `actboost label` serves the page, until it has served it elsewhere.
_USUAL_ADDRESS = "http://127.0.0.1:8642"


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

    def __init__(self, core: Core) -> None:
        self._core, self._invitations = core, Invitations(core.store)

    def start(
        self, overlap: float | None, set_aside: Sequence[str] = (), restore: Sequence[str] = ()
    ) -> None:
        """Make the project a team's, if it is not, and change what is given, all or nothing."""
        if overlap is not None and not (isinstance(overlap, Real) and 0 <= overlap <= 1):
            raise ActboostError(
                f"The overlap is a share from 0 to 1, as in `overlap=0.2`, not {overlap!r}."
            )
        if self._core.ledger.is_team and overlap is None and not (set_aside or restore):
            return
        with self._core.store.write() as db:
            if not self._core.ledger.is_team:
                since = answers.last_id(db)
                self._core.store.set(resolver="team", team_since=since, overlap=DEFAULT_OVERLAP)
            if overlap is not None:
                self._core.store.set(overlap=float(overlap))
            for name in set_aside:
                self.set_aside(name)
            for name in restore:
                self.restore(name)

    def report(self) -> dict[str, Any]:
        """Return what `actboost team --json` prints: agreement, each person's figures and more."""
        found = report(self._consensus(), self._core.ledger.task, self._invitations.names())
        return {"overlap": self._core.store.setting("overlap"), **found}

    def conflicts(self, output: FilePath | None = None, *, raw: bool = False) -> pl.DataFrame:
        """Return the rows on which people differ and nobody has ruled, the least sure first.

        Fill in `label` and pass the table to `Project.teach`, which takes each label as a ruling.

        Parameters
        ----------
        output, raw
            As for `Project.next`.
        """
        frame = conflicts_table(self._core.files, self._consensus())
        self._core.outputs.write(frame, output, raw=raw, batch=True)
        return frame

    def settle(self, labels: Mapping[Any, Any]) -> Recorded:
        """Rule on rows. A ruling stands whatever anyone answers, until it is undone or replaced.

        Parameters
        ----------
        labels
            The right label for each `row_id`.
        """
        rows, (read, notes) = self._core.rows.find(labels), self._core.files.typed(labels)
        notify(notes)
        texts = dict(zip(rows, map(str, labels.values()), strict=True))
        return self._core.ledger.record(rows, read, reason=RULING, texts=texts)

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
        name = self._core.ledger.spelling(name)
        if not name or not name.isprintable():
            raise ActboostError(f"{name!r} is no name. Give one of printable characters.")
        if is_owner(name):
            raise ActboostError(
                f"{name!r} is your own login name, so that link could read and change your "
                "answers. Invite them under another name."
            )
        address = public_origin(public_url or self._core.store.setting("address") or _USUAL_ADDRESS)
        if public_url:
            self.serve_at(address)
        return f"{address}/?token={self._invitations.issue(name)}"

    def revoke(self, name: str) -> None:
        """Make the link of the person `name` stop working at once. Their answers stay."""
        self._invitations.revoke(self._core.ledger.spelling(name))

    def serve_at(self, address: str) -> str | None:
        """Note the page's `address` for later links. Return that of earlier ones, if it differs."""
        earlier = self._core.store.setting("address") or _USUAL_ADDRESS
        if earlier == address:
            return None
        self._core.store.set(address=address)
        return str(earlier) if self._invitations.names() else None

    def _consensus(self) -> Consensus:
        team = self._core.ledger.state().team
        assert team is not None
        return team

    def _count(self, name: str, *, counted: bool) -> None:
        with self._core.store.write() as db:
            people, name = answers.people(db), self._core.ledger.spelling(name)
            if name not in people:
                known = quote_some(sorted(people, key=fold), 20) or "none yet"
                raise ActboostError(f"Nobody here is called {name!r}. The names are {known}.")
            aside = set(self._core.store.setting("set_aside") or ())
            self._core.store.set(set_aside=sorted(aside - {name} if counted else aside | {name}))
            # The model learnt from the answers that counted then.
            save_votes(db, None)
