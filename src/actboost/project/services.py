"""`Services`: the core of an open project, and the parts that depend on its goal."""

from actboost.project.advice.service import Advisor
from actboost.project.audits.service import Audits
from actboost.project.claims import Claims
from actboost.project.core import Core
from actboost.project.exporting import Exporter
from actboost.project.goals.service import Goals
from actboost.project.guess_quality import GuessQuality
from actboost.project.predicting import Predicting
from actboost.project.status import Status
from actboost.project.storage.group_commit import GroupCommit
from actboost.project.storage.store import Store
from actboost.project.team.picking import TeamPicker
from actboost.project.team.voting import ModelVoter


class Services(Core):
    """What `Project` and `Session` call. Nothing outside this package may."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        rows, ledger, model, outputs = self.rows, self.ledger, self.model, self.outputs
        self.commits = GroupCommit(store)

        self.audits = audits = Audits(
            store, rows, ledger, self.reservations, model, self.files, outputs
        )
        self.goals = goals = Goals(store, rows, ledger, model)
        # An audit that was begun under a goal comes before it, while it is open.
        self.claims = claims = Claims([goals.met_claim, audits.state, goals.claim])
        self.guess_quality = quality = GuessQuality(ledger, self.guesses, model, audits, goals)
        self.advisor = advisor = Advisor(store, rows, ledger, model, audits)
        self.status = Status(store, rows, ledger, model, audits, goals, advisor, quality)
        self.exporter = Exporter(store, rows, ledger, model, claims, goals, outputs)

        self.predicting = Predicting(rows, ledger, model, outputs, self.guesser)

        self.voter = ModelVoter(self, claims)
        self.picker = TeamPicker(self, goals, self.voter)
