"""Taking the model's held-out predictions as one more voter."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from actboost.crowd import dawid_skene
from actboost.errors import ActboostWarning
from actboost.project.ledger import State
from actboost.project.storage import answers
from actboost.project.team.consensus import Consensus, Votes, ballots_of, load_votes, save_votes

if TYPE_CHECKING:
    from actboost.project.project import Project

# With fewer labelled rows the model has nothing to say.
_LEAST_ROWS = 20
# The model votes again when the answers have grown by this share, and by at least this many.
_GROWTH, _LEAST_NEW = 0.05, 10


def refresh_votes(project: "Project") -> None:
    """Vote again if enough has changed. This may fit the model."""
    with project.store.read() as db:
        if not project.ledger.is_team:
            return
        earlier, last = load_votes(db), answers.last_id(db)
        if earlier and last - earlier.after_answer < max(_LEAST_NEW, _GROWTH * last):
            return
    if last < _LEAST_ROWS or project.goals.claim():
        return
    state = project.ledger.state()
    if not _has_a_say(state):
        return
    try:
        cast = _cast(project, state, last)
    except Exception as error:  # Whatever ails the model, the people's answers stand.
        message = f"The model failed ({type(error).__name__}: {error}), so it has no vote."
        warnings.warn(message, ActboostWarning, stacklevel=2)
        return
    with project.store.write() as db:
        if cast is not None and not project.goals.claim():
            save_votes(db, cast)


def _cast(project: "Project", state: State, last: int) -> Votes | None:
    assert state.team is not None
    names = project.ledger.class_names()
    with project.model.learner() as learner:
        rows, held_out = list(learner.labels_), learner.label_beliefs()
        if untaught := sorted(state.team.outvoted.difference(rows)):
            held_out = np.vstack([held_out, learner.predict_proba(rows=untaught)])
        classes = [str(name) for name in learner.classes_]
    ids = {name: id_ for id_, name in names.items()}
    if not ids.keys() >= set(classes):  # A class was added or renamed meanwhile.
        return None
    voted = np.array([*rows, *untaught])
    fair = ~np.isin(voted, list(project.ledger.drawn()))
    class_ids = [ids[name] for name in classes]
    cast = Votes(last, voted[fair], class_ids, held_out[fair].astype(np.float32), [])
    return cast._replace(outvoted=_outvoted(state.team, cast, names))


def _has_a_say(state: State) -> bool:
    """With one person there is no telling their slips from the model's, so it takes two."""
    weighed = state.team and state.team.weighed
    if not weighed or len(weighed.people) < 2:
        return False
    return len(state.labels) >= _LEAST_ROWS and len(set(state.labels.values())) > 1


def _outvoted(team: Consensus, cast: Votes, names: dict[int, str]) -> list[int]:
    """Return the ids of the lone answers that are less likely than another class."""
    assert team.weighed is not None
    opinions, classes = team.opinions, team.weighed.classes
    ballots = ballots_of(opinions, team.weighed.people, classes, cast, names)
    weights = dawid_skene.fit(ballots)
    beliefs = dawid_skene.posterior(ballots, weights)
    without = dawid_skene.posterior(ballots, replace(weights, power=0.0))
    found = []
    for i, (first, *others) in enumerate(opinions.counted.values()):
        given = classes.index(str(first.label))
        # The model must speak against the answer: that a class is rare is no reason. An answer that
        # was repeated on a second look stands.
        doubted = beliefs[i, given] < min(beliefs[i].max(), without[i, given])
        if doubted and not others and first.reason != "review":
            found.append(first.id)
    return found
