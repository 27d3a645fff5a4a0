"""Tables as spreadsheets, survey tools, pandas and archivers write them."""

import bz2
import datetime as dt
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, Project
from actboost.io.read import align_columns, read_table

PARQUET = Path(__file__).with_name("parquet")
CSV = "a,b\nx,1\ny,2\n"
ROWS = [{"a": "x", "b": "1"}, {"a": "y", "b": "2"}]


def sheet(rows, formats=None, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, number_format in (formats or {}).items():
        for cell in book.active[column]:
            cell.number_format = number_format
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(data := io.BytesIO())
    return data.getvalue()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        about = tarfile.TarInfo("folder/t.csv")
        about.size = len(content)
        archive.addfile(about, io.BytesIO(content))
    return data.getvalue()


def test_a_filter_line_or_a_tall_header_gives_one_header_whatever_is_expected(read):
    filtered = "Invoices,,\nCountry,All,\n,,\nInvoice,Amount,Country\nA,1,DE\nB,2,FR\nC,3,DE\n"
    rows = [["ID", "Who", None], [None, "Name", "Town"], [1, "Ng", "Oslo"], [2, "Li", "Pune"]]
    tall = sheet(rows, merged=["A1:A2", "B1:C1"])
    for content, name, expect, line in [
        (filtered, "t.csv", "Country", 4),
        (tall, "t.xlsx", "ID", 2),
    ]:
        seen, built = read(content, name), read(content, name, expect=[expect])
        assert seen.header_row == built.header_row == line
        assert read(content, name, **seen.options).cells.equals(seen.cells)
    assert (seen.options, seen.sheets) == ({"sheet": "Sheet", "header_row": 2}, ["Sheet"])
    assert seen.top[0] == (1, ["ID", "Who", ""])


@pytest.mark.parametrize("margin", [0, 2])
def test_numbers_are_read_as_their_formats_show_them(read, margin):
    row = [1067, 0.07, 1037.1 * (1 - 0.07), 1234567, 7, dt.timedelta(hours=26), 0.0725]
    formats = ["00000", "0%", '"€"#,##0.00', r"000\-00000", '0"%"', "[h]:mm", "0%"]
    rows = [[None] * margin + cells for cells in [list("abcdefg"), *[row] * 120]]
    cells = read(
        sheet(rows, dict(zip("ABCDEFGHI"[margin:], formats, strict=False))), "t.xlsx"
    ).cells
    shown = ("01067", "7%", "964.503", "012-34567", "7", "26:00:00", "7.25%")
    assert cells.row(0) == cells.row(-1) == shown


@pytest.mark.parametrize("name", ["", "Summe", "合計", "Итого"])
@pytest.mark.parametrize(
    "amounts", ["10 20 5 6 41", "1,5 2,25 1.000,5 3 1.007,25", "$1 $2 $4 $8 $15"]
)
def test_totals_are_known_by_their_sum(read, name, amounts):
    rows = zip(["N", "S", "E", "W", name], amounts.split(), strict=True)
    table = read("region;amount\n" + "".join(f"{a};{b}\n" for a, b in rows))
    (note,) = table.notes
    assert "line 6" in note
    assert "totals" in note


def test_totals_at_the_top_and_numbers_that_merely_add_up(read):
    assert "line 2: the row 'All'" in read("a,b\nAll,14\nx,2\ny,4\nz,8\n").notes[0]
    assert read("a,b\nx,1\ny,2\nz,3\n").notes == read("a,b\n1,1\n2,2\n3,3\n6,4\n").notes == []


def test_a_survey_export_has_three_header_lines(read):
    ids = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("_recordId", "QID1", "QID2"))
    table = read(f"ResponseId,Q1,Q2\nResponse ID,Your age?,Your town?\n{ids}\nR_1,31,Oslo\n")
    assert table.cells.rows(named=True) == [{"ResponseId": "R_1", "Q1": "31", "Q2": "Oslo"}]
    assert "passed over 2 lines" in table.notes[0]
    # Its workbooks lack the third line.
    rows = [["ResponseId", "Q1"], ["Response ID", "Why?"], ["R_1", "Good"]]
    assert read(sheet(rows), "t.xlsx").cells.rows() == [("R_1", "Good")]
    units = read("name,mass,length\n,kg,m\na,1,2\nb,3,5\nc,7,11\n")
    assert "line 2: the row 'kg' looks like a second line of the header" in units.notes[0]


