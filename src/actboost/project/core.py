"""`Core`: the parts of an open project that every job needs."""

from actboost.project.batch_files import BatchFiles
from actboost.project.guesses.service import Guesser
from actboost.project.guesses.stored import StoredGuesses
from actboost.project.ledger import Ledger
from actboost.project.model import ProjectModel
from actboost.project.outputs import Outputs
from actboost.project.rows import Rows
from actboost.project.storage.reservations import Reservations
from actboost.project.storage.store import Store


class Core:
    """The parts of an open project. A job, such as teaching or exporting, is given this object.

    Attributes
    ----------
    store
        The file: its settings and its transactions.
    rows
        The table.
    reservations
        The rows that are out with someone, in a batch file or on a screen.
    ledger
        Every answer, and the labels that follow from them.
    guesses, guesser
        The stored guesses, and what brings new ones in.
    model
        The learner, kept in step with the labels.
    files, outputs
        The form of a batch file, and the one way to write a file.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.rows = rows = Rows(store)
        self.reservations = Reservations(store)
        self.ledger = ledger = Ledger(store, rows, self.reservations)
        self.guesses = StoredGuesses(store, rows, ledger)
        self.guesser = Guesser(store, rows, ledger, self.guesses)
        self.model = ProjectModel(store, rows, ledger, self.guesses)
        self.files = BatchFiles(rows, ledger)
        self.outputs = Outputs(store, rows, ledger, self.files)
