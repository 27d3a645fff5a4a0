"""One person labelling rows one at a time, in a terminal or a browser tab."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from actboost.errors import ActboostError
from actboost.project.guesses.stored import Guess
from actboost.project.ledger import Recorded, StaleAnswer
from actboost.project.picking import Pick
from actboost.project.project import Project
from actboost.project.state import State
from actboost.project.storage.answers import LATE, RULING, SECOND_OPINIONS, Answer, Author, login
from actboost.tasks.base import Review

if TYPE_CHECKING:
    from actboost.learner import ActiveLearner

T = TypeVar("T")
_MATCHES_QUEUED = 20


class Undone(NamedTuple):
    """Whether an undo changed how a row stands, and that in words."""

    changed: bool
    message: str


class Session:
    """Asks rows, saves each answer as it is given, and takes answers back.

    Rows are positions in the project, from 0. Those that a session is given are reserved in the
    project file for a few minutes, so that other sessions and batch files get different ones. Under
    Maximize or Minimize they stay reserved until they are answered, and come again after a restart.

    Parameters
    ----------
    project
        The project to label.
    who
        The person; by default the user logged in.
    name
        Tells this session from others. Sessions of one name share their reservations.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     session = Session(Project.create([[0.1], [0.5], [0.9]], f"{folder}/p.actboost"))
    ...     (pick,) = session.next()
    ...     session.answer(pick.row, "low", seen=pick.version).labelled
    1
    """

    def __init__(
        self, project: Project, who: str | None = None, *, name: str | None = None
    ) -> None:
        self.project, self._ledger, self._picker = project, project.ledger, project.picker
        self.who = (who and self._ledger.spelling(who)) or login()
        self._name = name or uuid.uuid4().hex
        self._queue: list[Pick] = []  # rows to show before any that the model picks
        self._done: list[tuple[int, str | None, int | None]] = []  # row, reason and step

    def next(self, n: int = 1, *, held: Sequence[int] = ()) -> list[Pick]:
        """Return the next `n` rows to label, to follow the rows `held`; none if none is left."""
        self.project.rows.check(held)
        if self._queue:
            return self._queue[:n]
        if (claim := self.project.goals.claim()) and claim.holds_rows:
            if not self._under_way() and not held:
                self.hand_out(1)
            return [pick for pick in self._under_way() if pick.row not in held][:n]
        return self._picker.for_screen(n, self.who, self._name, held)

    def hand_out(self, n: int) -> int:
        """Hand this person up to `n` more rows, which are theirs until answered. Count them."""
        return len(self._picker.for_file(n, self.who)[0])

    def _under_way(self) -> list[Pick]:
        """Return the rows that this person was handed and has not answered, oldest first."""
        state = self._ledger.state()
        own = {r.row: r.reason for r in state.reserved if not state.team or r.who == self.who}
        return self._picker.as_picks(own)

    def answered_since(self, picks: Sequence[Pick]) -> list[int]:
        """Return the rows that were answered after they were picked, and so need no answer now."""
        versions = self.versions(pick.row for pick in picks)
        own, anyones = self.own_state().answers, self._ledger.state().answers
        return [
            row
            for row, reason, version in picks
            if versions[row] > version and row in (own if reason in SECOND_OPINIONS else anyones)
        ]

    def next_drawn(self, n: int = 1, *, held: Sequence[int] = ()) -> list[Pick]:
        """Return an audit's next rows, even after its verdict; none if no audit is under way."""
        self.project.rows.check(held)
        return self._picker.as_picks(dict.fromkeys(self.project.goals.draw(n, held)))

    def next_at_random(self, n: int, *, held: Sequence[int] = ()) -> list[Pick]:
        """Return rows that need no model, for when there is none yet or it has failed."""
        self.project.rows.check(held)
        return self._picker.at_random(n, self.who, self._name, held)

    def queue_matches(self, text: str) -> int:
        """Put unanswered rows that hold the words next, until one is labelled. Count them."""
        answered = self.state().answers
        found = self.project.rows.search(text, len(answered) + _MATCHES_QUEUED)
        rows = [row for row in found if row not in answered][:_MATCHES_QUEUED]
        self._queue = self._picker.as_picks(dict.fromkeys(rows, "searched")) or self._queue
        return len(rows)

    def queue_skipped(self) -> int:
        """Put the skipped rows next, and count them."""
        self._queue = self._picker.as_picks(dict.fromkeys(self.state().skipped))
        return len(self._queue)

    @property
    def n_queued(self) -> int:
        """How many rows wait to be shown before the model picks again."""
        return len(self._queue)

    def answer(
        self,
        row: int,
        label: object,
        *,
        seen: int | None = None,
        reason: str | None = None,
        key: str | None = None,
    ) -> Recorded:
        """Commit a row's label, or with None a skip.

        Parameters
        ----------
        seen
            The row's version when it was shown. If someone has answered it otherwise since, this
            raises `StaleAnswer` and saves nothing.
        reason
            Why the row was shown, as in its `Pick`; "review" confirms a label on a second look,
            and in a team "ruling" settles the row.
        key
            Names the answer, for `undo`. A retry with the same key changes nothing.
        """
        author, versions = self._author(key, reason), None if seen is None else {row: seen}
        # The ledger makes either reason "drawn" if the row was.
        why = LATE if self._is_late(reason) else reason
        try:
            recorded = self._ledger.record([row], [label], author, reason=why, seen=versions)
        except StaleAnswer:
            self._queue = [pick for pick in self._queue if pick.row != row]
            raise
        self._done.append((row, reason, recorded.step))
        found = reason == "searched" and label is not None
        self._queue = [] if found else [pick for pick in self._queue if pick.row != row]
        return recorded

    def clear(
        self,
        row: int,
        *,
        seen: int | None = None,
        key: str | None = None,
        reason: str | None = None,
    ) -> Recorded:
        """Take the label or the skip off a row. `seen` and `key` are as for `answer`.

        In a team that is one's own, unless the `reason` is "ruling".
        """
        author, versions = self._author(key, reason), None if seen is None else {row: seen}
        return self._ledger.clear([row], author, seen=versions, everyones=reason == RULING)

    @property
    def can_undo(self) -> bool:
        """Whether this object has given an answer that it has not taken back."""
        return bool(self._done)

    @property
    def n_labelled(self) -> int:
        """How many of the rows answered through this object have a label."""
        return len(self.state().labels.keys() & {row for row, _, _ in self._done})

    def undo(self, key: str | None = None) -> Undone:
        """Take back the answer of this key, or else the latest, whose row is then asked again."""
        if key is not None:
            return self._undo(self._ledger.step_of(self._author(key).key))
        if not self._done:
            return Undone(False, "Nothing to undo.")
        row, reason, step = self._done.pop()
        undone = self._undo(step)
        rest = [pick for pick in self._queue if pick.row != row]
        self._queue = [*self._picker.as_picks({row: reason}), *rest]
        return undone

    def close(self) -> None:
        """Free the rows that this session holds, and keep the fit for the next process."""
        self.project.reservations.hold(self._name, self.who, {})
        self.project.model.save_fit()

    def is_blind(self, row: int) -> bool:
        """Tell whether a row's answer may count in a proof, so that nothing may sway it."""
        return bool(self.project.goals.hidden([row], asking=True, state=self.own_state())[0])

    def hidden(self, rows: Sequence[int]) -> list[bool]:
        """Tell for which rows a picture or a list may show nothing that the model has made."""
        return self.project.goals.hidden(rows, state=self.own_state()).tolist()

    def drawn(self) -> set[int]:
        """Return the rows that a proof has drawn. Nothing may suggest another answer to them."""
        return self._ledger.drawn()

    def guesses(self, row: int) -> list[Guess]:
        """Return the guesses to offer with a row, the likeliest first; none if it `is_blind`."""
        found = self.project.sources.of_row(row)
        return [] if not found or self.is_blind(row) else found

    @property
    def n_guess_sources(self) -> int:
        """How many sources of guesses the project has."""
        return len(self.project.sources.records())

    @property
    def can_predict(self) -> bool:
        """Whether the labels, or else the guesses, give a model worth asking."""
        return self.project.model.is_ready

    def state(self) -> State:
        """Return the labels, skips and classes as they stand."""
        return self._ledger.state()

    def own_state(self) -> State:
        """Return `state`, but in a team with only this person's answers."""
        return self._ledger.state_of(self.who) if self.project.is_team else self._ledger.state()

    def versions(self, rows: Iterable[int]) -> dict[int, int]:
        """Return each row's version, to give as `seen` with its answer."""
        return self._ledger.versions(rows)

    def history(self, row: int, limit: int = -1) -> list[Answer]:
        """Return a row's answers, newest first."""
        return self._ledger.history(row, limit=limit)

    def class_named(self, class_id: int) -> str:
        """Return today's name of the class with this id, or of the one it was merged into."""
        name = self._ledger.class_names().get(class_id)
        if name is None:
            raise ActboostError(f"There is no class with the id {class_id}.")
        return name

    def read(self, row: int, text: str) -> tuple[str, str | None]:
        """Return the standard text of what was typed for a row, and a question if it may be a slip.

        Raises ActboostError if it is no label.
        """
        task, label = self.project.task, self.project.task.parse(text)
        others = [y for other, y in self.state().values.items() if other != row]
        scores = None if self.is_blind(row) else self.project.model.expected([row])
        return task.format(label), task.questions([label], others, scores)[0]

    def unasked(self, tag: str | None = None) -> list[int]:
        """Return the rows that were answered before this tag, or any tag, was added."""
        return self._ledger.unasked(tag)

    def doubtful(self, tag: str | None = None) -> list[Review]:
        """Return the labels that await a second look, the least believable first."""
        return self.project.model.doubtful(tag)

    def learner(self) -> AbstractContextManager["ActiveLearner"]:
        """Lend the project's learner, taught the labels in force. Do not teach it."""
        return self.project.model.learner()

    def _author(self, key: str | None, reason: str | None = None) -> Author:
        return Author(self.who, self._name, key)

    def _is_late(self, reason: str | None) -> bool:
        """Tell whether this may be a row that was waiting on the screen when an audit began."""
        claim = self.project.goals.claim() if reason in ("queried", "random") else None
        return claim is not None and claim.fragile and claim.verdict == "open"

    def _undo(self, step: int | None) -> Undone:
        if step is None:
            return Undone(False, "That choice had changed nothing, so there was nothing to undo.")
        with self.project.store.write():
            before = self.own_state().answers
            answers = self._ledger.undo(step)
            if any(answer.who != self.who for answer in answers):
                raise ActboostError(f"That answer is {answers[0].who}'s, so it was not undone.")
            row = answers[0].row
            now = self.own_state().answers.get(row)
        row_id = self.project.rows.row_ids([row])[0]
        if now is not None and now == before.get(row) and now.id > answers[0].id:
            stands = "skipped" if now.label is None else f"labelled {now.label!r}"
            return Undone(False, f"Row {row_id} was answered again since, and stays {stands}.")
        return Undone(True, f"Took back the answer for row {row_id}.")


