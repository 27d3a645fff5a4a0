"""References as tagged lines: RIS, PubMed's format and Web of Science's plain text.

All three are read into the same columns. Every line is either used or counted in a note.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

import polars as pl

from actboost.errors import ActboostError, ActboostWarning
from actboost.io.cells import Table, cell_text, quote_some
from actboost.io.formats.base import File, Format, ReadOptions, WriteOptions
from actboost.io.lists import listed
from actboost.io.references import COLUMNS, OTHER, TAGS, columns_for
from actboost.words import count

Fields = list[tuple[str, str]]  # A reference's tags and values, in order.

_LISTS = ("authors", "url", "keywords")  # These have a tag for each item, and one cell for all.
_SEPARATOR = "; "
_WITHIN_ITEM = ";\xa0"  # It stands for a separator inside one item, so that it is not split.
_LEARNT_FROM = ("title", "abstract", "keywords")
_ROWS_PER_FRAME = 5000
# Words in a kind of publication, and its RIS type. The first that fits is taken.
_TYPES = {"conference|proceeding|meeting": "CONF", "chapter|section": "CHAP", "^book$": "BOOK"}
_TYPES |= {"thesis|dissertation": "THES", "^report": "RPRT", "web ?page": "ELEC", "patent": "PAT"}
_MORE_TAGS = {"pmid": "PM", "issn": "SN", "publisher": "PB", "language": "LA", "editors": "A2"}
_WRITTEN = {field: tags[0] for field, tags in TAGS.items()} | _MORE_TAGS | {"notes": "N1"}
_OPENING = re.compile(r"(?P<ris>\s{0,4}TY\s+[-–])|(?P<pubmed>PMID[-–])|PT [A-Z][a-z]*$")
_END = re.compile(r"ER\s*[-–]?$|\s{0,4}ER\s\s[-–]\s*")
_FRAME_LINE = re.compile(r"FN \w|VR \d|EF$")  # Web of Science opens and closes a file with these.
_YEAR = re.compile(r"\d{4}")
_KEPT_FIELD = re.compile(r"(?!TY|ER)([A-Z][A-Z0-9])  - (.*)")
_PAGE_RANGE = re.compile(r"(\w+) ?[-–]{1,2} ?(\w+)")
_WITH_INITIALS = re.compile(r"[^,]+ [A-Z][A-Z.-]{0,7}(?: Jr| \d\w\w)?\.?")
_EXPORT_COLUMNS = re.compile(r"row_id|label|source|confidence|screening|rank|copy_of|file|p_.*")
_OUR_NOTE = "actboost label: "
_OTHER_DECISIONS = {
    "ASReview_((?:ir)?relevant|not_seen)": r"Earlier decision in ASReview: \1",
    "RAYYAN-INCLUSION: ?": "Earlier decision in Rayyan: ",
}


@dataclass(frozen=True)
class _Dialect:
    """One way of tagging lines.

    Attributes
    ----------
    line
        Matches a line that starts a field, and captures the tag and the value.
    lists
        The tags under which a further line is a further item, and not more of the same one.
    to_ris
        The RIS tag for each of its own. A field that has none is named in a note.
    """

    line: re.Pattern[str]
    lists: tuple[str, ...]
    to_ris: Mapping[str, str]


def _pairs(text: str) -> dict[str, str]:
    return {old: new or old for old, _, new in (pair.partition(">") for pair in text.split())}


# Databases differ in the spaces around the hyphen, and word processors change it to a dash.
_RIS = _Dialect(
    re.compile(
        r"\s{0,4}([A-Z][A-Z0-9]|PMID|PMCID|DOI|[AL]ID|ISSN|ISBN)"
        r"(?:\s\s+[-–]|\s[-–](?!\S)|(?<=PMID)-)\s*(.*)"
    ),
    ("KW", "UR", "AU", "A1", "A2"),
    _pairs("PMID>PM PMCID>C2 DOI>DO AID>DO LID>DO ISSN>SN ISBN>SN"),
)
_PUBMED = _Dialect(
    re.compile(r"(?=[A-Z\s]{4}[-–](?!\S))([A-Z]{2,4})\s*[-–]\s*(.*)"),
    (),
    _pairs(
        "TY TI BTI>BT TT CTI>T3 AB OAB>N2 FAU>AU AU CN>AU FED>A2 ED>A2 DP>DA JT>T2 TA>J2 VI>VL "
        "IP>IS PG>SP IS>SN ISBN>SN PMID>AN DB PMC>C2 DO LA AD PT>M3 PB PL>CY EN>ET MH>KW OT>KW "
        "GN>N1 GR>N1 COIS>N1 CI>N1 RN>N1 SI>N1 CIN>N1 CON>N1 EIN>N1 EFR>N1 RIN>N1 ROF>N1"
    ),
)
_WEB_OF_SCIENCE = _Dialect(
    re.compile(r"([A-Z][A-Z0-9])(?:\s(.*))?$"),
    ("AU", "AF", "BA", "BF", "CA", "BE"),
    _pairs(
        "PT>TY TI AB AF>AU AU BF>A2 BE>A2 CA>AU GP>AU PY PD>N1 SO>T2 JI>J2 SE>T3 CT>C3 VL IS BP>SP "
        "EP AR>C7 DI>DO PM UT>AN DE>KW ID>KW SN EI>SN BN>SN LA DT>M3 PU>PB PI>CY C1>AD FU>N1"
    ),
)


@dataclass
class _Reference:
    """The fields of one reference so far, and the line of each.

    `last_gap` counts the fields before the latest blank line, and `typed` tells whether the line
    that opens a reference has come.
    """

    dialect: _Dialect = _RIS
    fields: Fields = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    last_gap: int = 0
    typed: bool = False

    @property
    def is_open(self) -> bool:
        """Whether these fields are surely a reference, and not stray lines."""
        return self.typed or _has_title(self.fields)


class References(Format):
    """References in any of the three dialects. They are written as RIS."""

    suffixes = (".ris", ".nbib", ".medline", ".ciw")
    written = (".ris",)
    signature = rb"TY  - *[A-Z]|TY - [A-Z]{3,7}\s|PMID- *\d|PT [A-Z]\s*[\r\n]+[A-Z][A-Z0-9] |ER  -"

    def recognises(self, file: File) -> bool:
        # Some databases put lines of their own first. In CSV, a later line may be inside a cell.
        start = b"^" if file.suffix in (".csv", ".tsv") else rb"(?:^|[\r\n])"
        return bool(re.search(b"%b(?:%b)" % (start, self.signature), file.start))

    def read(self, file: File, options: ReadOptions) -> Table:
        stray: list[int] = []
        unused: dict[str, None] = {}
        found = _references(file.text(options.encoding), stray)
        frames, starts, schema = [], [], dict.fromkeys(COLUMNS, pl.String)
        while chunk := list(islice(found, _ROWS_PER_FRAME)):
            rows = [_row(_as_ris(reference, unused), file.name) for reference in chunk]
            frames.append(pl.DataFrame(rows, schema=schema, orient="row"))
            starts += [reference.lines[0] for reference in chunk]
        if not frames:
            raise ActboostError(
                f'{file.name} holds no reference: no line starts with "TY  -" or "PMID-". '
                "Export the references again, in the format RIS or PubMed."
            )
        cells = pl.concat(frames)
        if stray:
            lines = count(len(stray), "line")
            file.note(f"passed over {lines} outside any reference, first line {min(stray)}.")
        if unused:
            file.note(f"passed over fields that RIS has no tag for: {', '.join(unused)}.")
        if lacking := int((cells["abstract"] == "").sum()):
            file.note(f"no abstract for {lacking:,} of {count(len(cells), 'reference')}.")
        types = {column: "text" if column in _LEARNT_FROM else "ignore" for column in COLUMNS}
        return Table(cells, file.name, pl.Series(starts), "line", types=types)

    def write(self, chunks: Iterable[pl.DataFrame], out: IO[bytes], options: WriteOptions) -> None:
        if options.choices is not None:
            raise ActboostError("RIS has no place for answers. End the name with .xlsx or .csv.")
        unused: dict[str, None] = {}
        for chunk in chunks:
            columns = columns_for(chunk.columns)
            if "title" not in columns:
                raise ActboostError(
                    "RIS is for references, and this table has no column called title. "
                    "End the name with .csv or .xlsx."
                )
            for row in chunk.iter_rows(named=True):
                cells = {name: cell_text(value).strip() for name, value in row.items()}
                cells |= {n: "" for n in cells if cells[n] in ("NA", "NaN") and n != "label"}
                lines = [_ris_line(*pair) for pair in _written_fields(cells, columns) if pair[1]]
                out.write("\r\n".join([*lines, "ER  - ", "", ""]).encode())
                unused |= {name: None for name, cell in cells.items() if cell}
        if left := [name for name in unused if not _EXPORT_COLUMNS.fullmatch(name)]:
            message = f"RIS has no field for the columns {quote_some(left, 30)}. A .csv keeps them."
            warnings.warn(message, ActboostWarning, stacklevel=2)


def _references(text: Iterable[str], stray: list[int]) -> Iterator[_Reference]:
    """Yield each reference, and add to `stray` the number of each line that is in none.

    A reference ends at its ER, or where the next one begins. In RIS its type need not come first.
    """
    current = _Reference()

    def finished(reference: _Reference) -> Iterator[_Reference]:
        if reference.is_open:
            yield reference
        else:
            stray.extend(reference.lines)

    for number, written in enumerate(text, 1):
        line = written.replace("\ufeff", "").rstrip()  # Files that were joined keep their marks.
        if end := _END.match(line):
            yield from finished(current)
            current, line = _Reference(), line[end.end() :]
        if not line:
            current.last_gap = len(current.fields)
            continue
        if opened := _opened_by(line, current):
            cut = _first_of_next(current) if opened is _RIS else len(current.fields)
            following = _Reference(opened, current.fields[cut:], current.lines[cut:], typed=True)
            del current.fields[cut:], current.lines[cut:]
            yield from finished(current)
            current = following
        if tagged := current.dialect.line.match(line):
            current.fields.append((tagged[1], (tagged[2] or "").strip()))
        elif not current.is_open and current.last_gap == len(current.fields):
            stray += [] if _FRAME_LINE.match(line) else [number]
            continue
        else:
            tag, value = current.fields[-1]
            if tag not in current.dialect.lists or (line[0].isspace() and current.dialect is _RIS):
                current.fields[-1] = tag, f"{value} {line.strip()}".strip()
                continue
            current.fields.append((tag, line.strip()))
        current.lines.append(number)
    yield from finished(current)


def _opened_by(line: str, current: _Reference) -> _Dialect | None:
    """Return the dialect in which this line is the one that each reference has once."""
    if not (opening := _OPENING.match(line)):
        return None
    if opening["ris"]:
        return _RIS
    if current.dialect is _RIS and current.is_open:
        return None
    return _PUBMED if opening["pubmed"] else _WEB_OF_SCIENCE


def _first_of_next(current: _Reference) -> int:
    """Return where, among the fields before a TY, those of its own reference begin."""
    fields, gap = current.fields, current.last_gap
    if current.typed:  # It lacks its ER.
        return gap if _has_title(fields[:gap]) and _has_title(fields[gap:]) else len(fields)
    return 0 if _has_title(fields[:gap]) else gap


def _has_title(fields: Fields) -> bool:
    return any(tag in ("TI", "T1") for tag, _ in fields)


def _as_ris(reference: _Reference, unused: dict[str, None]) -> Fields:
    """Return a reference's fields under RIS tags, and add to `unused` the tags that have none."""
    fields, to_ris = [pair for pair in reference.fields if pair[1]], reference.dialect.to_ris
    if reference.dialect is _RIS:
        return [(to_ris.get(tag, tag), value) for tag, value in fields]
    fields = _from_pubmed(fields) if reference.dialect is _PUBMED else _from_web_of_science(fields)
    unused |= {tag: None for tag, _ in fields if tag not in to_ris}
    return [
        (to_ris[tag], f"{tag}: {value}" if to_ris[tag] == "N1" else value)
        for tag, value in fields
        if tag in to_ris
    ]


