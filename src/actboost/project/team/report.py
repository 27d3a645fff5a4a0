"""A team's figures, and its columns in an export."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from actboost.crowd.agreement import alpha
from actboost.project.storage.answers import is_owner
from actboost.project.team.consensus import Consensus
from actboost.tasks.base import Task

_MOST_CONFUSED = 10


def report(team: Consensus, task: Task, invited: Collection[str]) -> dict[str, Any]:
    """Return the team's figures, ready for JSON."""
    opinions = team.opinions
    values = {row: list(map(team.value, opinions.counted[row])) for row in opinions.compared()}
    agreement, text = alpha(map(task.comparable, values.values()), task.distance), ""
    if agreement.alpha is not None:
        span = " (probably between {:.2f} and {:.2f})" if agreement.interval else ""
        text = " On a scale where guessing scores 0 and full agreement 1, they score "
        text += f"{agreement.alpha:.2f}{span.format(*agreement.interval or ())}."
    confused = Counter(names for row in team.disputed for names in task.confusions(values[row]))
    return {
        "answers": sum(map(len, opinions.counted.values())),
        "rows": len(opinions.counted),
        "compared": agreement.rows,
        "disputed": len(team.disputed),
        "alpha": agreement.alpha,
        "alpha_interval": agreement.interval and list(agreement.interval),
        "conflicts": len(team.conflicts),
        "rulings": len(opinions.rulings),
        "outvoted": len(team.outvoted),
        "people": _people(team, invited),
        "confused": [
            {"classes": list(names), "rows": n} for names, n in confused.most_common(_MOST_CONFUSED)
        ],
        "text": team.disagreement() + text,
    }


def _people(team: Consensus, invited: Collection[str]) -> list[dict[str, Any]]:
    """Return each person's figures.

    An answer is compared if its row has another one or a ruling. It is right if nobody differs, and
    otherwise as likely to be right as its class. Only classes have such a probability.
    """
    opinions, weighed = team.opinions, team.weighed
    labelled, skipped, compared = Counter[str](), Counter[str](), Counter[str]()
    agreeing, right = defaultdict[str, list[bool]](list), defaultdict[str, list[float]](list)
    for answer in opinions.given:
        (skipped if answer.label is None else labelled)[answer.who] += 1
        others = [a for a in opinions.counted.get(answer.row, ()) if a.who != answer.who]
        agreeing[answer.who] += [team.agree(answer, other) for other in others if answer.label]
    for i, (row, given) in enumerate(opinions.counted.items()):
        labels = [a.label for a in (*given, opinions.rulings.get(row)) if a and a.label]
        for answer in given if len(labels) > 1 else ():
            compared[answer.who] += 1
            if weighed:
                belief = weighed.beliefs[i, weighed.classes.index(str(answer.label))]
                right[answer.who].append(belief if len(set(labels)) > 1 else 1)
    names = {*labelled, *skipped, *invited, *opinions.set_aside}
    return [
        {
            "name": who,
            "you": is_owner(who),
            "answers": labelled[who],
            "skipped": skipped[who],
            "compared": compared[who],
            "accuracy": float(np.mean(right[who])) if right[who] else None,
            "agreement": float(np.mean(agreeing[who])) if agreeing[who] else None,
            "set_aside": who in opinions.set_aside,
            "invited": who in invited,
        }
        for who in sorted(names, key=lambda who: (-labelled[who], who))
    ]


class TeamColumns:
    """Puts the resolver's probabilities in place of a given label's 1, and adds `answers`."""

    def __init__(self, team: Consensus, n_rows: int) -> None:
        counted = team.opinions.counted
        self._answers = np.zeros(n_rows, dtype=np.int64)
        self._answers[list(counted)] = [len(given) for given in counted.values()]
        self._sure = np.full(n_rows, np.nan)
        self._sure[list(team.confidence)] = list(team.confidence.values())
        self._weighed = weighed = team.weighed
        self._place = np.full(n_rows, -1)
        if weighed is not None:
            self._place[weighed.rows] = np.arange(len(weighed.rows))
            self._place[[*team.outvoted, *team.opinions.rulings]] = -1

    def __call__(self, rows: np.ndarray, columns: list[pl.Series]) -> list[pl.Series]:
        """Return an export's added `columns` for these rows, as a team's export has them."""
        new = {"confidence": self._sure[rows]}
        if (weighed := self._weighed) is not None:
            place = self._place[rows]
            wanted = {column.name for column in columns}
            for j, name in enumerate(weighed.classes):
                if f"p_{name}" in wanted:
                    new[f"p_{name}"] = np.where(place < 0, np.nan, weighed.beliefs[place, j])
        changed = [
            pl.Series(c.name, new[c.name].round(7), nan_to_null=True).fill_null(c)
            if c.name in new
            else c
            for c in columns
        ]
        return [*changed, pl.Series("answers", self._answers[rows])]
