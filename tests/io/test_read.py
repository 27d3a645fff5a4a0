"""Files as people save them give the same cells as a clean one; broken ones name the line."""

import datetime as dt
import gzip
import io
import json
import subprocess
import sys
import tracemalloc

import openpyxl
import pandas as pd
import polars as pl
import pytest
from odf import opendocument, text
from odf import table as odf_table

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.read import align_columns, find_column, read_table

HEADER = ["id", "city", "note"]
ROWS = [("007", "Besançon", "café, déjà vu"), ("0", "NA", ""), ("12", "Orléans", 'à "côté"')]
CLEAN = 'id,city,note\n007,Besançon,"café, déjà vu"\n0,NA,\n12,Orléans,"à ""côté"""\n'


def separated(by, quoting=False):
    def cell(c):
        return '"' + c.replace('"', '""') + '"' if quoting or '"' in c or by[0] in c else c

    return "".join(by.join(map(cell, row)) + "\n" for row in [HEADER, *ROWS])


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


def ods(rows):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), odf_table.Table(name="data")
    for row in rows:
        sheet.addElement(line := odf_table.TableRow())
        for value in row:
            line.addElement(cell := odf_table.TableCell(valuetype="string"))
            cell.addElement(text.P(text=value))
    book.spreadsheet.addElement(sheet)
    book.write(data := io.BytesIO())
    return data.getvalue()


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SAME = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": separated("\t").encode("utf-16"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "semicolons.csv": separated(";"),
    "pipes.csv": separated("|"),
    "tabs.tsv": separated("\t"),
    "quoted.csv": separated(",", quoting=True),
    "spaced.csv": separated(", "),
    "title-spaced.csv": "Sales,,\n\n" + separated(", "),
    "windows.csv": CLEAN.encode("cp1252"),
    "sep.csv": "sep=;\r\n" + separated(";"),
    "title.csv": "Sales, by city\n\n" + CLEAN,
    "padded-title.csv": "Sales,,\n,,\n" + CLEAN,
    "comments.csv": "# Exported: today\n# By: us\n" + CLEAN,
    "pairs.csv": "Exported,2024-01-01\nRows,3\n\n" + CLEAN,
    "empty-rows.csv": "\n" + CLEAN.replace("\n0,", "\n,,\n  \n\n0,") + ",,\n\n",
    "empty-columns.csv": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "ended-rows.csv": CLEAN.replace("\n", ",\n").replace("note,", "note"),
    "padded-names.csv": CLEAN.replace("id,city", " id ,city "),
    "PACKED.CSV.GZ": gzip.compress(CLEAN.encode()),
    "packed.tsv.gz": gzip.compress(separated("\t").encode()),
    "book.xlsx": workbook(data=[HEADER, *ROWS]),
    "notes-first.xlsx": workbook(notes=[["Read me"]], data=[["Sales"], [], HEADER, *ROWS]),
    "offset.xlsx": workbook(data=[[], *([None, *row] for row in [HEADER, *ROWS])]),
    "book.ods": ods([HEADER, *ROWS]),
    "frame.parquet": parquet(pl.DataFrame(RECORDS)),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=1, ensure_ascii=False),
}
MISJUDGED = pytest.mark.xfail(reason="chardet takes so few accented words for another code page")


@pytest.mark.parametrize("name", SAME)
def test_the_same_cells_as_a_clean_file(read, name, request):
    if name == "windows.csv":
        request.applymarker(MISJUDGED)
    cells = read(SAME[name], name).cells
    assert (cells.columns, cells.rows()) == (HEADER, ROWS)


@pytest.mark.parametrize("height", [1, 10, 300])
@pytest.mark.parametrize(
    "word", ["café", "Müller", "São Paulo", "Señor", "€9", "l’eau", "déjà", "20°C"]
)
def test_windows_1252(read, word, height, request):
    if (word, height) in [("déjà", 1), ("20°C", 10)]:
        request.applymarker(MISJUDGED)
    content = "id,name,label\n" + "".join(f"{i},{word},yes\n" for i in range(height))
    assert read(content.encode("cp1252")).cells.equals(read(content).cells)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["сломан экран", "не работает кнопка", "всё хорошо"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Wrocław"]),
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη", "Πάτρα"]),
    ],
)
def test_other_code_pages(read, encoding, words):
    table = read(
        ("id,text\n" + "".join(f"{i},{w}\n" for i, w in enumerate(words))).encode(encoding)
    )
    assert table.cells["text"].to_list() == words
    assert f"which gives {words[0].split()[0]!r}" in table.notes[0]