def _from_pubmed(fields: Fields) -> Fields:
    tags = {tag for tag, _ in fields}
    kind = "JOUR" if "BTI" not in tags else "CHAP" if "TI" in tags else "BOOK"
    # A chapter's book stands where an article's journal does.
    renamed = {"BTI": "JT"} if kind == "CHAP" else {} if tags & {"TI", "BTI"} else {"TT": "TI"}
    kept, previous = [("TY", kind), ("DB", "PubMed")], ""
    for tag, value in fields:
        if tag in ("AID", "LID") and value.endswith(" [doi]"):
            kept += {("DO", value.removesuffix(" [doi]"))}.difference(kept)
        elif previous + tag not in ("FAUAU", "FEDED"):  # A short name repeats the full one.
            kept.append((renamed.get(tag, tag), value))
        previous = tag
    return kept


def _from_web_of_science(fields: Fields) -> Fields:
    values, kept = dict(fields), []
    for tag, value in fields:
        if tag == "PT":
            kind = {"B": "BOOK", "C": "CONF", "P": "PAT"}.get(value, "JOUR")
            kept.append((tag, _ris_type(values["DT"]) if "DT" in values else kind))
        elif tag in ("DE", "ID"):
            kept += [(tag, keyword.strip()) for keyword in value.split(";")]
        elif tag != "AU" or "AF" not in values:  # AF has the same names in full.
            kept.append((tag, value))
    return kept


