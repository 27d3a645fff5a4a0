"""`ProjectTeam`: what the owner of a team project can see and do."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import fold, quote_some
from actboost.project.batch_files import read_typed
from actboost.project.ledger import Recorded
from actboost.project.reading import FilePath, notify
from actboost.project.storage import answers
from actboost.project.storage.answers import RULING
from actboost.project.team.consensus import Consensus, save_votes
from actboost.project.team.invitations import Invitations, is_owner, public_origin
from actboost.project.team.report import answers_table, conflicts_table, report

if TYPE_CHECKING:
    from actboost.project.project import Project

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

    def __init__(self, project: "Project") -> None:
        self._project, self._invitations = project, Invitations(project.store)

    def start(
        self, overlap: float | None, set_aside: Sequence[str] = (), restore: Sequence[str] = ()
    ) -> None:
        """Make the project a team's, if it is not, and change what is given, all or nothing."""
        if overlap is not None and not (isinstance(overlap, Real) and 0 <= overlap <= 1):
            raise ActboostError(
                f"The overlap is a share from 0 to 1, as in `overlap=0.2`, not {overlap!r}."
            )
        if self._project.ledger.is_team and overlap is None and not (set_aside or restore):
            return
        with self._project.store.write() as db:
            if not self._project.ledger.is_team:
                since = answers.last_id(db)
                self._project.store.set(resolver="team", team_since=since, overlap=DEFAULT_OVERLAP)
            if overlap is not None:
                self._project.store.set(overlap=float(overlap))
            for name in set_aside:
                self.set_aside(name)
            for name in restore:
                self.restore(name)

    def report(self) -> dict[str, Any]:
        """Return what `actboost team --json` prints: agreement, each person's figures and more."""
        found = report(self._consensus(), self._project.ledger.task, self._invitations.names())
        return {"overlap": self._project.store.setting("overlap"), **found}

    def conflicts(self, output: FilePath | None = None, *, raw: bool = False) -> pl.DataFrame:
        """Return the rows on which people differ and nobody has ruled, the least sure first.

        Fill in `label` and pass the table to `Project.teach`, which takes each label as a ruling.

        Parameters
        ----------
        output, raw
            As for `Project.next`.
        """
        frame = conflicts_table(self._project, self._consensus())
        self._project.outputs.write(frame, output, raw=raw, batch=True)
        return frame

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
        return self._project.ledger.record(rows, read, reason=RULING, texts=texts)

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
        name = self._project.ledger.spelling(name)
        if not name or not name.isprintable():
            raise ActboostError(f"{name!r} is no name. Give one of printable characters.")
        if is_owner(name):
            raise ActboostError(
                f"{name!r} is your own login name, so that link could read and change your "
                "answers. Invite them under another name."
            )
        address = public_origin(
            public_url or self._project.store.setting("address") or _USUAL_ADDRESS
        )
        if public_url:
            self.serve_at(address)
        return f"{address}/?token={self._invitations.issue(name)}"

    def revoke(self, name: str) -> None:
        """Make the link of the person `name` stop working at once. Their answers stay."""
        self._invitations.revoke(self._project.ledger.spelling(name))

    def serve_at(self, address: str) -> str | None:
        """Note the page's `address` for later links. Return that of earlier ones, if it differs."""
        earlier = self._project.store.setting("address") or _USUAL_ADDRESS
        if earlier == address:
            return None
        self._project.store.set(address=address)
        return str(earlier) if self._invitations.names() else None

    def _consensus(self) -> Consensus:
        team = self._project.ledger.state().team
        assert team is not None
        return team

    def _count(self, name: str, *, counted: bool) -> None:
        with self._project.store.write() as db:
            people, name = answers.people(db), self._project.ledger.spelling(name)
            if name not in people:
                known = quote_some(sorted(people, key=fold), 20) or "none yet"
                raise ActboostError(f"Nobody here is called {name!r}. The names are {known}.")
            aside = set(self._project.store.setting("set_aside") or ())
            self._project.store.set(set_aside=sorted(aside - {name} if counted else aside | {name}))
            # The model learnt from the answers that counted then.
            save_votes(db, None)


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
    return Invitations(project.store).holder(token)


def all_answers(
    project: "Project", output: FilePath | None = None, *, raw: bool = False
) -> pl.DataFrame:
    """Return each person's latest label for each row, with the row's `resolved` label.

    The other columns are `row_id`, `who`, `label`, `counted`, `reason` and `time`.
    """
    ledger = project.ledger
    frame = answers_table(project.rows, ledger.state(), ledger.opinions())
    project.outputs.write(frame, output, raw=raw)
    return frame