def test_a_guessed_encoding_is_shown_and_can_be_overruled(read):
    assert "guessed the encoding" in read(CLEAN.encode("cp1252")).notes[0]
    table = read(CLEAN.encode("cp1252"), encoding="windows-1252")
    assert (table.cells.rows(), table.notes) == (ROWS, [])


def test_only_guesses_are_noted(read):
    assert read(CLEAN).notes == read("a,b\n1,x\n").notes == []
    assert "line 3 as the header" in read(SAME["title.csv"]).notes[0]
    assert "'data'. Use `sheet=`" in read(SAME["notes-first.xlsx"], "t.xlsx").notes[0]
    assert "look like data" in read("1,2.5\n3,4\n").notes[0]
    assert "first on line 3" in read("a,b,c\n1,2,3\n4,5\n6,7,8\n").notes[0]
    assert "line 4: the row 'Total'" in read("a,b\nx,1\ny,2\nTotal,3\n").notes[0]
    assert "look like data" in read("5.1,3.5,setosa\n4.9,3,setosa\n").notes[0]
    assert read("name,2020,2021\nx,1,2\n").notes == read("0,1,2\n5,3,4\n").notes == []
    assert read("a,b,c\nx,1,2\ny,,\n").notes == []
    assert "Text to Columns" in read('"a,b"\n"1,2"\n').notes[0]
    assert "line 3: the row 'a' looks like the header" in read("a,b\nx,1\na,b\ny,2\n").notes[0]
    total, footnote = read("a,b,c\nx,1,2\nTotal,1,2\n\nSource: us,,\nMay,,\n").notes
    assert "line 3: the row 'Total'" in total
    assert "line 5: the row 'Source: us' looks like a footnote" in footnote


@pytest.mark.parametrize("margin", [0, 1])
def test_a_cell_merged_downwards_stands_in_each_row(read, margin):
    rows = [["region", "size"], [None, "a", "b"], ["north", 1, 2], [None, 3, 4], [None, 5, 6]]
    merged = ["B2:B3", "C2:D2", "B4:B5"] if margin else ["A1:A2", "B1:C1", "A3:A4"]
    rows = [[]] * margin + [[None] * margin + row for row in rows]
    cells = read(workbook(merged, data=rows), "t.xlsx").cells
    assert cells.columns == ["region", "a", "b"]
    assert cells["region"].to_list() == ["north", "north", ""]


def test_tabs_with_quotes_as_ordinary_text(read):
    content = 'text\tstars\n"Great" film\t5\n"never closed\t1\n'
    with pytest.raises(ActboostError, match=r'line 2: .*`delimiter="unquoted-tab"`'):
        read(content, "t.tsv")
    cells = read(content, "t.tsv", delimiter="unquoted-tab").cells
    assert cells.rows() == [('"Great" film', "5"), ('"never closed', "1")]


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        (",a\n0,x\n1,y\n", ["column_1", "a"], 2),
        ("a,,c\nx,y,z\nu,v,w\n", ["a", "column_2", "c"], 2),
        ("a,b,\nx,y,z\nu,v,w\n", ["a", "b", "column_3"], 2),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("text\nhello there\nbye\n", ["text"], 2),
        ("a,b,c\nx,,\n\nu,v,w\np,q,r\n", ["a", "b", "c"], 3),
        ("Report\nname,2020,2021\nx,1,2\ny,3,4\n", ["name", "2020", "2021"], 2),
        ("Who,,What,\na,b,c,d\nx,y,1,2\nu,v,3,4\n", ["a", "b", "c", "d"], 2),
        ("Report\n\na,b,note\n1,2,\n3,4,\n5,6,\n", ["a", "b", "note"], 3),
        ("Report,,,\na,,c,d\n1,2,3,4\n5,6,7,8\n", ["a", "column_2", "c", "d"], 2),
        ("a,b\n", ["a", "b"], 0),
        ("text\nhello, you\nbye\nlater\n", ["text"], 3),
        ("text\nIt came, at last.\nThanks, all.\nFine, I guess.\nLate, again.\n", ["text"], 4),
        ("Our report\n\ntext\nIt came.\nThanks\n", ["text"], 2),
        ("# Exported: today\n# By: us\ntext\nIt came.\n", ["text"], 1),
    ],
)
def test_the_header_is_found(read, content, names, height):
    cells = read(content).cells
    assert (cells.columns, cells.height) == (names, height)