class LabellerSession(Session):
    """A `Session` whose state and history hold only the answers of `who`.

    A labeller cannot see a claim, so they must not end one. While an audit is open they are asked
    its rows, and once it is met, none. An answer to another row is then kept as a late one.
    """

    def __init__(self, project: Project, who: str, *, name: str | None = None) -> None:
        super().__init__(project, name=name and f"{who}\n{name}")
        self.who = who  # as it stands in the invitation

    def commit(self, work: Callable[[], T]) -> T:
        """Run `work`, all or none, in a transaction that other people's answers may share."""
        return self.project.store.write_together(work)

    def reading(self) -> AbstractContextManager[object]:
        """Return a block within which the project file stays as it is. Keep it short."""
        return self.project.store.read()

    @property
    def revision(self) -> int:
        """The project's revision, or within `commit` the one that it is about to reach."""
        store = self.project.store
        return store.revision() + store.writing

    def state(self) -> State:
        """Return this person's labels and skips, and everyone's classes."""
        return self.own_state()

    def history(self, row: int, limit: int = -1) -> list[Answer]:
        """Return this person's answers to a row, newest first."""
        own = [a for a in super().history(row) if a.who == self.who and a.reason != RULING]
        return own if limit < 0 else own[:limit]

    def next(self, n: int = 1, *, held: Sequence[int] = ()) -> list[Pick]:
        claim = self.project.goals.claim()
        return [] if claim and claim.verdict == "met" else super().next(n, held=held)

    def _is_late(self, reason: str | None) -> bool:
        claim = self.project.goals.claim()
        protected = claim is not None and claim.fragile and claim.verdict != "missed"
        return protected and reason not in SECOND_OPINIONS

    def _author(self, key: str | None, reason: str | None = None) -> Author:
        """Make a key that cannot be anyone else's, and refuse a ruling."""
        if reason == RULING:
            raise ActboostError("Only the project's owner can settle a row.")
        return super()._author(key and f"{self.who}\n{key}")