def _row(fields: Fields, name: str) -> list[str]:
    """Return a reference's cells, in the order of `COLUMNS`."""
    rest: dict[str, list[str]] = {}
    for tag, value in fields:
        rest.setdefault(tag, []).append(value)
    cells = {"file": name}
    for column, tags in TAGS.items():
        tag = next((tag for tag in tags if tag in rest), "")
        if column in _LISTS:
            items = (item.replace(_SEPARATOR, _WITHIN_ITEM) for item in rest.pop(tag, []))
            cells[column] = _SEPARATOR.join(items)
        elif column in ("title", "abstract"):
            cells[column] = " ".join(rest.pop(tag, []))
        else:
            cells[column] = rest[tag].pop(0) if tag else ""
    if year := _YEAR.search(date := cells["year"]):
        cells["year"] = year[0]
        if date.strip("/") != year[0] and not rest.get("DA"):
            rest["DA"] = [date]
    if cells["pages"].isalnum() and "EP" in rest:
        cells["pages"] += "-" + rest["EP"].pop(0)
    cells[OTHER] = "\n".join(_ris_line(tag, item) for tag, items in rest.items() for item in items)
    return [cells[column] for column in COLUMNS]


def _ris_line(tag: str, value: str) -> str:
    """Return one field on one line: a line break in a value could start another field."""
    return f"{tag}  - {' '.join(value.splitlines())}"


