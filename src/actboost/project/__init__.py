"""A labelling project: one SQLite file that holds a table and every answer given about it."""

from actboost.project.goals.audit import ProjectAudit
from actboost.project.goals.choosing import offers
from actboost.project.labelled import read_labelled
from actboost.project.ledger import Recorded, StaleAnswer
from actboost.project.picking import Pick
from actboost.project.predicting import Model
from actboost.project.project import Project
from actboost.project.reading import TableOptions
from actboost.project.session import LabellerSession, Session
from actboost.project.storage.classes import MergeNeeded
from actboost.project.storage.store import SUFFIX, default_path, is_project
from actboost.project.team.managing import ProjectTeam, public_origin

__all__ = [
    "SUFFIX",
    "LabellerSession",
    "MergeNeeded",
    "Model",
    "Pick",
    "Project",
    "ProjectAudit",
    "ProjectTeam",
    "Recorded",
    "Session",
    "StaleAnswer",
    "TableOptions",
    "default_path",
    "is_project",
    "offers",
    "public_origin",
    "read_labelled",
]
