"""The project file that a server works on, before and after its set-up."""

import itertools
import threading
from pathlib import Path
from typing import Any, Unpack

from actboost.errors import ActboostError
from actboost.project import Project, TableOptions
from actboost.web.cards import Json
from actboost.web.draft import Draft
from actboost.web.presenter import LabellerPresenter, Presenter

# Someone who comes back to a project with this many labels is not offered a fresh set-up.
_LABELS_TO_STAY = 30


class Workspace:
    """One project file, which may not exist yet, and the table `data` to make it from."""

    def __init__(self, path: Path, data: Path | None, **options: Unpack[TableOptions]) -> None:
        self.path, self._data, self._options = path, data, options
        self._lock = threading.RLock()
        self._presenter: Presenter | None = None
        self._draft: Draft | None = None
        self._set_up_here = False
        self._labellers: dict[tuple[str, str], Presenter] = {}
        if data is None or path.exists():
            self._presenter = Presenter(Project(path))
        else:
            self.draft()

    def presenter(self) -> Presenter | None:
        """Return the open project, whether the page made it or `actboost init` did meanwhile."""
        with self._lock:
            if self._presenter is None and self.path.exists():
                self._presenter, self._draft = Presenter(Project(self.path)), None
            return self._presenter

    def presenter_for(self, labeller: str | None) -> Presenter | None:
        """Return the project as an invited person sees it, or with None its owner."""
        owner = self.presenter()
        if owner is None or labeller is None:
            return owner
        with self._lock:
            if (owner.id, labeller) not in self._labellers:
                self._labellers[owner.id, labeller] = LabellerPresenter(owner, labeller)
            return self._labellers[owner.id, labeller]

    def invited(self, token: str) -> str | None:
        """Return the person whose link has this token, if anyone's does."""
        presenter = self.presenter()
        return presenter.project.invited(token) if presenter else None

    def describe(self, labeller: str | None = None) -> Json:
        """Return what the page needs first: the project, or that it has to be set up."""
        presenter = self.presenter_for(labeller)
        if presenter is None:
            return {"name": self.path.stem, "setup": True}
        found = presenter.describe()
        if labeller is not None:
            return found
        young = self._set_up_here or found["tally"]["labelled"] < _LABELS_TO_STAY
        return found | {"can_start_again": young and bool(self._data and self._data.is_file())}

    def draft(self, reading: TableOptions | None = None) -> Draft:
        """Return the table that awaits its set-up, read in the way given or else as it last was."""
        with self._lock:
            if self._data is None or self.path.exists():
                raise ActboostError("The project is already set up. Reload the page to open it.")
            reading = self._options if reading is None else reading
            if self._draft is None or not self._draft.is_current(reading):
                self._draft = Draft(self._data, self.path, reading)
            self._options = reading
            return self._draft

    def create(self, reading: TableOptions | None, stamp: str | None, **settings: Any) -> Presenter:
        """Make the project that was previewed, and open it.

        `reading` and `stamp` come from the preview, and `settings` go to `Project.create`.
        """
        with self._lock:
            draft = self.draft(reading)
            if stamp not in (None, draft.stamp):
                raise ActboostError(
                    f"{draft.data.name} has changed since this preview. Reload the page to see it."
                )
            project = Project.create(draft.data, self.path, **settings, **draft.reading)
            self._presenter, self._draft, self._set_up_here = Presenter(project), None, True
            return self._presenter

    def start_again(self) -> Path:
        """Move the project aside, so that the table can be set up anew. Return where it went."""
        with self._lock:
            if self._data is None or self._presenter is None:
                raise ActboostError("Only a project that was opened by its table can start again.")
            draft = Draft(self._data, self.path, self._options)
            names = (self.path.with_stem(f"{self.path.stem}-old-{n}") for n in itertools.count(1))
            aside = next(name for name in names if not name.exists())
            with self._presenter.session().learner():  # waits for a fit that would still write
                try:
                    self.path.rename(aside)
                except OSError as error:
                    raise ActboostError(
                        f"Cannot move {self.path.name} aside: {error.strerror}. Close whatever "
                        "has it open, and try again."
                    ) from None
            self._presenter, self._draft = None, draft
            return aside