def _ris_type(kind: str) -> str:
    named = (tag for words, tag in _TYPES.items() if re.search(words, kind, re.IGNORECASE))
    return kind if re.fullmatch("[A-Z]{3,7}", kind) else next(named, "JOUR")


def _written_fields(cells: dict[str, str], columns: Mapping[str, list[str]]) -> Fields:
    """Return a row's RIS fields, and remove from `cells` those that they come from."""

    def take(name: str) -> str:
        filled = (c for c in columns.get(name, ()) if cells.get(c))
        return cells.pop(next(filled, ""), "")

    kept = [(f[1], f[2]) for f in map(_KEPT_FIELD.fullmatch, take(OTHER).splitlines()) if f]
    from_ris = OTHER in columns and bool(cells.get("file"))
    fields = [("TY", _ris_type(take("type")))]
    for name, tag in _WRITTEN.items():
        if name == "pages":
            first, last = take(name), take("last page")
            pages = _PAGE_RANGE.fullmatch(first)
            fields += zip(("SP", "EP"), pages.groups() if pages else (first, last), strict=True)
        elif name == "year" and (date := take(name)):
            year = found[0] if (found := _YEAR.search(date)) else date
            fields += [(tag, year), ("DA", "" if date.removesuffix(".0") == year else date)]
        elif name in ("keywords", "notes"):
            for column in columns.get(name, ()):
                cell = cells.pop(column)
                items = [cell] if name == "notes" else _items(cell, from_ris)
                fields += [(tag, item) for item in items]
        elif name in ("authors", "editors", "url"):
            items = _items(take(name), from_ris)
            people = [name for item in items for name in _people(item)]
            fields += [(tag, item) for item in (items if from_ris or name == "url" else people)]
        elif name not in ("type", "year"):
            fields.append((tag, take(name)))
    return _with_label(fields + [pair for pair in kept if pair not in fields], cells)


def _items(cell: str, from_ris: bool) -> list[str]:
    """Split a cell of several items. Reading RIS joined them in one way, and databases use many."""
    if from_ris:
        return [item.replace(_WITHIN_ITEM, _SEPARATOR) for item in cell.split(_SEPARATOR)]
    items = listed(cell) or re.split(r"; |[\r\n]" if "://" in cell else r";|//|[\r\n]", cell)
    return [item.strip() for item in items]


def _people(text: str) -> list[str]:
    """Split "Ng A, Li B" and "Ng, A. and Li, B.", but not a name that has a comma or an "and"."""
    for names in (text.split(", "), text.split(" and ")):
        if all("," in name or _WITH_INITIALS.fullmatch(name) for name in names[:-1]) and names[1:]:
            return names
    return [text]


def _with_label(fields: Fields, cells: Mapping[str, str]) -> Fields:
    """Add an export's label as a note. Earlier decisions are reworded, so no tool acts on them."""
    if not (label := cells.get("label")):
        return fields
    for decision, words in _OTHER_DECISIONS.items():
        fields = [(t, re.sub(decision, words, v) if t in ("N1", "KW") else v) for t, v in fields]
    note = _OUR_NOTE + label + " (predicted)" * (cells.get("source") == "predicted")
    return [*(pair for pair in fields if not pair[1].startswith(_OUR_NOTE)), ("N1", note)]
