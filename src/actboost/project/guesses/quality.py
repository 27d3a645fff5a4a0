"""How good each source of guesses is: the model's opinion, and what an audit's rows prove."""

import json
from math import ceil, floor
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.goals.proof.class_metrics import UNKNOWN, Sample
from actboost.io.cells import quote
from actboost.project.goals.audit import UniformDraws, uniform_draws
from actboost.project.guesses.stored import SourceGuesses
from actboost.project.storage import cache
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

_FEWEST_ANSWERS = 10  # before these, the model only repeats what the guesses told it
_FEWEST_DRAWS = 5  # fewer random rows prove nothing worth printing
_SUREST_OPINION = 0.99
_SAMPLE, _LEAST_PER_LABEL = 2000, 30  # rows on which the model is asked for its opinion


def guesses(project: "Project", *, opinions: bool = True) -> list[dict[str, Any]]:
    """Return how good each source of guesses is, as in `status`. `opinions` need the model."""
    if not (sources := project.sources.sources()):
        return []
    state, audit = project.ledger.state(), uniform_draws(project.goals)
    # A search asks the rows of one class, so the model takes the other guesses for wrong.
    asked, trusted, chances = opinions and not project.goals.is_search, None, {}
    if asked and len(state.labels) >= _FEWEST_ANSWERS and (version := project.sources.version()):
        facts = [version, len(project), list(state.answers.values())]
        kept = cache.cached(project.store, "opinions", facts, lambda: _opinions(project))
        trusted, chances = json.loads(kept)
    answers = pl.DataFrame(list(state.labels.items()), {"row": int, "answer": str}, orient="row")
    right, reports = pl.col("answer") == pl.col("label"), []
    for source in sources:
        chance = chances.get(source.record.name, {})
        expected = pl.col("label").replace_strict(chance, default=None, return_dtype=pl.Float64)
        p = pl.coalesce(right.cast(float), expected) if chances else pl.lit(None, pl.Float64)
        judged = source.guesses.join(answers, on="row", how="left").with_columns(right=right, p=p)
        reports.append(_report(source, judged, trusted, audit, asked))
    return reports


def _opinions(project: "Project") -> bytes:
    """Return, as JSON, the trusted sources and each one's chance of being right by its label.

    The model predicts one sample of unanswered rows for all sources.
    """
    sources, answered, samples = project.sources.in_use(), list(project.ledger.state().labels), []
    for source in sources:
        turn = pl.col("row").hash(0).rank("ordinal").over("label")
        unanswered = source.guesses.filter(~pl.col("row").is_in(answered))
        per_label = max(_LEAST_PER_LABEL, _SAMPLE // len(source.counts))
        samples.append(unanswered.filter(turn <= per_label))
    rows, chances = np.unique(np.concatenate([sample["row"] for sample in samples])), {}
    with project.model.learner() as learner:
        trusted, classes, task = learner.trusted_sources_, learner.classes_, learner.task
        probabilities = learner.predict_proba(rows=rows)
    for source, sample in zip(sources, samples, strict=True):
        flags = {k: np.isin(classes, list(task.classes_in(y))) for k, y in source.values.items()}
        named = np.array([flags[k] for k in sample["label"]], bool).reshape(-1, len(classes))
        p = probabilities[np.searchsorted(rows, sample["row"])]
        chance = np.where(named, p, 1 if task.single_class else 1 - p).prod(axis=1)
        means = sample.with_columns(p=chance).group_by("label").agg(pl.col("p").mean())
        chances[source.record.name] = dict(means.rows())
    return json.dumps([trusted, chances]).encode()


def _report(
    source: SourceGuesses,
    guesses: pl.DataFrame,
    trusted: list[str] | None,
    audit: UniformDraws | None,
    asked: bool,
) -> dict[str, Any]:
    record = source.record
    # A source that came after the audit's answers may have been fitted to them.
    if audit and record.after_answer > audit.after_answer:
        audit = None
    found = {"name": record.name, "kind": record.kind, **record.facts()}
    if not record.is_evidence:
        guesses = guesses.clear()
    by_label = guesses.partition_by("label", as_dict=True)
    found |= _figures(guesses, audit) | {
        "used": record.name in trusted if trusted is not None and len(guesses) else None,
        "stray": source.entries["label"].null_count(),
        "classes": {k: _figures(by_label[k,], audit) for k in source.counts if (k,) in by_label},
    }
    found["confidence"] = audit and 1 - audit.alpha if found["proved"] else None
    if record.is_evidence:
        return found | {"text": _text(found, asked)}
    replies = count(len(source.entries), "row")
    return found | {
        "text": f"As the labeller, {quote(found['model'])} was asked about {replies}.{_cost(found)}"
    }


def _figures(guesses: pl.DataFrame, audit: UniformDraws | None) -> dict[str, Any]:
    opinion: Any = guesses["p"].mean()
    proved = proved_share(guesses, audit) if audit and len(guesses) else None
    return {
        "guesses": len(guesses),
        "answered": guesses["right"].count(),
        "agreed": int(guesses["right"].sum()),
        "opinion": opinion and min(opinion, _SUREST_OPINION),
        "proved": proved,
        "proved_text": proved and f"{floor(100 * proved[0])}% to {ceil(100 * proved[1])}%",
    }


def proved_share(guesses: pl.DataFrame, audit: UniformDraws) -> list[float] | None:
    """Bound the share of these guesses that are right.

    Those on the audit's rows are a pool that it draws from in a uniformly random order. Of the
    others, the answered are known, and the rest may be right or wrong.
    """
    inside = np.isin(guesses["row"].to_numpy(), audit.order)
    seen = pl.DataFrame({"row": audit.order[: len(audit.answered)], "counts": audit.answered})
    seen = seen.join(guesses, on="row", maintain_order="left")
    right = np.where(seen["counts"], seen["right"].cast(pl.Int8).fill_null(UNKNOWN), UNKNOWN)
    if np.sum(right != UNKNOWN) < _FEWEST_DRAWS:
        return None
    size = int(inside.sum())
    low, high = Sample(np.ones_like(right), right, np.array([0, size]), audit.alpha).precision(1)
    others = guesses["right"].filter(~inside)
    least, most = int(others.sum()), int(others.fill_null(True).sum())
    return [(low * size + least) / len(guesses), (high * size + most) / len(guesses)]


def _text(found: dict[str, Any], asked: bool) -> str:
    parts = [f"The source {quote(found['name'])} has a guess for {count(found['guesses'], 'row')}."]
    if found["stray"]:
        parts.append(f"On {found['stray']:,} more, its text names no class.")
    if found["proved"]:
        parts.append(f"The audit's random rows prove that {found['proved_text']} are right.")
    elif found["opinion"] is not None:
        parts.append(f"About {found['opinion']:.0%} seem right: the model's opinion, not a proof.")
    elif found["guesses"] and asked:
        parts.append("There are too few answers to tell how good they are.")
    if found["used"] is False:
        parts.append("They do not improve the predictions at present, so they are not used.")
    return " ".join(parts) + _cost(found)


def _cost(found: dict[str, Any]) -> str:
    return f" Its replies used {count(found['tokens'], 'token')}." if found.get("tokens") else ""
