"""The columns of the tables that a project writes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from actboost.project.rows import Rows

_OURS = ("row_id", "label", "source", "confidence")
_KEPT_AS = "_original"


@dataclass(frozen=True)
class OutputLayout:
    """Puts the user's cells between `row_id` and the columns that actboost adds."""

    id_column: str | None
    label_column: str | None
    guess_columns: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Rows) -> "OutputLayout":
        return cls(rows.id_column, rows.label_column, rows.guess_columns)

    def batch(
        self, ids: pl.Series, cells: pl.DataFrame, added: Sequence[pl.Series]
    ) -> pl.DataFrame:
        """Lay out rows to be labelled.

        The old label column would only invite answers in it, and a guess would sway them.
        """
        return self.table(ids, cells, added, drop=[self.label_column, *self.guess_columns])

    def export(
        self, ids: pl.Series, cells: pl.DataFrame, added: Sequence[pl.Series]
    ) -> pl.DataFrame:
        """Lay out the project's own rows. A label column called `label` lives on as ours."""
        same = self.label_column is not None and _key(self.label_column) == "label"
        return self.table(ids, cells, added, drop=[self.label_column] if same else [])

    def table(
        self,
        ids: pl.Series,
        cells: pl.DataFrame,
        added: Sequence[pl.Series],
        drop: Iterable[str | None] = (),
    ) -> pl.DataFrame:
        """Lay out any rows. A user's column with one of our names gets a suffix."""
        ours = {*_OURS, *(_key(series.name) for series in added)}
        taken = ours | {_key(name) for name in cells.columns}
        is_our_id = self.id_column is not None and _key(self.id_column) == "row_id"
        dropped, kept = set(drop), []
        for series in cells.get_columns():
            name = series.name
            if name in dropped or (is_our_id and _key(name) == "row_id"):
                continue
            if _key(name) in ours:
                while _key(name) in taken:
                    name += _KEPT_AS
                taken.add(_key(name))
            kept.append(series.alias(name))
        return pl.DataFrame([ids.alias("row_id"), *kept, *added])


def _key(name: str) -> str:
    return name.strip().casefold()