def test_a_table_with_no_header(read):
    content = "red,small\nblue,small\nred,large\n"
    assert "`no_header=True`" in read(content).notes[0]
    table = read(content, no_header=True)
    assert (table.cells.columns, table.cells.height) == (["column_1", "column_2"], 3)
    assert (table.notes, table.options) == ([], {"no_header": True})
    aligned = align_columns(table, ["colour", "y", "size"], optional=["y"])
    assert aligned.cells.row(0, named=True) == {"colour": "red", "y": "", "size": "small"}
    assert read(sheet([[1, 2], [3, 4]]), "t.xlsx", no_header=True).cells.height == 2
    with pytest.raises(ActboostError, match="counts from 1"):
        read(content, header_row=0)


def test_a_blank_row_is_noted(read):
    assert read("a,b\n1,x\n,\n2,y\n").notes == ["t.csv: passed over 1 blank row, first on line 3."]
    assert "first on line 3" in read("a\nx\n\ny\n").notes[0]
    assert "first on row 3" in read(sheet([["a", "b"], [1, 2], [], [3, 5]]), "t.xlsx").notes[0]
    assert "first on row 2" in read_table(pl.DataFrame({"a": [1, None, 2]})).notes[0]
    assert read("a,b\n\n1,x\n\n2,y\n\n").notes == read("a\nx\ny\n\n").notes == []


@pytest.mark.parametrize(
    "lines",
    [
        ["My card has not come.", '"Great" service, thanks', "Why, oh why, is it late?"],
        ["Hello, I need help", "Hi, where is it", "Refund me now", "Yes, please; and soon"],
        ["The film was long", "I liked it"],
    ],
)
def test_a_text_file_of_one_sentence_a_line(read, lines):
    table = read("\r\n".join(lines), "t.txt")
    assert table.cells.to_dict(as_series=False) == {"text": lines}
    assert "each line as one row" in table.notes[0]
    assert read("\n".join(lines), "t.txt", **table.options).cells.equals(table.cells)


def test_a_text_file_may_have_a_header_or_be_a_table(read):
    table = read("review\nGood, and cheap\nToo slow\nFine, I guess, yes\n", "t.txt")
    assert (table.cells["review"][0], table.notes) == ("Good, and cheap", [])
    assert read("a, b\nx, 1\ny, 2\n", "t.txt").cells.rows(named=True) == ROWS


