"""The formats of an .xlsx that change what a number means: 7%, and codes such as 01067."""

import io
import re
import string
import zipfile
from collections.abc import Callable
from functools import lru_cache, partial
from xml.etree import ElementTree

import polars as pl

Show = Callable[[float], str]

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
_PADDED = re.compile(r"0[0 -]*0")


def formatted_cells(data: bytes, sheet: str) -> list[tuple[int, set[int], Show]]:
    """Return each column and rows, both from 0, that have such a format, and how it shows them.

    calamine reads values but not their formats, so these are looked up in the sheet's XML.
    """
    shows, xml = _formats_and_sheet(data, sheet)
    if not shows:
        return []
    pattern = f' r="[A-Z]+[0-9]+"(?: t="[a-zA-Z]+")? s="(?:{"|".join(shows)})"'
    # Splitting at the quotes is many times as fast as capturing groups.
    parts = pl.Series([xml.decode(errors="replace")]).str.extract_all(pattern)[0].str.split('"')
    place, style = parts.list.get(1), parts.list.get(-2)
    cells = pl.select(
        letters=place.str.strip_chars_end(string.digits),
        style=style,
        row=place.str.strip_chars_start(string.ascii_uppercase).cast(pl.Int64, strict=False) - 1,
    )
    groups = cells.group_by("letters", "style").agg("row")
    return [
        (
            sum((ord(c) - 64) * 26**i for i, c in enumerate(letters[::-1])) - 1,
            set(rows),
            shows[style],
        )
        for letters, style, rows in groups.iter_rows()
    ]


def _formats_and_sheet(data: bytes, sheet: str) -> tuple[dict[str, Show], bytes]:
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
        if not (shows := {str(i): show for i, show in enumerate(every) if show}):
            return {}, b""
        ids = {e["name"]: e["id"] for e in elements("xl/workbook.xml", "{*}sheets/*")}
        targets = {e["Id"]: e["Target"] for e in elements("xl/_rels/workbook.xml.rels", "*")}
        target = targets[ids[sheet]].lower().removeprefix("/").removeprefix("xl/")
        return shows, archive.read(parts["xl/" + target])


def _shown_by(number_format: str) -> Show | None:
    positive = number_format.partition(";")[0]
    if "%" in _LITERALS.sub("", positive):
        return _percent
    pattern = positive.replace("\\", "")
    return partial(_padded, pattern) if _PADDED.fullmatch(pattern) else None


@lru_cache(maxsize=10_000)
def _percent(value: float) -> str:
    return f"{100 * value:.15g}%"


def _padded(pattern: str, value: float) -> str:
    """Return a whole number in a pattern such as 00000 or 000-0000."""
    width = pattern.count("0")
    if not (value.is_integer() and 0 <= value < 10**width):
        return repr(value).removesuffix(".0")
    digits = str(int(value)).zfill(width)
    return digits if width == len(pattern) else pattern.replace("0", "{}").format(*digits)
