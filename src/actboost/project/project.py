"""`Project`: everything that the commands do, from Python."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from actboost.errors import ActboostError
from actboost.project import batches, explaining, exporting, importing, settling, status, teaching
from actboost.project.asking import Asking
from actboost.project.exporting import Exported
from actboost.project.goals import choosing
from actboost.project.goals.audit import ProjectAudit
from actboost.project.ledger import Recorded
from actboost.project.reading import FileOptions, FilePath, Progress, TableOptions
from actboost.project.rows import Rows
from actboost.project.services import Services
from actboost.project.storage.answers import Answer, Author
from actboost.project.storage.store import Store, default_path
from actboost.project.team.invitations import Invitations
from actboost.project.team.report import answers_table
from actboost.project.team.service import ProjectTeam
from actboost.tasks.base import Task


class Project:
    """A table and every answer given about it, kept in one file.

    `Project(path)` opens a project and `Project.create` makes one. Rows are named by `row_id`,
    labels are text, and tables come back as polars frames. A change is on disk when its method
    returns. There is nothing to close, and threads and processes may share a project.

    Methods that read a table take a path or a pandas or polars frame, and these options for what a
    file leaves unclear: `sheet`, `encoding`, `delimiter`, `header_row`, `no_header`, `decimal`
    and `dates`. Those with an `output` also write their table there, in the format that its
    extension names, or with "-" to standard output; `raw` leaves out the apostrophes that keep a
    spreadsheet from running cells of a CSV. `progress(done, total)` is called during long work.
    """

    def __init__(self, path: FilePath) -> None:
        self.services = Services(Store.open(path))

    @classmethod
    def create(
        cls,
        data: Any,
        path: FilePath | None = None,
        *,
        id: str | None = None,
        label: str | None = None,
        check: str | None = None,
        classes: Iterable[object] | None = None,
        closed_classes: bool = False,
        ignore: Iterable[str] = (),
        column_types: Mapping[str, str] | None = None,
        strategy: str = "auto",
        seed: int = 0,
        embed: str | None = None,
        sample: int | None = None,
        task: str = "class",
        guess: str | Iterable[str] = (),
        guess_confidence: str | Iterable[str] = (),
        team: bool = False,
        progress: Progress | None = None,
        **options: Unpack[TableOptions],
    ) -> "Project":
        """Copy a table into a new project. The table is never changed, nor needed again.

        Parameters
        ----------
        data
            A file, a list of files, a frame, an Arrow stream, or a `Folder` of Parquet files.
        path
            The project file. By default `pool.csv` gives `pool.actboost` beside it.
        id
            The column that names each row. Without one, rows are numbered from 1.
        label
            The column that holds the labels known so far. It is never a feature.
        check
            A column of old labels that may be wrong. They are neither features nor answers.
        classes
            Classes to offer from the start. Others may appear at any time.
        closed_classes
            Refuse any label but those `classes`, or else those of the `label` column.
        ignore
            Columns to show and export, but not to learn from.
        column_types
            "number", "category", "text", "date" or "ignore" for columns that are misread.
        strategy, seed
            As `strategy` and `random_state` of `ActiveLearner`.
        embed
            A sentence embedding for the text columns: a Hugging Face name or a folder.
        sample
            How many rows of a `Folder` to start from; 50,000 by default.
        task
            What a label is: one "class", a "number", or a list of "tags".
        guess, guess_confidence
            Columns of guesses, such as a language model's, and of their confidences in that order.
        team
            Weigh everyone's answers, as `team` describes. Otherwise a row's latest answer wins.
        """
        if path is None:
            source = data.path if isinstance(data, importing.Partitioned) else data
            source = data[0] if importing.is_file_list(data) else source
            if not isinstance(source, str | Path) or str(source) == "-":
                raise ActboostError(
                    "This table has no file name, so name the project, with `path=`."
                )
            path = default_path(source)
        importing.create(
            data,
            path,
            id_column=id,
            label_column=label,
            check_column=check,
            classes=() if classes is None else several(classes),
            closed_classes=closed_classes,
            ignore=several(ignore),
            column_types=column_types or {},
            strategy=strategy,
            seed=seed,
            embed=embed,
            sample=sample,
            task=task,
            guess=several(guess or ()),
            guess_confidence=several(guess_confidence or ()),
            progress=progress,
            **options,
        )
        project = cls(path)
        if team:
            project.team()
        return project

    def add(
        self,
        data: Any,
        *,
        pick: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[TableOptions],
    ) -> int:
        """Add a table's rows, or only its `pick` most informative ones. Return how many came in."""
        added = importing.add(self.services, data, pick, progress, **options)
        self.services.goals.find_copies()
        return added

    @property
    def path(self) -> Path:
        """The project file."""
        return self.services.store.path

    @property
    def name(self) -> str:
        """The project file, as it was named when it was opened."""
        return self.services.store.name

    @property
    def rows(self) -> Rows:
        """The table by position: its `columns`, `cells`, `row_ids` and typed `features`."""
        return self.services.rows

    def setting(self, key: str) -> Any:
        """Return one of the settings in the project file, or None if it has no such setting."""
        return self.services.store.setting(key)

    @property
    def classes(self) -> list[str]:
        """The classes that were declared or that some row has, oldest first."""
        return list(self.services.ledger.state().classes)

    @property
    def task(self) -> Task:
        """What a label is. Its `name` is "class", "number" or "tags"."""
        return self.services.ledger.task

    @property
    def labels(self) -> dict[str, Any]:
        """The given labels by `row_id`, in the order given: texts, numbers or lists of tags."""
        labels = self.services.ledger.state().values
        return dict(zip(self.rows.row_ids(list(labels)), labels.values(), strict=True))

    def old_labels(self) -> dict[int, Any]:
        """Return the labels of the column given as `check`, by position. Blanks are left out."""
        return importing.old_labels(self.services)

    def check_output(self, output: FilePath | None) -> None:
        """Raise if writing to `output` would destroy a source, or answers not yet taught."""
        self.services.outputs.check(output)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        labelled = len(self.services.ledger.state().labels)
        return f"<Project {self.name!r}: {labelled:,} of {len(self):,} rows labelled>"

    def _repr_html_(self) -> str:
        return status.html(self.path.name, self.counts())

    # Labelling, alone or as a team

    def next(
        self,
        n: int | None = None,
        *,
        again: bool = False,
        search: str | None = None,
        who: str | None = None,
        output: FilePath | None = None,
        raw: bool = False,
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """Hand out the `n` rows most worth labelling, 10 by default; none when none is left.

        The frame has `row_id`, the cells and an empty `label`. Rows handed out earlier are not
        repeated, unless `again`: that gives the unanswered rows of the latest batch, or with `n`
        those of all batches, latest first. With `search`, the rows are those that best match these
        words, or "phrases in quotes".

        In a team, `who` names the person that the batch is for. They get no row that they have
        answered, and some that others have.
        """
        author = Author(who and self.services.ledger.spelling(who))
        return batches.next_batch(
            self.services,
            self.services.picker,
            n,
            author,
            again=again,
            search=search,
            output=output,
            raw=raw,
            progress=progress,
        )

    def teach(
        self,
        answers: Any,
        *,
        who: str | None = None,
        overrule: bool = False,
        **options: Unpack[FileOptions],
    ) -> Recorded:
        """Record labels, all or none: a table with `row_id` and `label`, or `{row_id: label}`.

        A blank label is passed over, and a row that has a label is corrected. A table may name
        the people in a column `who`; otherwise they are `who`, which defaults to
        the user's login name. The result has the counts `labelled`, `corrected` and `unchanged`,
        and the list `new_classes`.

        A batch file is refused if it would replace a label that was given directly after the batch
        was handed out, unless `overrule` is set.
        """
        recorded = teaching.teach(self.services, answers, who, overrule=overrule, **options)
        self.services.voter.refresh()
        return recorded

    def skip(self, row_ids: Any) -> None:
        """Skip rows: they are not asked or learnt from, but are still predicted."""
        rows = self.rows.find(several(row_ids))
        self.services.ledger.record(rows, [None] * len(rows))

    def revisit(
        self, row_ids: Any = None, *, output: FilePath | None = None, raw: bool = False
    ) -> pl.DataFrame:
        """Hand out skipped rows again as a batch: those named, or all."""
        rows = None if row_ids is None else self.rows.find(several(row_ids))
        return batches.revisit(self.services, rows, output, raw)

    def forget(self, row_ids: Any) -> None:
        """Take the label or the skip off rows, so that they may be asked again."""
        self.services.ledger.clear(self.rows.find(several(row_ids)), everyones=True)

    def undo(self, who: str | None = None) -> pl.DataFrame:
        """Take back the latest answers given together, and return them as `history` would.

        They are those that you gave or entered, or else those of `who`. Labels that came with the
        table are not undone.
        """
        with self.services.store.write():
            return self._history(self.services.ledger.undo_latest(who))

    def review(
        self,
        n: int = 10,
        *,
        tag: str | None = None,
        output: FilePath | None = None,
        raw: bool = False,
    ) -> pl.DataFrame:
        """Return the `n` given labels that the model finds least believable.

        `belief` is the label's probability under a model fitted without it, and `suggested` is that
        model's choice. Change `label` where it is wrong, and pass the frame to `teach`: the
        labels in it then count as confirmed, and are not listed again. With `tag`, only that tag
        or class is judged.
        """
        return batches.review(self.services, n, output, raw, tag)

    def unasked(
        self, tag: str | None = None, *, output: FilePath | None = None, raw: bool = False
    ) -> pl.DataFrame:
        """Return the rows that were answered before a tag was added, laid out as by `review`.

        Their labels say nothing of that tag. Add it to `label` where it applies, and pass the frame
        to `teach`. Without `tag`, these are the rows that were not asked about some tag.
        """
        return batches.unasked(self.services, tag, output, raw)

    def search(self, text: str, n: int = 50) -> pl.DataFrame:
        """Return the first `n` rows that hold every word of `text`, with any labels they have."""
        return batches.search(self.services, text, n)

    def history(
        self, row_id: object = None, *, output: FilePath | None = None, raw: bool = False
    ) -> pl.DataFrame:
        """Return every answer about one row or about all, oldest first.

        The columns are `row_id`, `action`, `label`, `given`, `reason`, `who`, `time` and `undone`.
        """
        row = None if row_id is None else self.rows.find([row_id])[0]
        frame = self._history(self.services.ledger.history(row)[::-1])
        self.services.outputs.write(frame, output, raw=raw)
        return frame

    @property
    def is_team(self) -> bool:
        """Whether everyone's answers are weighed, and not just the latest."""
        return self.services.ledger.is_team

    def team(
        self,
        overlap: float | None = None,
        *,
        set_aside: Iterable[str] = (),
        restore: Iterable[str] = (),
    ) -> ProjectTeam:
        """Make this a team's project, if it is not yet, and return the team.

        Each person's latest answer to a row is then a vote, weighed by how often they seem right.

        Parameters
        ----------
        overlap
            The share of rows that go to a second person, to measure agreement; at first 0.1.
        set_aside, restore
            People whose answers stop counting, or count again. An unknown name changes nothing.
        """
        team = ProjectTeam(self.services)
        team.start(overlap, [*set_aside], [*restore])
        return team

    def invited(self, token: str) -> str | None:
        """Return the person whose link has this `token`, unless it is unknown or revoked."""
        return Invitations(self.services.store).holder(token)

    def answers(self, output: FilePath | None = None, *, raw: bool = False) -> pl.DataFrame:
        """Return each person's latest label for each row, with the row's `resolved` label.

        The other columns are `row_id`, `who`, `label`, `counted`, `reason` and `time`.
        """
        ledger = self.services.ledger
        frame = answers_table(self.rows, ledger.state(), ledger.opinions())
        self.services.outputs.write(frame, output, raw=raw)
        return frame

    def _history(self, answers: list[Answer]) -> pl.DataFrame:
        text = ("action", "label", "given", "reason", "who", "time")
        return pl.DataFrame(
            [
                self.rows.row_ids([answer.row for answer in answers]),
                *(pl.Series(name, [getattr(a, name) for a in answers], pl.String) for name in text),
                pl.Series("undone", [answer.undone for answer in answers], pl.Boolean),
            ]
        )

    # Classes and guesses

    def set_classes(self, add: Iterable[object] = (), *, closed: bool | None = None) -> None:
        """Add classes, and close or open their list.

        Parameters
        ----------
        add
            Classes to offer, though no row has them yet.
        closed
            True refuses any label that is not a class by then. False takes new ones again.

        Examples
        --------
        >>> import actboost, tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> project = actboost.Project.create([[0.1], [0.5], [0.9]], f"{folder.name}/p.actboost")
        >>> project.set_classes(["spam", "ham"], closed=True)
        >>> project.classes
        ['spam', 'ham']
        >>> folder.cleanup()
        """
        with self.services.store.write():
            self.services.ledger.add_classes(several(add))
            if closed is not None:
                self.services.ledger.close_classes(closed)
        self.services.guesser.follow_classes()

    def describe_classes(
        self, descriptions: Any, **options: Unpack[FileOptions]
    ) -> dict[str, str | None]:
        """Say what classes mean, and return every class's description.

        With `embed`, the names and descriptions are also a source of guesses.

        Parameters
        ----------
        descriptions
            `{class: text}`, or a table with `label` and `description`. A new name adds a class.

        Examples
        --------
        >>> project.describe_classes({"billing": "Charges and refunds"})  # doctest: +SKIP
        """
        return self.services.guesser.describe(descriptions, **options)

    def rename_class(self, old: object, new: object, *, merge: bool = False) -> None:
        """Rename a class. If `new` is a class too, `merge` makes the two one, for good."""
        with self.services.goals.renaming():
            self.services.guesser.rename_class(old, new, merge=merge)

    def guess(
        self, guesses: Any, *, source: str | None = None, **options: Unpack[FileOptions]
    ) -> dict[str, Any]:
        """Bring in guesses, which are evidence and never labels. Return their record in `guesses`.

        Parameters
        ----------
        guesses
            `{row_id: label}`; a table with `row_id`, `label` and perhaps `confidence`; or a table
            of rules, with `keyword` and `label`.
        source
            Whose guesses they are; by default the file's name. A known source is updated.

        Examples
        --------
        >>> project.guess({1: "spam", 2: "ham"}, source="llm")["guesses"]  # doctest: +SKIP
        2
        """
        name = self.services.guesser.add(guesses, source, **options)
        return next(found for found in self.guesses(opinions=False) if found["name"] == name)

    def ask(
        self,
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
        asking = Asking(
            self.services,
            model,
            base_url=base_url,
            prompt=prompt,
            source=source,
            n=n,
            answer=answer,
            calls_at_once=calls_at_once,
            max_tokens=max_tokens,
            timeout=timeout,
        )
        return asking.plan() if dry_run else asking.run(progress)

    def guesses(self, *, opinions: bool = True) -> list[dict[str, Any]]:
        """Return how good each source of guesses is, as in `status`. `opinions` need the model."""
        return self.services.guess_quality.report(opinions=opinions)

    def remove_guesses(self, source: str) -> None:
        """Delete the guesses of the source of this name. No answer is lost."""
        self.services.guesses.remove(source)

    # Goals and progress

    def status(self) -> dict[str, Any]:
        """Return what `actboost status --json` prints."""
        return status.summary(self.services.goals, self.services.guess_quality)

    def counts(self) -> dict[str, Any]:
        """Return the counts of `status`, which need no model."""
        return status.counts(self.services)

    def advice(self) -> dict[str, Any]:
        """Return the model's forecast and its advice, as in `status`. Neither is proof."""
        return status.advice(self.services.goals)

    def settling(self) -> list[list[float]]:
        """Return [labels, share of predictions changed, forecast] at points along the way."""
        return settling.settling(self.services)

    def set_goal(self, kind: str = "finish", wanted: object = None, **settings: Any) -> None:
        """Say what the labelling is for. `next`, `status` and `export` then follow the goal.

        No answer is lost when a goal changes, and a goal that is set again takes up its proof.

        Parameters
        ----------
        kind
            "finish", "find", "count", "audit", "compare", "maximize" or "minimize". In a project
            that checks old labels, "finish" checks those.
        wanted
            For "find", the class or tag.
        settings
            As for the goal's class, such as `accuracy`, `recall`, `margin`, `by` or `sources`.

        Examples
        --------
        >>> import tempfile
        >>> from actboost import Project
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     project = Project.create([[0.1], [0.5], [0.9]], f"{folder}/p.actboost")
        ...     project.set_goal("finish", accuracy=0.9)
        ...     project.goal()["verdict"]
        'open'
        """
        choosing.set_goal(self.services.goals, kind, settings | {"wanted": wanted})

    def clear_goal(self) -> None:
        """Follow no goal. The answers are kept, and so is any proof."""
        choosing.clear_goal(self.services.goals)

    def goal(self, *, estimates: bool = True) -> dict[str, Any] | None:
        """Return `kind`, `settings`, `proving`, `text` and the goal's `Summary`; None without one.

        Without `estimates` it holds only what is proved, and needs no model.
        """
        if estimates:
            return self.services.goals.summary()
        claim = self.services.goals.claim()
        return claim.described if claim else None

    def goal_report(self) -> str:
        """Return the goal's claim with its counts, method and seed, in Markdown."""
        return self.services.goals.report()

    def costs(self) -> list[dict[str, Any]] | None:
        """Return the answers still `needed`, as a range, for each of a few values of `accuracy`.

        They are the model's opinion. It is None until the model has enough labels to have one.
        """
        return choosing.costs(self.services.goals)

    def offered_goals(self) -> list[dict[str, Any]]:
        """Return the `kind`, `question` and `settings` of each goal that suits the project."""
        checking, sources = self.rows.check_column is not None, self.services.guesses.in_use()
        return choosing.offers(self.task, checking=checking, n_sources=len(sources))

    def proved_rows(self) -> dict[str, Any] | None:
        """Say what `export(proved=True)` would hold; None unless the goal is an accuracy.

        The keys are `rows`, `given`, `predicted`, `text`, and `accuracy`: the highest goal in whole
        percents that is met already, and so would cover every row.
        """
        found = exporting.proved_rows(self.services.goals)
        return found and found[1]

    def claim(self, *, latest: bool = False) -> dict[str, Any] | None:
        """Return what has been proved about `export(latest=latest)`; None if nothing was claimed.

        The keys are `kind`, `verdict`, `active`, `covers`, `text`, and `warning`, which says what
        an answer outside the claim would do to it.
        """
        claim = self.services.goals.last_claim()
        return claim.of_export(latest=latest) if claim else None

    def audit(
        self,
        target: float | None = None,
        confidence: float | None = None,
        *,
        new: bool = False,
        keep: bool = False,
        tolerance: Any = None,
        progress: Progress | None = None,
    ) -> ProjectAudit:
        """Resume the audit, or store the predictions and begin one; by default for 0.9 at 0.95.

        The audit becomes the project's goal. The goal that it replaces keeps its proof.

        Parameters
        ----------
        new
            Begin one although the last could be resumed.
        keep
            Resume one that has a verdict, although it does not cover rows added since.
        tolerance
            For a number, how close a prediction must be to count as right, as in 5 or "10%".
        """
        goals = self.services.goals
        given = {"target": target, "confidence": confidence, "tolerance": tolerance}
        return ProjectAudit(
            goals, choosing.begin_audit(goals, given, new=new, keep=keep, progress=progress)
        )

    def last_audit(self) -> ProjectAudit | None:
        """Return the latest audit, ended or not, without beginning one."""
        record = choosing.last_audit(self.services.goals)
        return record and ProjectAudit(self.services.goals, record.id)

    # Predictions

    def export(
        self,
        output: FilePath | None = None,
        *,
        probabilities: bool = False,
        tag_columns: bool = False,
        latest: bool = False,
        least_safe: int | None = None,
        proved: bool = False,
        unproved: bool = False,
        batch: int | str | None = None,
        model: Any = None,
        raw: bool = False,
        progress: Progress | None = None,
    ) -> pl.DataFrame:
        """Return `row_id`, the cells, `label`, `source` and `confidence` for every row.

        A number has `low` and `high`, the ends of its 90% interval, in place of `confidence`. Under
        the goal "count" the result is the table of shares, and any option gives the rows instead.

        Parameters
        ----------
        probabilities
            Add a column `p_<class>` for each class.
        tag_columns
            Add a column `tag_<name>` for each tag: 1, 0, or blank where it is unknown.
        latest
            Predict from all labels, though an audit or a goal has frozen earlier predictions.
        least_safe
            Give only this many predicted rows: those of lowest confidence.
        proved, unproved
            Give only the rows that are proved by now to reach the goal's accuracy together, or
            only the others, as a batch with the least sure first.
        batch
            Give only the rows of this batch of added rows: its number from 1, or "last".
        model
            Predict with this in place of the engine: a name as for the command, or a scikit-learn
            classifier.
        """
        exported = exporting.export(
            self.services.goals,
            output,
            keep=True,
            probabilities=probabilities,
            tag_columns=tag_columns,
            latest=latest,
            least_safe=least_safe,
            proved=proved,
            unproved=unproved,
            batch=batch,
            model=model,
            raw=raw,
            progress=progress,
        )
        assert exported.table is not None
        return exported.table

    def write_export(self, output: FilePath, **options: Any) -> Exported:
        """Write what `export` would with these options, without holding all of it in memory.

        The result has the counts `rows`, `given` and `predicted`, and the `claim` about the file.
        """
        return exporting.export(self.services.goals, output, keep=False, **options)

    def predict(
        self,
        data: Any,
        output: FilePath | None = None,
        *,
        probabilities: bool = False,
        tag_columns: bool = False,
        model: Any = None,
        raw: bool = False,
        progress: Progress | None = None,
        **options: Unpack[TableOptions],
    ) -> pl.DataFrame:
        """Predict the rows of another table, laid out as by `export`. The project gains no rows."""
        return self.services.predicting.predict(
            data,
            output,
            raw=raw,
            probabilities=probabilities,
            tag_columns=tag_columns,
            model=model,
            progress=progress,
            **options,
        )

    def predict_folder(
        self,
        folder: importing.Partitioned,
        output: FilePath,
        *,
        probabilities: bool = False,
        tag_columns: bool = False,
        model: Any = None,
        progress: Progress | None = None,
    ) -> int:
        """Predict a `Folder` part by part into a new folder, and return the number of rows."""
        predictor = self.services.predicting.for_parts(
            probabilities=probabilities, tag_columns=tag_columns, model=model
        )
        self.services.predicting.check_folder(folder)
        return folder.write(Path(output), predictor, progress=progress)

    def explain(self, row_id: object, n: int = 5) -> dict[str, Any]:
        """Return why a row gets its prediction, as `actboost explain --json` prints it.

        Parameters
        ----------
        row_id
            The row.
        n
            The most `changes` of a cell, and the most labelled `neighbours`, to give.

        Examples
        --------
        >>> import actboost, tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> project = actboost.Project.create([[0.1], [0.5], [0.9]], f"{folder.name}/p.actboost")
        >>> _ = project.teach({1: "low", 3: "high"})
        >>> "low" in project.explain(1)["text"]
        True
        >>> folder.cleanup()
        """
        return explaining.explain(
            self.services, self.services.goals, self.rows.find([row_id])[0], n
        )

    def diagnose(self, *, drawn_at_random: bool = False) -> dict[str, Any]:
        """Return what `actboost diagnose --json` prints.

        `drawn_at_random` says that the labelled rows are a random sample, and adds error bounds.
        """
        from actboost.diagnosis import diagnose

        if not self.task.single_class:
            raise ActboostError("The paper's diagnosis is for classes, not for numbers or tags.")
        labels = self.services.ledger.state().labels
        answers = self.services.ledger.history() if drawn_at_random else []
        if any(a.row in labels and a.reason in ("queried", "searched") for a in answers):
            raise ActboostError(
                "Some labelled rows were chosen by the learner or by a search, so they are not a "
                "random sample. Leave out `drawn_at_random=`; `audit()` measures accuracy."
            )
        return diagnose(
            self.rows.features(),
            labels,
            self.rows.row_ids(),
            column_types=self.rows.reader.learner_types,
            drawn_at_random=drawn_at_random,
            seed=self.setting("seed"),
        )

    def to_estimator(self, model: Any = None) -> Any:
        """Return the fitted model as a scikit-learn pipeline that takes frames like the table.

        It does not need the project, and `joblib.dump` saves it. `model` is as for `export`.
        """
        return self.services.predicting.to_estimator(model)


def several(values: Any) -> list[Any]:
    """Return a list of the values, or of the one value: a string is not a list of letters."""
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
