"""Find the header among the first records of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest

from actboost.io.cells import Record, Table, fold
from actboost.io.formats.base import ReadOptions
from actboost.words import count

NUMERIC = re.compile(r"[\W\d]*\d[\W\d]*")
_LONGEST_TITLE = 30  # records
_WORDS_IN_A_SENTENCE = 6
# The cells of a line below the header that holds no data: Qualtrics' ids, or Markdown's rule.
_NOT_DATA = re.compile(r"""\{\s*["']ImportId["']|\s*:?-{3,}:?\s*$""")
_RESPONDENT = re.compile(r"\s*respondent[ _]?id\s*", re.IGNORECASE)


def split_header(
    table: Table, head: list[Record], options: ReadOptions
) -> tuple[list[str], list[Record]]:
    """Return the column names, and the records of data below them. Note any guess in `table`."""
    unit, given = table.unit, options.header_row is not None
    survey = next((i for i, pair in enumerate(pairwise(head[:5])) if _is_survey(*pair)), None)
    start = 0 if given else _header_position(head, options.expect) if survey is None else survey
    (table.header_row, header), body = head[start], head[start + 1 :]
    if start:
        table.note(
            f"took {unit} {table.header_row} as the header and passed over what is above it. "
            "If that is wrong, use `header_row=`."
        )
    if start == survey:
        table.note(f"took {unit} {body[0][0]} as a survey's second header line.")
        return _survey_names(header, body[0][1]), body[1:]
    if not start and not given and _looks_like_data(header, body):
        table.note(
            f"the column names on {unit} {table.header_row} look like data. "
            "If they are, use `no_header=True`."
        )
    for extra, (_, cells) in reversed(list(enumerate(body[:2], 1))):
        # Qualtrics puts the wording of each question below its name.
        wording = extra == 1 and not {"Response ID", "ResponseID"}.isdisjoint(cells)
        if wording or all(map(_NOT_DATA.match, filter(str.strip, cells))):
            table.note(f"passed over {count(extra, unit)} below the header, as part of it.")
            return header, body[extra:]
    return header, body


def _is_survey(first: Record, second: Record) -> bool:
    """Tell whether two records are SurveyMonkey's header: its questions, and then their parts."""
    questions, parts = first[1], second[1]
    if _RESPONDENT.fullmatch(questions[0]):
        return not parts[0].strip()
    filled = set(map(fold, parts)) - {""}
    return "open-ended response" in filled or (filled == {"response"} and not parts[0].strip())


def _survey_names(questions: list[str], parts: list[str]) -> list[str]:
    """Name each column for its question, and for its part if the question has several."""
    names, question = [], ""
    for written, part in zip_longest(
        map(str.strip, questions), map(str.strip, parts), fillvalue=""
    ):
        question = written or question
        whole = fold(part) in ("", "response", "open-ended response")
        names.append(written if whole else f"{question}: {part}")
    return names


def _header_position(head: list[Record], expect: Sequence[str]) -> int:
    """Return the first record below any title, unless another has more of the names expected."""
    position, wanted = _below_title(head), set(map(fold, expect))
    matches = [len(wanted and wanted.intersection(map(fold, cells))) for _, cells in head]
    if matches[position] == max(matches):
        return position
    best = matches.index(max(matches))
    # One match among the rows may be a mere cell, as when a class is named for its column.
    return best if best < position or matches[best] > 1 else position


def _looks_like_data(header: list[str], body: list[Record]) -> bool:
    """Tell whether the header resembles the rows in its numbers or values, or is a sentence."""
    if len(header) == 1 and len(header[0].split()) >= _WORDS_IN_A_SENTENCE:
        return True
    rows = [cells for _, cells in body if len(cells) == len(header) and cells != header]
    recurring = [any(name == row[i] != "" for row in rows) for i, name in enumerate(header)]
    if 2 * sum(recurring) > len(header):
        return True
    numeric = {i for i, cell in enumerate(header) if NUMERIC.fullmatch(cell)}
    below = {i for _, cells in body[:1] for i, cell in enumerate(cells) if NUMERIC.fullmatch(cell)}
    names = [header[i].strip() for i in sorted(numeric)]
    if len(names) > 1 and all(name.isdecimal() and len(name) < 10 for name in names):
        # A series, such as years or 0, 1, 2, makes good names.
        steps = {int(b) - int(a) for a, b in pairwise(names)}
        if steps == {1} and (len(names) > 2 or len(names[0]) == 4):
            return False
    return bool(numeric) and numeric >= below


def _below_title(head: list[Record]) -> int:
    """Return the first record that is not a title, export details or a row of group names."""
    filled = [{i for i, cell in enumerate(cells) if cell.strip()} for _, cells in head]
    if (widest := max(map(len, filled))) == 1:
        return _below_lone_title(head)
    # The header is the first record that fills the columns which most records fill. An index
    # column, as pandas and R write it, has no name.
    uses = Counter(chain.from_iterable(filled))
    usual = {column for column, times in uses.items() if 2 * times >= len(head)}
    needed = usual - {0} if len(usual) > 1 else usual
    position = next((i for i, row in enumerate(filled[:_LONGEST_TITLE]) if row >= needed), 0)
    # A header that leaves a few columns unnamed still comes before the first full row.
    if position > 1 and len(filled[position - 1]) > max(2, len(usual) / 2):
        position -= _n_numbers(head[position]) > 0
    # A title block of "name, value" pairs covers a narrow table's columns too.
    for later in range(position + 1, min(_LONGEST_TITLE, len(head) - 1)):
        if len(filled[later - 1]) > 2:
            break
        if _after_gap(head, later) and len(filled[later]) == widest > 2:
            position = position if _n_numbers(head[later]) else later
            break
    if position == 0:
        return 0
    width, above = len(filled[position]), max(map(len, filled[:position]))
    numbers = _n_numbers(head[position])
    # A name that is merged over both rows of a header stands in each.
    tall = any(a == b != "" for a, b in zip(head[position - 1][1], head[position][1], strict=False))
    is_title = (
        (_after_gap(head, position) and above < width)
        or (not numbers and (tall or 2 * above <= width))
        or (above == 1 and width > max(2, numbers))  # Years make good column names.
    )
    return position if is_title else 0


def _below_lone_title(head: list[Record]) -> int:
    """In one column, a header is one word below a title and a gap, or below lines of "# ..."."""
    texts = ["".join(cells).strip() for _, cells in head[:_LONGEST_TITLE]]
    word = next((i for i, text in enumerate(texts) if text.isidentifier()), 0)
    comments = all(text.startswith("# ") for text in texts[:word])
    return word if comments or (word == 1 and _after_gap(head, 1)) else 0


def _n_numbers(record: Record) -> int:
    return sum(bool(NUMERIC.fullmatch(cell)) for cell in record[1])


def _after_gap(head: list[Record], position: int) -> bool:
    line, cells = head[position - 1]
    return head[position][0] > line + 1 + sum(cell.count("\n") for cell in cells)
