"""`Project`: the parts of an open project file, and the list of all that can be done with it.

A part keeps state, such as a cache or a lock. An operation is a function that takes the project.
It is written and documented in the module for its job, and becomes a method here.
"""

from pathlib import Path
from typing import Any

from actboost.project import (
    advice,
    asking,
    batches,
    explaining,
    exporting,
    importing,
    predicting,
    status,
    teaching,
)
from actboost.project.classes import describe_classes, rename_class, set_classes
from actboost.project.goals import audit, choosing
from actboost.project.goals import service as following
from actboost.project.guesses import adding, quality
from actboost.project.guesses.stored import StoredGuesses
from actboost.project.ledger import Ledger
from actboost.project.model import ProjectModel
from actboost.project.outputs import Outputs
from actboost.project.picking import Picker
from actboost.project.reading import FilePath
from actboost.project.rows import Rows
from actboost.project.storage.reservations import Reservations
from actboost.project.storage.store import Store
from actboost.project.team import managing
from actboost.tasks.base import Task


class Project:
    """A table and every answer given about it, kept in one file.

    `Project(path)` opens a project and `Project.create` makes one. Rows are named by `row_id`,
    labels are text, and tables come back as polars frames. A change is on disk when its method
    returns. There is nothing to close, and threads and processes may share a project.

    Methods that read a table take a path or a pandas or polars frame, and these options for what a
    file leaves unclear: `sheet`, `encoding`, `delimiter`, `header_row`, `no_header`, `decimal`
    and `dates`. Those with an `output` also write their table there, in the format that its
    extension names, or with "-" to standard output; `raw` leaves out the apostrophes that keep a
    spreadsheet from running cells of a CSV. `progress(done, total)` is called during long work.
    """

    def __init__(self, path: FilePath | Store) -> None:
        self.store: Store = path if isinstance(path, Store) else Store.open(path)
        self.rows: Rows = Rows(self.store)
        self.reservations: Reservations = Reservations(self.store)
        self.ledger: Ledger = Ledger(self)
        self.sources: StoredGuesses = StoredGuesses(self)
        self.model: ProjectModel = ProjectModel(self)
        self.goals: following.Goals = following.Goals(self)
        self.picker: Picker = Picker(self)
        self.outputs: Outputs = Outputs(self)

    @property
    def path(self) -> Path:
        """The project file."""
        return self.store.path

    @property
    def name(self) -> str:
        """The project file, as it was named when it was opened."""
        return self.store.name

    def setting(self, key: str) -> Any:
        """Return one of the settings in the project file, or None if it has no such setting."""
        return self.store.setting(key)

    @property
    def classes(self) -> list[str]:
        """The classes that were declared or that some row has, oldest first."""
        return list(self.ledger.state().classes)

    @property
    def task(self) -> Task:
        """What a label is. Its `name` is "class", "number" or "tags"."""
        return self.ledger.task

    @property
    def labels(self) -> dict[str, Any]:
        """The given labels by `row_id`, in the order given: texts, numbers or lists of tags."""
        labels = self.ledger.state().values
        return dict(zip(self.rows.row_ids(list(labels)), labels.values(), strict=True))

    @property
    def is_team(self) -> bool:
        """Whether everyone's answers are weighed, and not just the latest."""
        return self.ledger.is_team

    def check_output(self, output: FilePath | None) -> None:
        """Raise if writing to `output` would destroy a source, or answers not yet taught."""
        self.outputs.check(output)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        labelled = len(self.ledger.state().labels)
        return f"<Project {self.name!r}: {labelled:,} of {len(self):,} rows labelled>"

    _repr_html_ = status.html

    # Rows

    create = classmethod(importing.create)
    add = importing.add
    old_labels = importing.old_labels

    # Labelling

    next = batches.next_batch
    search = batches.search
    revisit = batches.revisit
    review = batches.review
    unasked = batches.unasked

    teach = teaching.teach
    skip = teaching.skip
    forget = teaching.forget
    undo = teaching.undo
    history = teaching.history

    team = managing.team
    invited = managing.invited
    answers = managing.all_answers

    # Classes and guesses

    set_classes = set_classes
    describe_classes = describe_classes
    rename_class = rename_class

    guess = adding.guess
    remove_guesses = adding.remove_guesses
    guesses = quality.guesses
    ask = asking.ask

    # Goals

    offered_goals = choosing.offered_goals
    costs = choosing.costs
    set_goal = choosing.set_goal
    clear_goal = choosing.clear_goal

    goal = following.goal
    goal_report = following.goal_report
    claim = following.claim

    last_audit = audit.last_audit
    audit = audit.audit

    # Progress

    counts = status.counts
    status = status.status
    settling = advice.settling
    advice = advice.advice

    # Predictions

    export = exporting.export
    write_export = exporting.write_export
    proved_rows = exporting.proved_rows

    predict = predicting.predict
    write_predictions = predicting.write_predictions
    predict_folder = predicting.predict_folder
    to_model = predicting.to_model
    to_estimator = predicting.to_estimator

    explain = explaining.explain
    diagnose = explaining.diagnose