FRAME = pd.DataFrame({"a": ["x", "y"], "b": [1, 2]})
SAME = {
    **{f"{orient}.json": FRAME.to_json(orient=orient) for orient in ("columns", "index", "split")},
    "table.json": FRAME.to_json(orient="table", index=False),
    "indented.json": FRAME.to_json(indent=2),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "fenced.json": f"```json\r\n{json.dumps(ROWS)}\r\n```",
    "grid.json": json.dumps([["a", "b"], ["x", 1], ["y", 2]]),
    "misnamed.txt": json.dumps(ROWS),
    "dos.csv": CSV + "\x1a",
    "service.json": json.dumps({"count": 2, "results": ROWS}),
    "t.csv.bz2": bz2.compress(CSV.encode()),
    "t.csv.xz": lzma.compress(CSV.encode()),
    "t.tgz": tarred(CSV.encode()),
    "t.zip": zipped({"d/T.CSV": CSV, "__MACOSX/d/._T.CSV": "", "README.txt": "Hello"}),
    "book.zip": zipped({"t.xlsx": sheet([["a", "b"], ["x", 1], ["y", 2]])}),
    "t.feather": pl.DataFrame(ROWS).write_ipc(None).getvalue(),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table_in_another_wrapping(read, name):
    assert read(SAME[name], name).cells.rows(named=True) == ROWS


def test_json_keeps_ids(read):
    named = FRAME.set_axis(["k1", "k2"]).to_json()
    assert read(named, "t.json").cells.row(1, named=True) == {"index": "k2", **ROWS[1]}
    for more in ({}, {"annotations": []}):
        tasks = json.dumps([{"id": 7, "data": ROWS[0], **more}])
        assert read(tasks, "t.json").cells.row(0, named=True) == {"id": "7", **ROWS[0], "label": ""}
    assert read('{"v": [1, 2]}', "t.jsonl").cells.rows() == [([1, 2],)]


def test_parquet_from_other_writers():
    def rows(name):
        return read_table(PARQUET / f"{name}.parquet").cells.rows(named=True)

    assert rows("types")[0] == {
        "uuid": "80000000-0000-0000-0000-000000000001",
        "json": '{"a": 1}',
        "text": "Köln",
        "bytes": "ff00",
        "zone": "2024-01-31 04:00:00+00:00",
    }
    assert rows("int96") == [{"until": "9999-12-31 00:00:00"}, {"until": "2024-01-31 09:30:00"}]
    assert rows("index")[1] == {"index": "b9", "x": "2"}
    assert rows("range")[1] == {"id": "102", "x": "2"}
    with pytest.raises(ActboostError, match="'p' holds pandas periods"):
        rows("period")


ENCRYPTED = (
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600) + "EncryptedPackage".encode("utf-16-le")
)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("@relation r\n@attribute a {x,y}\n@data\nx\n", "t.arff", "is an ARFF file"),
        ("% c\n@RELATION r\n@attribute a {x,y}\n@data\nx\n", "t.csv", "is an ARFF file"),
        ("%0 Journal Article\n%T One\n", "t.txt", "is an EndNote file"),
        ("@article{a,\n  title = {One},\n}\n", "t.txt", "is a BibTeX file"),
        ("RT Journal Article\nT1 One\n", "t.txt", "is a RefWorks file"),
        ("<1>\nUI  - 123\nTI  - One\n", "t.txt", "is an Ovid file"),
        ("1. Sleep. 2020.\n\nTea.\n\nPMID: 123\n", "t.txt", "is a PubMed abstract or summary"),
        ("1: Ng A. Tea. Sleep. 2020. PMID: 123.\n", "t.txt", "is a PubMed abstract or summary"),
        ("Record #1 of 2\nID: CN-01\nTI: Tea\n", "t.txt", "is a Cochrane text file"),
        ("RECORD 1\nTITLE\n  Tea\n", "t.txt", "is an Embase list"),
        ('"TITLE","Tea"\n"ABSTRACT","Hot"\n\n"TITLE","Milk"\n', "t.csv", "is an Embase list"),
        ("_" * 60 + "\n\nTea\n\nAuthor: Ng, A\n", "t.txt", "is a ProQuest text file"),
        ("a\tb\n1\tx\t5\n2\ty\t6\n", "t.tsv", "R's row names"),
        (b"$FL2\0\xff", "t.sav", "is an SPSS file.* as CSV"),
        ("@article{a,\n  title = {One},\n}\n", "t.bib", "is a BibTeX file.* as RIS"),
        ("%0 Journal Article\n%T One\n", "t.enw", "is an EndNote file.* as RIS"),
        (b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", "t.pdf", "of the type application/pdf"),
        ("<html><table></table></html>", "t.xls", "is a web page"),
        (ENCRYPTED, "t.xlsx", "has a password"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "t.zip", "holds 'a.csv', 'b.csv'"),
        (CSV, "t.zip", "the archive is damaged"),
    ],
    ids=range(21),
)
def test_what_is_not_read_is_named(read, content, name, message):
    with pytest.raises(ActboostError, match=message):
        read(content, name)


def test_a_name_that_begins_like_another_format_is_text(read):
    assert read("BMI,ID3\n1,2\n").cells.columns == ["BMI", "ID3"]
    assert read("ID3,MZ\n1,2\n").cells.columns == ["ID3", "MZ"]


