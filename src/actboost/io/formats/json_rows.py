"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, TextIO

import polars as pl

from actboost.errors import ActboostError
from actboost.io import label_studio, limits
from actboost.io.cells import Table, cell_text, unique_names
from actboost.io.formats.base import File, Format, ReadOptions, WriteOptions
from actboost.io.typed import parse_vectors, without_blank_rows

Rows = Iterator[tuple[int, dict[str, Any]]]

_ROWS_PER_CHUNK = 5_000


class Json(Format):
    """An array of objects, objects one after another, or one object that holds a table.

    A batch is written to .json as Label Studio's tasks, and its exports are read.
    """

    suffixes = written = (".json", ".jsonl", ".ndjson")
    signature = rb'(?:\[\s*)?\{\s*"[^"]*"\s*:'

    def read(self, file: File, options: ReadOptions) -> Table:
        text, name = file.text(options.encoding), file.name
        start = text.tell()
        is_array = text.read(4096).lstrip().startswith("[")
        text.seek(start)
        records, unit = _objects(text, name), "line"
        if is_array:
            records, unit = enumerate(_as_objects(_decode(text.read(), name, 1)), 1), "record"
        head = list(islice(records, 2))
        # In JSON Lines a lone object is a row, whatever it holds.
        lone = len(head) == 1 and not is_array and file.suffix == ".json"
        if lone and (held := _held_rows(head[0][1])):
            head, unit = list(enumerate(held, 1)), "record"
        rows = _only_objects(chain(head, records), f"{name}, {unit}")
        if not (head and label_studio.is_task(head[0][1])):
            return _gather(rows, name, unit)
        answered, tag, notes = label_studio.task_rows(rows, name, by_person=options.is_batch)
        table = _gather(iter(answered), name, unit)
        table.label_tag, table.notes = tag, table.notes + notes
        return table

    def write(self, chunks: Iterable[pl.DataFrame], out: IO[bytes], options: WriteOptions) -> None:
        if options.suffix != ".json":
            out.writelines(chunk.write_ndjson().encode() for chunk in chunks)
            return
        out.write(b"[")
        separator, choices = "\n", options.choices
        for chunk in chunks:
            for row in json.loads(chunk.write_json()):
                record = row if choices is None else label_studio.make_task(row, choices)
                out.write((separator + json.dumps(record, ensure_ascii=False)).encode())
                separator = ",\n"
        out.write(b"\n]\n")


def _as_objects(items: list[Any]) -> list[Any]:
    """Turn an array of texts, or of a header and rows, into objects. Leave any other as it is."""
    if all(isinstance(item, str) for item in items):
        return [{"text": item} for item in items]
    header, *rows = items
    is_grid = all(isinstance(item, list) and len(item) == len(header) for item in items)
    if is_grid and all(isinstance(name, str) for name in header):
        return [dict(zip(unique_names(header), row, strict=True)) for row in rows]
    return items


def _held_rows(whole: Any) -> list[Any] | None:
    """Return the rows of a table that pandas' `to_json` or a web service wrote as one object."""
    if not isinstance(whole, dict) or not whole or label_studio.is_task(whole):
        return None
    values = list(whole.values())
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        if not all(isinstance(row, list) for row in whole["data"]):
            return whole["data"]
        rows = [dict(zip(map(str, whole["columns"]), row, strict=False)) for row in whole["data"]]
        return _with_index(whole.get("index") or range(len(rows)), rows)
    if all(isinstance(value, dict) for value in values):
        inner = list(dict.fromkeys(chain.from_iterable(values)))
        if _are_rows(list(whole), inner):
            return _with_index(whole, values)
        return _with_index(inner, [{k: v.get(row) for k, v in whole.items()} for row in inner])
    lists = [value for value in values if isinstance(value, list) and value]
    tables = [value for value in lists if all(isinstance(row, dict) for row in value)]
    if len(tables) == 1:
        return tables[0]
    if len(lists) == len(values) and len(set(map(len, lists))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    return None


def _are_rows(outer: list[str], inner: list[str]) -> bool:
    """Tell whether the outer keys of nested objects name rows: they are numbers, or are more."""
    numbered = all(map(str.isdecimal, outer)), all(map(str.isdecimal, inner))
    if numbered[0] != numbered[1]:
        return numbered[0]
    return not numbered[0] and len(outer) > len(inner)


def _with_index(index: Any, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows with their keys as a column, unless those only count from 0."""
    keys = list(map(str, index))
    if keys == list(map(str, range(len(rows)))):
        return rows
    return [{"index": key, **row} for key, row in zip(keys, rows, strict=False)]


def _only_objects(records: Iterator[tuple[int, Any]], place: str) -> Rows:
    for line, record in records:
        if not isinstance(record, dict):
            raise ActboostError(f'{place} {line}: each row must be an object, as {{"age": 31}} is.')
        yield line, record


def _gather(rows: Rows, name: str, unit: str) -> Table:
    # Only the cells that are present are kept, until the whole is known to be within the limits.
    parts: dict[str, list[pl.DataFrame]] = {}
    lines: list[int] = []
    lists: set[str] = set()
    while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
        found: dict[str, dict[int, str]] = {}
        for line, row in chunk:
            for key, value in row.items():
                found.setdefault(key, {})[len(lines)] = cell_text(value)
                if isinstance(value, list):
                    lists.add(key)
            lines.append(line)
        limits.check_shape(len(lines), len(parts.keys() | found), name)
        try:
            for key, cells in found.items():
                part = {"row": list(cells), "text": pl.Series(key, list(cells.values()), pl.String)}
                parts.setdefault(key, []).append(pl.DataFrame(part))
        except UnicodeError:
            raise ActboostError(
                f"{name} has half of a \\u surrogate pair, which is not text. Export it again."
            ) from None
    if not parts:
        raise ActboostError(f"{name} is empty. It needs one object for each row.")
    columns = []
    for key, title in zip(parts, unique_names(parts), strict=True):
        positions, column = pl.concat(parts[key])
        if len(column) < len(lines):
            column = pl.repeat("", len(lines), eager=True).scatter(positions, column)
        vectors = parse_vectors(column) if key in lists else None
        columns.append((column if vectors is None else vectors).alias(title))
    return without_blank_rows(
        Table(pl.DataFrame(columns), name, pl.Series(lines), unit, typed=True)
    )


def _objects(text: TextIO, name: str) -> Iterator[tuple[int, Any]]:
    for line, content in enumerate(text, 1):
        if content.rstrip().endswith(("{", "[")):
            # One object spread over many lines, as Label Studio stores a single task.
            yield line, _decode(content + text.read(), name, line)
        elif content.strip():
            yield line, _decode(content.rstrip(), name, line)


def _decode(text: str, name: str, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg
    except (ValueError, RecursionError):
        cause = "a value is too long or too deeply nested"
    raise ActboostError(f"{name}, line {line}: this is not valid JSON ({cause}). Mend that line.")
