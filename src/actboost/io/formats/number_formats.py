"""A sheet's numbers as its formats show them: 01067, 7%, 26:00:00.

Only the formats that change what a number means are applied. None is rounded for display.
"""

import datetime as dt
import io
import re
import zipfile
from collections.abc import Callable
from functools import cache
from xml.etree import ElementTree

from actboost.io.cells import cell_text

Show = Callable[[float], str]
Styles = Callable[[int], dict[int, Show]]

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
_PADDED = re.compile(r"0[0 -]*0")
_SHOWN = ".15g"  # A spreadsheet shows no more. Further digits are the noise of binary fractions.
_ROW = re.compile(rb'<(?:\w+:)?row\b(?:[^>]*? r="(\d+)")?')
_CELL = re.compile(rb'<(?:\w+:)?c\b(?=(?:[^>]*? r="([A-Z]+))?)(?:[^>]*? s="(\d+)")?')


def number_styles(data: bytes, sheet: str) -> Styles:
    """Return a function that gives the formats in a row of an .xlsx, by column. Both count from 0.

    calamine reads values but not their formats, so these are looked up in the sheet's XML.
    """
    shows, xml = _styles_and_sheet(data, sheet)
    spans, row = {}, 0
    tags = list(_ROW.finditer(xml))
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(xml)], strict=False):
        row = int(tag[1] or row + 1)
        spans[row - 1] = tag.end(), end

    @cache  # Most rows are formatted alike.
    def by_column(*cells: tuple[bytes, bytes]) -> dict[int, Show]:
        found, column = {}, 0
        for letters, style in cells:
            column = sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])) or column + 1
            if style in shows:
                found[column - 1] = shows[style]
        return found

    return lambda row: by_column(*_CELL.findall(xml, *spans.get(row, (0, 0))))


def cell_shown(value: object, show: Show | None) -> str:
    """Return the text of a cell, given its format if that is one of those applied."""
    if isinstance(value, float):
        return (show or _plain)(value)
    if isinstance(value, dt.timedelta) and value >= dt.timedelta():
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell_text(value)


def _styles_and_sheet(data: bytes, sheet: str) -> tuple[dict[bytes, Show], bytes]:
    """Return the formats to apply, by style number, and the sheet's XML if there are any."""
    if not data.startswith(b"PK"):
        return {}, b""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

        def elements(part: str, path: str) -> list[dict[str, str]]:
            found = ElementTree.fromstring(archive.read(parts[part])).iterfind(path)
            return [{key.split("}")[-1]: text for key, text in e.items()} for e in found]

        if "xl/styles.xml" not in parts:
            return {}, b""
        own = elements("xl/styles.xml", "{*}numFmts/*")
        codes = _BUILT_IN | {e.get("numFmtId", ""): e.get("formatCode", "") for e in own}
        styles = elements("xl/styles.xml", "{*}cellXfs/*")
        every = (_shown_by(codes.get(style.get("numFmtId", "0"), "")) for style in styles)
        shows = {b"%d" % i: show for i, show in enumerate(every) if show is not _plain}
        if not shows:
            return {}, b""
        ids = {e["name"]: e["id"] for e in elements("xl/workbook.xml", "{*}sheets/*")}
        targets = {e["Id"]: e["Target"] for e in elements("xl/_rels/workbook.xml.rels", "*")}
        target = targets[ids[sheet]].lower().removeprefix("/").removeprefix("xl/")
        return shows, archive.read(parts["xl/" + target])


def _shown_by(number_format: str) -> Show:
    positive = number_format.partition(";")[0]
    if "%" in _LITERALS.sub("", positive):
        return _percent
    pattern = positive.replace("\\", "")
    return (lambda value: _padded(value, pattern)) if _PADDED.fullmatch(pattern) else _plain


def _plain(value: float) -> str:
    if 1e-4 <= abs(value) < 1e14:
        return format(value, _SHOWN)
    return cell_text(value)


def _percent(value: float) -> str:
    return _plain(100 * value) + "%"


def _padded(value: float, pattern: str) -> str:
    """Return a whole number in a pattern such as 00000 or 000-0000."""
    digits = _plain(value).zfill(pattern.count("0"))
    if not digits.isdecimal() or len(digits) > pattern.count("0"):
        return _plain(value)
    return pattern.replace("0", "{}").format(*digits)
