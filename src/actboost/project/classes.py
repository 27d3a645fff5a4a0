"""Adding, describing, renaming and merging a project's classes."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from actboost.errors import ActboostError
from actboost.io.guesses import guess_texts, reader_for
from actboost.io.labels import find_class
from actboost.io.rules import read_pairs
from actboost.project.guesses.adding import declare_classes, follow_classes
from actboost.project.guesses.sources import with_names
from actboost.project.reading import FileOptions, read_rows, several
from actboost.project.storage.classes import Classes

if TYPE_CHECKING:
    from actboost.project.project import Project


def set_classes(
    project: "Project", add: Iterable[object] = (), *, closed: bool | None = None
) -> None:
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
    with project.store.write():
        project.ledger.add_classes(several(add))
        if closed is not None:
            project.ledger.close_classes(closed)
    follow_classes(project)


def describe_classes(
    project: "Project", descriptions: Any, **options: Unpack[FileOptions]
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
    if not isinstance(descriptions, Mapping):
        table = read_rows(descriptions, ("label", "description"), **options)
        descriptions = {name: text for _, text, name in read_pairs(table, ["description"])}
    if not project.task.has_classes:
        raise ActboostError("This project's labels are numbers, so it has no class to describe.")
    with project.store.write() as db:
        names, classes = declare_classes(project, list(map(str, descriptions))), Classes(db)
        for name, text in zip(names, guess_texts(descriptions.values()), strict=True):
            classes.describe(name, text)
    if names:
        follow_classes(project, describe=True)
    return {info.name: info.description for info in project.ledger.state().class_info}


def rename_class(project: "Project", old: object, new: object, *, merge: bool = False) -> None:
    """Rename a class. If `new` is a class too, `merge` makes the two one, for good."""
    with project.store.write() as db, project.goals.renaming():
        sources, state, classes = project.sources.sources(), project.ledger.state(), Classes(db)
        classes.save_keys()
        ids, was = classes.first_ids(), find_class(str(old), state.classes) or str(old)
        name = classes.rename(old, project.task.check_class(new), merge=merge)
        # The batches that are out may come back with the old name.
        batches = sorted({held.batch for held in project.reservations.in_files()})
        gone = {former: [ids[former], batches] for former in ids.keys() - Classes(db).live()}
        project.store.set(renames=(project.setting("renames") or {}) | gone)
        reader = reader_for(project.task)
        for source in sources:
            entries = with_names(source.entries, reader, state.classes, {was: name})
            project.sources.put(source.record.after_rename(was, name), entries, revised=False)