def test_options_settle_what_was_guessed(read):
    assert read("я,b\nж,1\n".encode("koi8-r"), encoding="koi8-r").cells["я"][0] == "ж"
    assert read(SAME["bom.csv"], encoding="utf-8").cells.columns == HEADER
    assert read("x\n1,5\n2,5\n", delimiter="none").cells["x"].to_list() == ["1,5", "2,5"]
    assert read("a,b\nc,d\n1,2\n", header_row=2).cells.columns == ["c", "d"]
    book = workbook(small=[["a"], [1]], Large=[["b"], [1], [2]])
    assert read(book, "t.xlsx").cells.columns == ["b"]
    for options in ({"sheet": " SMALL"}, {"sheet": "1"}, {"expect": ["A"]}):
        assert read(book, "t.xlsx", **options).cells.columns == ["a"]


def test_an_expected_name_among_the_cells_is_not_the_header(read):
    assert read("text,class\nhi,ham\nbuy,spam\n", expect=["spam"]).cells.height == 2
    assert read("by,us\nrow_id,label\n1,a\n", expect=["row_id", "label"]).cells.height == 1


def test_rows_know_their_lines(read):
    assert read('a,b\n1,"x\ny"\n\n2,z\n').place(1) == "t.csv, line 5"
    assert read(SAME["offset.xlsx"], "t.xlsx").place(0) == "t.xlsx, row 3"
    assert read(SAME["sep.csv"]).place(0) == "t.csv, line 3"


def test_a_short_file_with_escape_codes_is_text(read):
    assert read("a,b\n\x1b[31mé,1\n\x1b[2J,2\n").cells["a"].to_list() == ["\x1b[31mé", "\x1b[2J"]


def test_a_late_accent_is_not_garbled(read):
    content = "a,b\n" + "1,plain text\n" * 30_000 + "2,Besançon\n"
    assert read(content).cells["b"][-1] == "Besançon"


BROKEN = [
    ('a,b\n1,x\n2,"y\n3,z\n', "t.csv", {}, "line 3: a quote is never closed"),
    ('a,b\n1,"x\n2,"y, z"\n3,w\n', "t.csv", {}, "line 2: a quote is never closed"),
    ("a,b\n1,x\n2,y,z\n3,w\n", "t.csv", {}, "line 3: this row has 3 cells"),
    ("a,b\n1,x,z\n2,y\n3,w\n", "t.csv", {}, "line 2: this row has 3 cells"),
    ("id,note,label\n1,late, again,\n2,ok,\n", "t.csv", {}, "line 2: this row has 4 cells"),
    ("x\n1,5\n2,5\n", "t.csv", {}, "line 2: .*`delimiter=`"),
    (b"a,b\n1,x\n2,\xe9\n", "t.csv", {"encoding": "utf-8"}, "line 3: this is not utf-8"),
    (CLEAN, "t.csv", {"encoding": "klingon"}, "not an encoding"),
    (CLEAN, "t.csv", {"delimiter": "ab"}, "one character"),
    (CLEAN, "t.csv", {"sheet": "a"}, "not a workbook"),
    (CLEAN, "t.csv", {"header_row": 9}, "no column names on line 9"),
    ("", "t.csv", {}, "is empty"),
    ("\n,,\n", "t.csv", {}, "is empty"),
    (SAME["book.xlsx"], "t.csv", {}, "not utf-8 text.*spreadsheetml.*give it that extension"),
    (SAME["PACKED.CSV.GZ"][:-6], "t.csv.gz", {}, r"line \d: the archive is damaged"),
    (SAME["book.xlsx"][:-200], "t.xlsx", {}, "is damaged"),
    (CLEAN, "t.xlsx", {}, "not a workbook"),
    (SAME["book.xlsx"], "t.xlsx", {"sheet": "other"}, "Its sheets are 'data'"),
    (workbook(blank=[]), "t.xlsx", {}, "Every visible sheet of t.xlsx is empty"),
    (workbook(a=[], b=[["x"]]), "t.xlsx", {"sheet": "a"}, "sheet 'a' of t.xlsx is empty.*'b'"),
    (SAME["frame.parquet"][:-20], "t.parquet", {}, "is damaged"),
    ('{"a": 1}\n{"a": \n{"a": 3}\n', "t.jsonl", {}, "line 2: this is not valid JSON"),
    ('{"a": 1}\n[1]\n', "t.jsonl", {}, "line 2: each row must be an object"),
    ('{"a": "\\ud800"}\n', "t.jsonl", {}, "surrogate"),
    ("[]", "t.json", {}, "is empty"),
]