def test_totals_above_a_mean_and_below_subtotals(read):
    assert "'Gesamt'" in read("a,b\nx,1\ny,2\nz,9\nGesamt,12\nMittel,4\n").notes[0]
    groups = "N,a,1\nN,b,2\nN,c,4\nN Ergebnis,,7\nS,a,3\nS,b,5\nS Ergebnis,,8\nGesamt,,15\n"
    assert "'Gesamt'" in read("region,item,amount\n" + groups).notes[0]


def test_sentences_under_other_names_and_numbers_between_spaces(read):
    for name, lines in {
        "t.csv": ["It came, at last.", "Where is it?", "Thanks, all."],
        "t.txt": ["Hello, it came.", "Hi, where is it?", "Thanks, all."],
    }.items():
        assert read("\n".join(lines), name).cells["text"].to_list() == lines
    assert read(json.dumps(lines), "t.json").cells["text"].to_list() == lines
    assert read("Name?, Why?\nAnn, It broke.\nBo, Too late.\n").cells.width == 2
    assert '`delimiter="space"`' in read("a b c\n1 2 x\n3 4 y\n5 6 x\n7 9 y\n", "t.dat").notes[0]


def test_surveymonkeys_second_header_names_the_parts_of_a_question(read):
    rows = [
        ["Respondent ID", "Collector ID", "Happy?", "Which fruit?", "", "Why?"],
        ["", "", "Response", "Apple", "Pear", "Open-Ended Response"],
        ["101", "7", "Yes", "Apple", "", "It is good"],
    ]
    names = ["Respondent ID", "Collector ID", "Happy?", "Which fruit?: Apple", "Which fruit?: Pear"]
    for table in (read("\n".join(map(",".join, rows))), read(sheet(rows), "t.xlsx")):
        assert (table.cells.columns, table.cells.rows()) == ([*names, "Why?"], [tuple(rows[2])])
        assert "2 as a survey's second header line" in table.notes[0]
    assert read("Respondent ID,age\n1,30\n2,40\n").cells.height == 2


def test_a_format_may_change_far_down_a_column(read):
    book = openpyxl.load_workbook(io.BytesIO(sheet([["a"], *[[0.5]] * 300], {"A": "0%"})))
    book.active["A301"].number_format = "0.00"
    book.save(data := io.BytesIO())
    assert read(data.getvalue(), "t.xlsx").cells["a"].to_list()[-2:] == ["50%", "0.5"]


def test_a_format_that_no_cell_of_the_sheet_has(read):
    book = openpyxl.load_workbook(io.BytesIO(sheet([["a"], [0.5], [0.25]])))
    book.create_sheet("other")["A1"].number_format = "0%"
    book.save(data := io.BytesIO())
    assert read(data.getvalue(), "t.xlsx").cells["a"].to_list() == ["0.5", "0.25"]


def test_a_rows_id_is_its_place_though_a_lone_cell_is_blank(tmp_path):
    lines = ["It came too late.", "", "Where is it now?", '""', "It is all broken."]
    (path := tmp_path / "t.csv").write_text("\n".join(["text", *lines, ""]))
    assert read_table([path, path]).numbers.to_list() == [1, 3, 5, 6, 8, 10]
    (other := tmp_path / "u.csv").write_text("text,label\nOne,a\n,\nThree,\nFour,\n")
    assert read_table(other).numbers.to_list() == [1, 3, 4]
    other.write_text("x,y\n1,a\n,\n2,b\n")
    assert read_table(other).numbers.to_list() == [1, 2]
    assert read_table(pl.DataFrame({"a": [1, None, 2]})).numbers.to_list() == [1, 3]
    with pytest.warns(ActboostWarning):
        project = Project.create(path, column_types={"text": "text"})
        project.add(pl.DataFrame({"text": ["Thank you so much."]}))
    assert project.rows.row_ids().to_list() == ["1", "3", "5", "6"]
