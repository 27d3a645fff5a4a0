"""What a team's work looks like from outside: its figures, its tables and its export columns."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.crowd.agreement import alpha
from actboost.io.cells import count
from actboost.project.batch_files import batch_frame
from actboost.project.ledger import State
from actboost.project.rows import Rows
from actboost.project.storage.answers import RULING
from actboost.project.team.consensus import Consensus, Opinions
from actboost.project.team.invitations import is_owner
from actboost.tasks.base import Task

if TYPE_CHECKING:
    from actboost.project.project import Project

_MOST_CONFUSED = 10


def report(team: Consensus, task: Task, invited: Collection[str]) -> dict[str, Any]:
    """Return the team's figures, ready for JSON."""
    opinions = team.opinions
    units = (
        task.comparable([team.value(answer) for answer in opinions.counted[row]])
        for row in opinions.compared()
    )
    agreement = alpha(units, task.distance)
    found = {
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
        "confused": _confused(team, task),
    }
    return found | {"text": _text(found)}


def _people(team: Consensus, invited: Collection[str]) -> list[dict[str, Any]]:
    opinions = team.opinions
    labelled, skipped, pairs, agreeing = (Counter[str]() for _ in range(4))
    for row, said in opinions.latest.items():
        for who, answer in said.items():
            if answer.label is None:
                skipped[who] += 1
                continue
            labelled[who] += 1
            others = [other for other in opinions.counted.get(row, ()) if other.who != who]
            pairs[who] += len(others)
            agreeing[who] += sum(team.agree(answer, other) for other in others)
    right, compared = _expected_right(team)
    names = {*labelled, *skipped, *invited, *opinions.set_aside}
    return [
        {
            "name": who,
            "you": is_owner(who),
            "answers": labelled[who],
            "skipped": skipped[who],
            "compared": compared[who],
            "accuracy": right[who] / compared[who] if who in right else None,
            "agreement": agreeing[who] / pairs[who] if pairs[who] else None,
            "set_aside": who in opinions.set_aside,
            "invited": who in invited,
        }
        for who in sorted(names, key=lambda who: (-labelled[who], who))
    ]


def _expected_right(team: Consensus) -> tuple[dict[str, float], Counter[str]]:
    """Return how many of each person's answers seem right, and of how many that can be compared.

    An answer can be compared if its row has another one or a ruling. It is right if nobody differs,
    and otherwise as likely to be right as its class. Only classes have such a probability.
    """
    right: dict[str, float] = defaultdict(float)
    compared, weighed = Counter[str](), team.weighed
    column = {name: j for j, name in enumerate(weighed.classes if weighed else ())}
    for i, (row, given) in enumerate(team.opinions.counted.items()):
        ruling = team.opinions.rulings.get(row)
        everyone = [*given, ruling] if ruling and ruling.label else given
        if len(everyone) < 2:
            continue
        compared.update(answer.who for answer in given)
        differ = len({answer.label for answer in everyone}) > 1
        if weighed is not None:
            for answer in given:
                belief = float(weighed.beliefs[i, column[str(answer.label)]])
                right[answer.who] += belief if differ else 1
    return right, compared


def _confused(team: Consensus, task: Task) -> list[dict[str, Any]]:
    """Count the rows that got both of two classes or, with tags, on which people differ on one."""
    rows: Counter[tuple[str, ...]] = Counter()
    for row in team.disputed:
        rows.update(task.confusions([team.value(a) for a in team.opinions.counted[row]]))
    return [{"classes": list(names), "rows": n} for names, n in rows.most_common(_MOST_CONFUSED)]


def _text(found: dict[str, Any]) -> str:
    if not found["compared"]:
        return "No row has been answered by two people yet, so their agreement is unknown."
    text = (
        f"People disagree on {found['disputed']:,} of the {count(found['compared'], 'row')} that "
        "more than one of them answered."
    )
    if found["alpha"] is None:
        return text
    text += " On a scale where guessing scores 0 and full agreement 1, "
    text += f"they score {found['alpha']:.2f}"
    if found["alpha_interval"]:
        text += " (probably between {:.2f} and {:.2f})".format(*found["alpha_interval"])
    return text + "."


def answers_table(rows: Rows, state: State, opinions: Opinions) -> pl.DataFrame:
    """Return each person's latest label for each row, and the rulings, beside the one in force."""
    given = [a for said in opinions.latest.values() for a in said.values() if a.label is not None]
    given += [ruling for ruling in opinions.rulings.values() if ruling.label is not None]
    given.sort(key=lambda answer: (answer.row, answer.id))
    counted = [a.reason == RULING or a.who not in opinions.set_aside for a in given]
    return pl.DataFrame(
        [
            rows.row_ids([answer.row for answer in given]),
            pl.Series("who", [answer.who for answer in given], pl.String),
            pl.Series("label", [answer.label for answer in given], pl.String),
            pl.Series("resolved", [state.labels.get(answer.row) for answer in given], pl.String),
            pl.Series("counted", counted, pl.Boolean),
            pl.Series("reason", [answer.reason for answer in given], pl.String),
            pl.Series("time", [answer.time for answer in given], pl.String),
        ]
    )


def conflicts_table(project: "Project", team: Consensus) -> pl.DataFrame:
    """Return the conflicts as a batch, with everyone's answers and an empty `label`."""
    rows = team.conflicts
    said = ["; ".join(f"{a.who}: {a.label}" for a in team.opinions.counted[row]) for row in rows]
    return batch_frame(
        project,
        rows,
        pl.Series("team_answers", said, pl.String),
        pl.Series("resolved", [team.in_force[row].label for row in rows], pl.String),
        pl.Series("label", [""] * len(rows), pl.String),
    )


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