@pytest.mark.parametrize(("content", "name", "options", "message"), BROKEN, ids=range(len(BROKEN)))
def test_a_broken_file_names_the_cause(read, content, name, options, message):
    with pytest.raises(ActboostError, match=message):
        read(content, name, **options)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(ActboostError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(ActboostError, match="is a folder"):
        read_table(tmp_path)


def test_a_huge_archive_is_refused_without_being_kept(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 30_000_000)
    packed = gzip.compress(b"1,2\n" * 250_000) * 100
    tracemalloc.start()
    try:
        with pytest.raises(ActboostError, match="which is the limit"):
            read(packed, "t.csv.gz")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_other_limits(read, monkeypatch):
    assert len(read("a,b\n1," + "x" * 200_000).cells["b"][0]) == 200_000
    with pytest.raises(ActboostError, match="line 2: a cell is longer"):
        read("a,b\n1," + "x" * 1_000_001)
    with pytest.raises(ActboostError, match="row 1: a cell is longer"):
        read_table(pl.DataFrame({"a": ["x" * 1_000_001]}))
    with pytest.raises(ActboostError, match="20,001 columns"):
        read("a," * 20_000 + "b\n", delimiter=",")
    with pytest.raises(ActboostError, match="200,000,000 cells"):
        read("a," * 9_999 + "b\n" + "1\n" * 30_000, delimiter=",")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(data := io.BytesIO())
    with pytest.raises(ActboostError, match="stray cell"):
        read(data.getvalue(), "t.xlsx")
    with pytest.raises(ActboostError, match="200,000,000 cells"):
        read("".join(f'{{"k{i}": 1}}\n' for i in range(15_000)), "t.jsonl")
    repeated = pl.DataFrame({"a": ["x" * 30_000] * 9})
    repeated.write_excel(shared := io.BytesIO())
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    for name, content in {
        "t.xlsx": workbook(data=[["x" * 30_000 + str(i)] for i in range(9)]),
        "t.parquet": parquet(repeated),
        "levels.parquet": parquet(repeated.cast(pl.Categorical)),
        "shared.xlsx": shared.getvalue(),
    }.items():
        assert len(content) < 100_000
        with pytest.raises(ActboostError, match="which is the limit"):
            read(content, name)


def test_typed_values_read_as_a_person_would_write_them(read):
    moment = dt.datetime(2024, 1, 31, 9, 30)
    columns = {"n": [12.0, 0.1], "b": [True, None], "d": [moment.date(), None], "t": [moment, None]}
    expected = [("12", "true", "2024-01-31", "2024-01-31 09:30:00"), ("0.1", "", "", "")]
    book = workbook(data=[list(columns), *zip(*columns.values(), strict=True)])
    assert read(book, "t.xlsx").cells.rows() == expected
    assert read(parquet(pl.DataFrame(columns)), "t.parquet").cells.rows() == expected
    assert read_table(pd.DataFrame(columns)).cells.rows() == expected


def test_json_keeps_long_numbers_and_late_keys(read):
    lines = '{"id": 12345678901234567891}\n{}\n{"id": null, "tags": ["a"], "v": [1, 2.5]}\n'
    assert read(lines, "t.jsonl").cells.rows() == [
        ("12345678901234567891", "", None),
        ("", '["a"]', [1.0, 2.5]),
    ]


def test_lists_of_numbers_of_one_length_stay_vectors(read):
    frame = pl.DataFrame({"v": [[1, 2], None, [3, 4]], "ragged": [[1], [1, 2], []]})
    frame = frame.with_columns(fixed=pl.col("v").cast(pl.Array(pl.Float32, 2)))
    cells = read(parquet(frame), "t.parquet").cells
    assert cells.dtypes == [pl.List(pl.Float64), pl.String, pl.List(pl.Float32)]
    assert cells.row(0) == ([1, 2], "[1]", [1, 2])


def test_names_match_whatever_their_case_and_padding():
    assert find_column(["Unit Price", "é"], " unit  price ") == "Unit Price"
    assert find_column(["é"], "E\u0301") == "é"
    assert find_column(["a", "A"], "A") == "A"
    assert find_column(["a"], "b", required=False) is None
    with pytest.raises(ActboostError, match="Spell it exactly"):
        find_column(["ab", "AB"], "Ab")
    with pytest.raises(ActboostError, match="The columns are 'a'"):
        find_column(["a"], "b")


def test_a_later_table_is_aligned(read):
    table = read("B,new,a\n2,x,1\n")
    aligned = align_columns(table, ["a", "b", "label"], optional=["label"])
    assert aligned.cells.rows(named=True) == [{"a": "1", "b": "2", "label": ""}]
    assert "'new'" in aligned.notes[0]
    with pytest.raises(ActboostError, match=r"lacks columns .* 'c'"):
        align_columns(table, ["a", "c"])


def test_importing_loads_no_file_format_library():
    script = (
        "import sys, actboost.io.batches.answers, actboost.features.schema.columns;"
        "import actboost.io.write; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "polars" in loaded
    assert not {"chardet", "clevercsv", "python_calamine", "xlsxwriter", "scipy"} & set(loaded)
