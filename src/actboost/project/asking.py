"""Ask a language model about a project's rows, for guesses or as the labeller."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.calls import Calls, expected_tokens
from actboost.io.cells import quote, quote_some
from actboost.io.confidences import read_confidences, stated_confidences
from actboost.io.guesses import guess_texts, reader_for
from actboost.io.language_models import Function, Reply, Server
from actboost.io.prompts import MAX_PROMPT_LENGTH, Prompt, PromptTemplate
from actboost.project.guesses.sources import ModelAnswers, ModelSource, Source
from actboost.project.guesses.stored import ENTRY_TYPES, Entry
from actboost.project.reading import FilePath, Progress
from actboost.project.storage.answers import Author
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

MAX_CALLS_AT_ONCE = 256
_SAMPLED_ROWS = 200  # from which the tokens of a run are estimated
_LONGEST_KEPT = 2000  # characters of a reply that names no class
_HOPELESS_REPLIES = 20  # A run stops if it begins with this many that name no class.
_PROMPTS_AT_ONCE = 500
# As the labeller, the model gets 20 rows between fits, or a fiftieth of the answers so far.
_BATCH, _BATCH_GROWTH = 20, 50
_ROUNDS, _SMALLEST_ROUND = 4, 50  # in which the rows for guesses are chosen


def ask(
    project: "Project",
    model: str | Callable[[Any], Any],
    *,
    base_url: str | None = None,
    prompt: str | FilePath | None = None,
    source: str | None = None,
    n: int | None = None,
    answer: bool = False,
    calls_at_once: int | None = None,
    max_tokens: int | None = None,
    timeout: float = 120,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Ask a language model about the rows, and save its replies as guesses or as answers.

    Each reply is saved as it comes, and a later call goes on with the rows that have none.
    Returns the counts of `labelled` rows, `calls`, `tokens` and `misses`, and a `text`.

    Parameters
    ----------
    model
        The name of a model on an OpenAI-compatible server, or a function from a prompt to a
        reply. The prompt is a string that also has the attributes `row_id` and `row`.
    base_url
        The server. By default it is the one in OPENAI_BASE_URL, or else OpenAI's. The key is
        read from OPENAI_API_KEY.
    prompt
        A template, or the `Path` of one, in which `{row}`, `{classes}` and any `{column}` are
        filled in. By default it lists the classes with their descriptions, and then the row.
    source
        The name under which the replies are saved. By default it is the model's.
    n
        Ask about at most this many more rows, chosen where a reply helps most.
    answer
        Make the model the labeller: it answers the rows that the goal asks until the goal is
        met. A person's answer overrides the model's.
    calls_at_once
        How many calls to make at once: by default 8 to a server, and 1 to a function.
    max_tokens
        Start no call that is expected to take this run past this many tokens.
    timeout
        The seconds to wait for a server's reply before trying again.
    dry_run
        Send nothing. Return the `rows` and `tokens` to expect, and the first `prompt`.

    Examples
    --------
    >>> import actboost, polars, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> table = polars.DataFrame({"text": ["Win a prize now", "See you at lunch"]})
    >>> project = actboost.Project.create(table, f"{folder.name}/p", classes=["spam", "ham"])
    >>> def model(prompt):
    ...     return "spam" if "prize" in prompt.row["text"] else "ham"
    >>> project.ask(model)["labelled"]
    2
    >>> folder.cleanup()
    """
    numbers = {"n": n, "max_tokens": max_tokens, "timeout": timeout, "calls_at_once": calls_at_once}
    for name, value in numbers.items():
        most = MAX_CALLS_AT_ONCE if name == "calls_at_once" else 10**12
        if value is not None and not 0 < value <= most:
            raise ActboostError(f"`{name}=` must be above 0 and at most {most:,}, not {value}.")
    template = _template(project, prompt)
    if answer and n is None and not project.goals.claim():
        raise ActboostError(
            "As the labeller, the model answers until the goal is met, and there is no goal. "
            "Set one with `set_goal()`, or give a number of rows with `n=`."
        )
    caller = (
        Server(model, base_url, template.schema(), timeout)
        if isinstance(model, str)
        else Function(model, source)
    )
    suffix = f" {Path(prompt).stem}" if isinstance(prompt, os.PathLike) else ""
    name = (source or "").strip() or caller.name + suffix
    run = _Run(project, Calls(caller, calls_at_once, max_tokens), template, name, n, answer)
    names = {"source": run.source.name, "model": caller.name, "server": caller.server}
    return names | (run.plan() if dry_run else run.ask(progress or (lambda *_: None)))


