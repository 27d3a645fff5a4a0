"""Taking the model's held-out predictions as one more voter."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from actboost.crowd import dawid_skene
from actboost.project.reading import notify
from actboost.project.storage import answers
from actboost.project.team.consensus import Consensus, Votes, load_votes, save_votes

if TYPE_CHECKING:
    from actboost.project.project import Project

# With fewer labelled rows the model has nothing to say.
_LEAST_ROWS = 20
# The model votes again when the answers have grown by this share, and by at least this many.
_GROWTH, _LEAST_NEW = 0.05, 10


def refresh_votes(project: "Project") -> None:
    """Store new votes if enough has changed. This may fit the model.

    It casts none while there is a goal, because a model must not vouch for the answers by which it
    is judged. Nor does it with one person, whose slips could not be told from its own.
    """
    with project.store.read() as db:
        earlier, last = load_votes(db), answers.last_id(db)
    is_fresh = earlier and last - earlier.after_answer < max(_LEAST_NEW, _GROWTH * last)
    if is_fresh or not project.is_team or project.goals.claim():
        return
    state = project.ledger.state()
    if not (state.team and state.team.weighed and len(state.team.weighed.people) > 1):
        return
    if len(state.labels) < _LEAST_ROWS or len(set(state.labels.values())) < 2:
        return
    try:
        cast = _cast(project, state.team, last)
    except Exception as error:  # Whatever ails the model, the people's answers stand.
        notify([f"The model failed ({type(error).__name__}: {error}), so it has no vote."])
        return
    with project.store.write() as db:
        if cast is not None and not project.goals.claim():
            save_votes(db, cast)


def _cast(project: "Project", team: Consensus, last: int) -> Votes | None:
    ids = {name: id_ for id_, name in project.ledger.class_names().items()}
    with project.model.learner() as learner:
        rows, held_out = list(learner.labels_), learner.label_beliefs()
        if untaught := sorted(team.outvoted.difference(rows)):
            held_out = np.vstack([held_out, learner.predict_proba(rows=untaught)])
        classes = [str(name) for name in learner.classes_]
    if not ids.keys() >= set(classes):  # A class was added or renamed meanwhile.
        return None
    voted = np.array([*rows, *untaught])
    fair = ~np.isin(voted, list(project.ledger.drawn()))
    class_ids = [ids[name] for name in classes]
    cast = Votes(last, voted[fair], class_ids, held_out[fair].astype(np.float32), [])
    return cast._replace(outvoted=_outvoted(team, cast))


def _outvoted(team: Consensus, cast: Votes) -> list[int]:
    """Return the ids of the lone answers that are less likely than another class."""
    assert team.weighed is not None
    opinions, classes = team.opinions, team.weighed.classes
    ballots = team.weighed.ballots(opinions, cast)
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
