"""The plain records that pass between a goal and the front ends."""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

Verdict = Literal["open", "met", "missed", "unproved"]

_HEADLINES = {
    "open": "Goal, not met yet",
    "met": "Goal met",
    "missed": "Goal missed",
    "unproved": "Nothing is proved",
}


class Setting(NamedTuple):
    """One argument of a goal, from which its flag and its form field are made.

    Attributes
    ----------
    name
        The keyword of the goal's constructor.
    kind
        A "share" from 0 to 1, a "class" or tag, a "column", a list of "sources" of guesses, or
        the "tolerance" for a number.
    label
        The words beside the field on the page.
    help
        A sentence for `--help`.
    default
        The value that is used if none is given.
    flag
        The command's flag, if it is not `--` and the name.
    advanced
        Whether the page keeps the field out of the way, because few people need it.
    """

    name: str
    kind: Literal["share", "class", "column", "sources", "tolerance"]
    label: str
    help: str
    default: Any = None
    flag: str | None = None
    advanced: bool = False


@dataclass(frozen=True)
class Table:
    """Figures that `status`, the page and the report all show.

    Attributes
    ----------
    name, title
        A key for programs, and a heading for people.
    columns, rows
        The names of the columns, and the rows as JSON values. A table that has the columns
        "estimate", "low" and "high" is also drawn as a plot.
    shares
        The columns that hold shares from 0 to 1, which are shown as percentages.
    note
        A sentence that says whether the figures are proved or estimated.
    """

    name: str
    title: str
    columns: tuple[str, ...]
    rows: list[list[Any]]
    shares: tuple[str, ...] = ()
    note: str = ""

    def as_text(self) -> list[list[str]]:
        """Return the rows as people read them. Bounds are rounded outward."""
        return [list(map(self._cell, self.columns, row)) for row in self.rows]

    def _cell(self, column: str, value: Any) -> str:
        if value is None:
            return ""
        if column not in self.shares:
            return f"{value:,}" if type(value) is int and column != "row" else str(value)
        rounded: Callable[[float], float] = round
        if column.endswith(("low", "proved")):
            rounded = math.floor
        elif column.endswith("high"):
            rounded = math.ceil
        return f"{rounded(round(1000 * value, 6)) / 10:.1f}%"


@dataclass(frozen=True)
class Summary:
    """How far a goal has come. Every front end shows these words and figures.

    Attributes
    ----------
    title
        The goal in a few words.
    verdict
        "open" or "met". An audit can also be "missed". A goal is "unproved" if imported labels
        leave nothing to ask, since those are taken on trust.
    stage
        What the next answers are for, such as "learning" or "proving".
    claim
        What is proved by now, in words.
    target, confidence, proved
        The share to prove, the confidence, and the lower bound that is proved by now. They are
        None for a goal that proves nothing.
    estimate
        The model's opinion of that share.
    needed
        A range for the number of answers still needed, in the model's opinion.
    notes
        Sentences on whatever holds the goal back, such as skipped rows.
    details
        Further figures of this kind of goal, as JSON values.
    opinion
        The model's estimates in words. They are never part of the claim.
    tables
        Figures by class, group or source.
    """

    title: str
    verdict: Verdict
    stage: str
    claim: str
    target: float | None = None
    confidence: float | None = None
    proved: float | None = None
    estimate: float | None = None
    needed: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    opinion: str = ""
    tables: tuple[Table, ...] = ()

    @property
    def headline(self) -> str:
        """The verdict and the title, as one sentence."""
        # A goal that proves nothing, such as the largest number, is never "not met yet".
        endless = self.verdict == "open" and self.target is None and self.confidence is None
        lead = "Goal" if endless else _HEADLINES[self.verdict]
        if self.verdict == "unproved":
            return f"{lead}."
        return f"{lead}: {self.title[0].lower()}{self.title[1:]}."

    @property
    def text(self) -> str:
        """The headline, the claim and the notes, each on a line."""
        return "\n".join([self.headline, self.claim, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        """Return the summary with its `headline` and `text`, ready for JSON."""
        lists = {"needed": self.needed and list(self.needed), "notes": list(self.notes)}
        tables = [
            vars(t) | {"columns": list(t.columns), "shares": list(t.shares), "text": t.as_text()}
            for t in self.tables
        ]
        words = {"headline": self.headline, "text": self.text}
        return asdict(self) | lists | {"tables": tables} | words


@dataclass(frozen=True)
class ExportPlan:
    """What a goal changes in an export. `labels` and `columns` have an entry for each row.

    Attributes
    ----------
    labels
        The labels to write in place of the model's latest predictions. None keeps the model's.
    scored
        If the model's scores were stored with those labels: the rows, their scores, and the class
        of each column. After a merge, a class has several columns.
    order
        The rows in the order to write them.
    columns
        Further columns, by name.
    references
        The names of the columns that hold positions of rows, which are written as the rows' ids.
    label_columns
        The names of the columns that hold labels, which are written as labels are.
    predicts
        Whether rows that have no label, here or given, get the model's.
    kept
        A mask of the rows whose label, unless it was answered, is an old one and no prediction.
    result
        The rows that the goal was after, for a format that has no place for a label.
    originals
        Each row's first copy, if one answer speaks for all the copies of a row.
    note
        A sentence on what the export holds.
    table
        A table to write in place of the rows, if that is the goal's result.
    """

    labels: np.ndarray | None = None
    scored: tuple[np.ndarray, np.ndarray, list[Any]] | None = None
    order: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    predicts: bool = True
    kept: np.ndarray | None = None
    result: np.ndarray | None = None
    originals: np.ndarray | None = None
    note: str | None = None
    table: Table | None = None


@dataclass(frozen=True)
class Provenance:
    """Where the rows and the answers came from. A project tells its goal; rows are positions.

    Attributes
    ----------
    imported
        The rows whose labels came with the table, and are taken on trust.
    disputed
        The rows on which a team is split.
    late
        The rows whose answers do not end an audit, such as a team's second opinions.
    model_labelled
        The name of the language model that answered each row, where no person did.
    first_answers
        The first answer that each drawn row was given, to tell which were corrected.
    row_name
        Gives the name by which people know a row.
    table_hash
        Identifies the table. By default, the learner is asked.
    sources
        A description of each source of guesses. By default, the learner is asked for their names.
    earlier_proofs
        A description of each proof that the project began before this one.
    """

    imported: Set[int] = frozenset()
    disputed: Set[int] = frozenset()
    late: Set[int] = frozenset()
    model_labelled: Mapping[int, str] = field(default_factory=dict)
    first_answers: Mapping[int, Any] = field(default_factory=dict)
    row_name: Callable[[int], str] = str
    table_hash: str | None = None
    sources: Sequence[str] | None = None
    earlier_proofs: Sequence[str] = ()
