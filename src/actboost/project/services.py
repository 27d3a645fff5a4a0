"""`Services`: the core of an open project, and the parts that depend on its goal."""

from actboost.project.core import Core
from actboost.project.goals.service import Goals
from actboost.project.guess_quality import GuessQuality
from actboost.project.predicting import Predicting
from actboost.project.storage.group_commit import GroupCommit
from actboost.project.storage.store import Store
from actboost.project.team.picking import TeamPicker
from actboost.project.team.voting import ModelVoter


class Services(Core):
    """What `Project` and `Session` call. Nothing outside this package may."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.commits, self.goals = GroupCommit(store), Goals(self)
        self.guess_quality = GuessQuality(self.ledger, self.guesses, self.model, self.goals)
        self.predicting = Predicting(self.rows, self.ledger, self.model, self.outputs, self.guesser)
        self.voter = ModelVoter(self, self.goals)
        self.picker = TeamPicker(self, self.goals, self.voter)