class _Run:
    """One call of `ask`. Making it sends nothing."""

    def __init__(
        self,
        project: "Project",
        calls: Calls,
        template: PromptTemplate,
        name: str,
        n: int | None,
        answer: bool,
    ) -> None:
        self._project, self._calls, self._template = project, calls, template
        self._n, self._answer, self._reader = n, answer, reader_for(project.ledger.task)
        self._class_ids = {info.name: info.id for info in project.ledger.state().class_info}
        self._labels: dict[int, Any] = {}  # of the rows asked in this run; None for a miss
        self._misses: Counter[str] = Counter()
        self._saved: dict[int, Entry] = {}  # earlier replies to this question, in either role
        self._in_source: set[int] = set()
        self._has_worked = False  # whether any earlier reply named a class
        self._open_source(name)

    def plan(self) -> dict[str, Any]:
        """Return what the run would send, and where."""
        unpaid = np.setdiff1d(self._open_rows(), list(self._saved))
        n_rows = min(len(unpaid), self._room())
        sample = unpaid[:: len(unpaid) // _SAMPLED_ROWS + 1].tolist() or [0]
        prompts = [prompt for _, prompt in self._prompts(sample)]
        tokens = round(n_rows * np.mean(list(map(expected_tokens, prompts))))
        most, columns = "at most " * self._answer, self._template.sent
        text = (
            f"This sends {most}{count(n_rows, 'row')} to {self._calls.model.destination}, with the "
            f"columns {quote_some(columns)}. That takes {most or 'about '}"
            f"{count(tokens, 'token')}, by a rough estimate."
        )
        if self._answer and self._n is None:
            text += " It stops as soon as the goal is met."
        if self._saved:
            text += f" The replies for {count(len(self._saved), 'row')} are saved already."
        sizes = {"rows": n_rows, "tokens": tokens}
        return sizes | {"columns": columns, "prompt": str(prompts[0]), "text": text}

    def ask(self, progress: Progress) -> dict[str, Any]:
        """Ask the model, save each reply as it comes, and return a report."""
        total, sources = min(len(self._open_rows()), self._room()), self._project.sources
        self._tick = lambda: progress(len(self._labels), max(total, len(self._labels)))
        with closing(self._calls.model):
            try:
                if self._answer:
                    self._answer_rows()
                else:
                    self._guess_rows()
            finally:
                if source := sources.named(self.source.name):  # Pack the replies into one piece.
                    sources.put(source, ENTRY_TYPES.to_frame(), revised=False)
        if self._calls.failure and not self._calls.tokens:
            raise self._calls.failure
        progress(len(self._labels), len(self._labels))
        return self._report()

    def _open_source(self, name: str) -> None:
        """Find this run's source and the saved replies. Refuse a source that asked otherwise."""
        sources, model = self._project.sources, self._calls.model
        classes = self._project.ledger.state().class_info
        question = {
            "model": model.name,
            "prompt": self._template.text,
            # By id, so that a run can go on after a class is renamed.
            "classes": {str(info.id): info.description for info in classes},
        }
        definition = question | {"server": model.server, "tokens": 0}
        both = ModelSource(name, definition), ModelAnswers(f"{name} (answers)", definition)
        self.source: Source = both[self._answer]
        sources.check_new(self.source.name)
        own, other = (sources.named(both[role].name) for role in (self._answer, not self._answer))
        for found in sources.sources():
            old = found.record
            changed = [key for key, value in question.items() if old.definition.get(key) != value]
            if old == own and changed:
                what = {"classes": "list or descriptions of classes"}.get(changed[0], changed[0])
                raise ActboostError(
                    f"The source {quote(old.name)} came from another {what}. Name a new source "
                    "with `source=`, so that the two can be compared, or remove the old one."
                )
            if old in (own, other) and not changed:
                self._saved |= {e[0]: e for e in found.entries.select(ENTRY_TYPES.names()).rows()}
                self._has_worked |= bool(found.counts)
            if old == own:
                self.source, self._in_source = old, set(found.entries["row"])

    def _open_rows(self) -> np.ndarray:
        """Return the rows that this run could still ask about."""
        done = self._project.ledger.state().answers if self._answer else self._in_source
        return np.setdiff1d(np.arange(len(self._project.rows)), [*done, *self._labels])

    def _room(self) -> int:
        """Return how many more rows this run may ask about."""
        most = min(self._n or math.inf, len(self._project.rows))
        return 0 if self._calls.is_capped else int(most) - len(self._labels)

    def _guess_rows(self) -> None:
        if self._room() >= len(rows := self._open_rows()):
            # Rows that failed in an earlier run come last, so that they cannot block the others.
            start = np.searchsorted(rows, max(self._in_source, default=0))
            self._get_replies(np.roll(rows, -start).tolist())
            return
        size = max(_SMALLEST_ROUND, math.ceil(self._room() / _ROUNDS))
        while self._room():
            self._get_replies(self._most_helpful(min(size, self._room())))

    def _most_helpful(self, n: int) -> list[int]:
        """Choose rows for guesses. Half are random, so that the guesses spread to the other rows.

        Up to a quarter have answers, by which the source is weighed. The rest are those that the
        predictions are least sure of.
        """
        project, rows = self._project, self._open_rows()
        rng = np.random.default_rng([project.store.setting("seed"), len(rows)])
        rows = rng.permutation(rows)
        is_answered = np.isin(rows, list(project.ledger.state().labels))
        chosen, rest = rows[is_answered][: n // 4], rows[~is_answered]
        if project.model.is_ready and len(candidates := rest[n // 2 :][: 50 * n]):
            with project.model.learner() as learner:
                unsure = learner.task.error_probability(learner.scores(rows=candidates))
            hardest = candidates[np.argsort(-unsure, kind="stable")[: n // 2 - len(chosen)]]
            chosen = np.append(chosen, hardest)
        return list(dict.fromkeys(np.concatenate([chosen, rest[:n], rows[:n]]).tolist()))[:n]

    def _answer_rows(self) -> None:
        ledger, author = self._project.ledger, Author(self._calls.model.name, by_model=True)
        # Rows that a model skipped get another chance, unless this very question was paid for.
        answers = ledger.state().answers.values()
        again = [a.row for a in answers if a.by_model and not a.label and a.row not in self._saved]
        author = replace(author, part_of=ledger.clear(again, author, everyones=True).step)
        passed: list[int] = []  # rows that the goal asks again, though the model has replied
        while self._room():
            size = min(max(_BATCH, len(ledger.state().labels) // _BATCH_GROWTH), self._room())
            rows = self._project.picker.propose(size, "ask", passed)
            if not (rows := [row for row in rows if row not in passed]):
                break
            passed += [row for row in rows if row in self._labels]
            rows = [row for row in rows if row not in self._labels]
            try:
                self._get_replies(rows)
            finally:
                rows = [row for row in rows if row in self._labels]
                labels = self._current_labels(rows)
                step = ledger.record(rows, labels, author, reason=self._project.model.reason).step
                author = replace(author, part_of=author.part_of or step)  # for one `undo`
        self._project.model.save_fit()

    def _get_replies(self, rows: list[int]) -> None:
        """Get a reply for each row, from the project if it is saved there, or else by a call."""
        saved = [self._saved[row] for row in rows if row in self._saved]
        if copied := [entry for entry in saved if entry[0] not in self._in_source]:
            self._project.sources.append(self.source, copied)
        self._read({row: text for row, text, _ in saved})
        prompts = self._prompts([row for row in rows if row not in self._saved])
        self._calls.run(prompts, self._save, self._tick)

    def _read(self, texts: dict[int, str]) -> None:
        labels = self._reader.labels(list(texts.values()), list(self._class_ids))
        self._labels.update(zip(texts, labels, strict=True))

    def _save(self, replies: dict[int, Reply]) -> None:
        self._read({row: reply.text for row, reply in replies.items()})
        texts = pl.Series([reply.text for reply in replies.values()], dtype=pl.String)
        stated, _ = read_confidences(stated_confidences(texts), "")
        labels, entries = self._current_labels(list(replies)), list[Entry]()
        for (row, reply), label, share in zip(replies.items(), labels, stated, strict=True):
            if label is not None:
                confidence = float(share) if reply.confidence is None else reply.confidence
                entries.append((row, guess_texts([label])[0], confidence))
                continue
            self._misses[miss := reply.miss or "named no class"] += 1
            if reply.tokens:  # A call that cost nothing may be made again in a later run.
                is_kept = 0 < len(reply.text) <= _LONGEST_KEPT
                entries.append((row, reply.text if is_kept else f"(no guess; {miss})", None))
        if entries:
            tokens = sum(reply.tokens for reply in replies.values())
            self._project.sources.append(self.source, entries, tokens)
        if not self._has_worked and self._misses.total() == len(self._labels) >= _HOPELESS_REPLIES:
            last = f" The last one was {quote(texts[-1])}." if texts[-1] else ""
            raise ActboostError(
                f"None of the first {self._misses.total()} replies gave a class "
                f"({_counts(self._misses)}), so the run has stopped.{last} Change the prompt, "
                "or try another model."
            )

    def _prompts(self, rows: Sequence[int]) -> Iterator[tuple[int, Prompt]]:
        table = self._project.rows
        for start in range(0, len(rows), _PROMPTS_AT_ONCE):
            part = rows[start : start + _PROMPTS_AT_ONCE]
            cells = table.cells(part)[self._template.sent].iter_rows(named=True)
            for row, row_id, values in zip(part, table.row_ids(part), cells, strict=True):
                yield row, self._template.fill(row_id, values)

    def _current_labels(self, rows: list[int]) -> list[Any]:
        """Return the labels that these rows got. A class may have been renamed during the run."""
        ledger = self._project.ledger
        now, labels = ledger.class_names(), (self._labels[row] for row in rows)
        names = {name: now[id_] for name, id_ in self._class_ids.items()}
        return [None if y is None else ledger.task.renamed(y, names) for y in labels]

    def _report(self) -> dict[str, Any]:
        calls, labelled = self._calls, sum(y is not None for y in self._labels.values())
        made, rows = len(self._labels.keys() - self._saved.keys()), count(labelled, "row")
        parts = [
            f"The model {quote(calls.model.name)} answered {rows}."
            if self._answer
            else f"Saved a guess for {rows} in the source {quote(self.source.name)}.",
            f"That took {count(made, 'call')} and {count(calls.tokens, 'token')}.",
        ]
        if missed := self._misses.total():
            fate = "skipped" if self._answer else "left without a guess"
            parts.append(f"Rows {fate}: {missed:,} ({_counts(self._misses)}).")
        if calls.failure:
            parts.append("Ask again to retry the rows that got no reply.")
        if calls.is_capped:
            parts.append("The run stopped at the cap on tokens; ask again to go on.")
        return {
            "labelled": labelled,
            "calls": made,
            "misses": dict(self._misses),
            "tokens": calls.tokens,
            "capped": calls.is_capped,
            "text": " ".join(parts),
        }


def _template(project: "Project", prompt: str | FilePath | None) -> PromptTemplate:
    """Return the template for a project. By default it shows the columns that are learned from."""
    classes = {info.name: info.description for info in project.ledger.state().class_info}
    several = reader_for(project.ledger.task).several
    if len(classes) < (1 if several else 2):
        raise ActboostError(
            f"The model needs the {project.ledger.task.nouns[1]} to choose from. Name them with "
            "`set_classes()`, or with their meanings in `describe()`."
        )
    if isinstance(prompt, os.PathLike):
        try:
            with Path(prompt).open(encoding="utf-8-sig") as file:
                prompt = file.read(2 * MAX_PROMPT_LENGTH)
        except UnicodeDecodeError:
            raise ActboostError(f"{prompt} is not UTF-8 text. Save it as such.") from None
    elif prompt and re.fullmatch(r"\S+\.(txt|md)", prompt):
        raise ActboostError(f"{quote(prompt)} looks like a file's name. Give its text, or a Path.")
    rows = project.rows
    texts = [name for name, kind in rows.cells([]).schema.items() if kind == pl.String]
    used = {column["name"] for column in rows.columns if column["type"] != "ignore"}
    return PromptTemplate(prompt, classes, texts, [n for n in texts if n in used], several)


def _counts(misses: Counter[str]) -> str:
    return ", ".join(f"{n:,} {reason}" for reason, n in misses.most_common())
