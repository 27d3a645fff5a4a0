"""Batches that come back from a spreadsheet or from Label Studio."""

import json

import openpyxl
import polars as pl
import pytest

from actboost.errors import ActboostError
from actboost.io.batches.answers import read_answers
from actboost.io.cells import Table
from actboost.io.ids import check_ids
from actboost.io.labels import known_labels, read_labels
from actboost.io.write import write_table

CLASSES = ["yes", "no"]
LONG = ["1234567890123456789", "1234567890123456790", "9876543210987654321"]


@pytest.fixture
def teach(tmp_path):
    def teach(content, ids=("1", "2", "3"), name="t.csv", classes=CLASSES, **options):
        if content is not None:
            (tmp_path / name).write_text(content, encoding="utf-8")
        return read_answers(tmp_path / name, pl.Series(ids), classes, **options)

    return teach


def fold_labels(*arguments):
    return read_labels(*arguments)[:2]


def test_labels_fold_by_case_and_padding():
    texts = [" YES", "Maybe\xa0", "maybe", "", None, "  ", "É", "e\u0301"]
    assert fold_labels(texts, CLASSES) == (
        ["yes", "Maybe", "Maybe", None, None, None, "É", "É"],
        ["Maybe", "É"],
    )
    assert fold_labels(["ｙｅｓ", "no\u200b"], CLASSES) == (["yes", "no"], [])
    assert fold_labels(["1", "2.0", "0,5"], ["01", "2", "0.50"]) == (["01", "2", "0.50"], [])
    assert fold_labels(["1.1", "1.10"]) == (["1.1", "1.10"], ["1.1", "1.10"])
    with pytest.raises(ActboostError, match="more than 1,000 different labels"):
        fold_labels(map(str, range(1001)))


def test_a_missing_value_is_no_label_unless_it_is_a_class():
    table = Table(pl.DataFrame({"y": ["EU", "NA", "", "none", "?"]}))
    rows, labels, _, notes = known_labels(table, "y")
    assert (rows, labels) == ([0, 3], ["EU", "none"])
    assert "2 rows marked 'NA', '?'" in notes[0]
    assert known_labels(table, "y", ["na"])[1] == ["EU", "na", "none"]
    assert known_labels(Table(pl.DataFrame({"y": ["+", "-"]})), "y")[1] == ["+", "-"]


def test_ids_must_be_filled_and_distinct():
    def check(*ids):
        return check_ids(Table(pl.DataFrame({"id": ids})), "id").to_list()

    assert check(" 7", "007") == ["7", "007"]
    with pytest.raises(ActboostError, match="row 3: the id 'a' is also on row 1"):
        check("a", "b", "a ")
    with pytest.raises(ActboostError, match=r"row 2: .* is blank"):
        check("a", " ")


def test_a_batch_sorted_partly_filled_and_saved_in_a_spreadsheet(teach, tmp_path):
    ids = ["007", "010", "=x", "100"]
    batch = pl.DataFrame({"row_id": ids, "x": list("abcd"), "label": ""})
    write_table(batch, tmp_path / "t.xlsx", choices={"label": CLASSES})
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book.active.delete_rows(2, 4)
    for row in [(100, "d", None), (10, "b", "No "), ("'=x", "c", "YES"), (7, "a", "yes")]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    answers = teach(None, ids, "t.xlsx")
    assert answers[:3] == ([1, 2, 0], ["no", "yes", "yes"], [])
    assert "2 ids that a spreadsheet had changed, such as '10' for '010'" in answers.notes[0]


@pytest.mark.parametrize(
    ("written", "ids", "row"),
    [
        ("7", ["6", "007"], 1),
        ("7.0", ["6", "7"], 1),
        ("1,234", ["1", "1234"], 1),
        ("1.5", ["1.50", "15"], 0),
        ("1.00E+05", ["1E5", "1E6"], 0),
        ("TRUE", ["false", "true"], 1),
        ("'@home", ["home", "@home"], 1),
        ("9.87654E+18", LONG, 2),
        ("9,87654E+18", LONG, 2),
        ("9876543210987650000", LONG, 2),
        ("9.876543210987655e+18", LONG, 2),
        (LONG[1], LONG, 1),
        ("007", ["7", "007"], 1),
        ("7", ["7", "007"], 0),
        ("1.10", ["1.1", "1.10"], 1),
    ],
)
def test_a_changed_id_is_found_when_that_is_certain(teach, written, ids, row):
    assert teach(f'row_id;label\n"{written}";yes\n', ids).rows == [row]


@pytest.mark.parametrize(
    ("written", "ids", "message"),
    [
        ("7", ["07", "007"], "could be any of '07', '007'"),
        ("7", ["7", "007"], "could be any of '7', '007'"),
        ("1.23457E+18", LONG, "could be any of"),
        ("1234567890123450000", LONG, "could be any of"),
        ("9876543210987654322", LONG, "has no row_id"),
        ("02-Jan", ["1-2", "1-3"], "has no row_id '02-Jan'"),
        ("8", ["7", "9"], "has no row_id '8'"),
        ("", ["7", "9"], "a label but no row_id"),
    ],
)
def test_a_doubtful_id_is_refused(teach, written, ids, message):
    with pytest.raises(ActboostError, match=f"line 2: .*{message}"):
        teach(f"row_id,label\n{written},yes\n", ids, handed_out=[0, 1])


def test_the_rest_of_the_file_can_settle_an_id(teach):
    pool = pl.DataFrame({"id": ["7", "007"], "x": ["1.50", "2.50"], "day": ["1/2/24", "1/3/24"]})
    options = {"ids": pool["id"], "handed_out": [0, 1], "cells_of": lambda rows: pool[rows]}
    saved = "row_id,id,x,day,label\n7,7,2.5,2024-01-03,yes\n7,7,1.5,2024-01-02,no\n"
    assert teach(saved, **options)[:2] == ([1, 0], ["yes", "no"])
    assert teach("row_id,label\n7,yes\n007,\n", **options).rows == [0]
    with pytest.raises(ActboostError, match="could be any of"):
        teach("row_id,id,label\n7,7,yes\n", **options)


POOL = pl.DataFrame(
    {
        "city": ["Oslo", "Lima", "Pune"],
        "price": ["12.5", "700", "3100.25"],
        "note": ["paid in full", "late again", "never answered"],
    }
)


def test_cells_give_away_ids_that_mean_other_rows(teach):
    def saved(cells, ids=("1", "2", "3")):
        content = cells.with_columns(row_id=pl.Series(ids), label=pl.lit("yes")).write_csv()
        return teach(content, cells_of=lambda rows: POOL[rows]).rows

    assert saved(POOL.reverse(), ["3", "2", "1"]) == [2, 1, 0]
    assert saved(POOL.with_columns(note=pl.lit("translated"))) == [0, 1, 2]
    assert saved(pl.concat([POOL[:2], POOL[:1]])) == [0, 1, 2]
    with pytest.raises(ActboostError, match="line 2: 'city' is 'Lima' here but 'Oslo' in the"):
        saved(POOL[[1, 2, 0]])


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        *(("1.5", "01. Mai"), ("1.5", "1,50"), ("0.123456", "123.456"), ("0.199", "0.2")),
        *(("2.6", "3"), ("0.004", "0.00"), ("25%", "0.25"), ("1234567890123", "1.23E+12")),
        *(("2024-01-31", "45322"), ("31 May 2024", "31. Mai 24"), ("SEPT2", "2-Sep")),
        *(("1.2", "45323"), ("0.04", "0.0"), ("true", "WAHR"), ("=A1", "7"), ("-x", "#NAME?")),
        *(("=x", "'=x"), ("Zürich", "ZÃ¼rich"), ("北京", "??"), ("NA", ""), ("Oslo ", "OSLO")),
    ],
)
def test_cells_that_a_spreadsheet_respelled_are_the_same(teach, written, saved):
    pool = pl.DataFrame({"a": [written], "b": [written]})
    content = f'row_id;a;b;label\n1;"{saved}";"{saved}";yes\n'
    assert teach(content, cells_of=lambda rows: pool[rows]).rows == [0]


def test_a_new_class_is_pointed_out(teach):
    answers = teach("Row_ID , LABEL\n1,yes\n2,yse\n3,'=odd\n")
    assert answers.new_classes == ["yse", "=odd"]
    assert answers.notes[0] == "t.csv, line 3: 'yse' is a new class. Is it a slip for 'yes'?"


def test_row_id_may_be_retyped_unless_that_names_a_column(teach):
    assert teach("Row ID,Label\n2,yes\n").rows == [1]
    with pytest.raises(ActboostError, match="needs the columns row_id"):
        teach(None, columns=["Row ID"])


def test_repeats_must_agree(teach):
    assert teach("row_id,label\n1,yes\n1,Yes\n")[:2] == ([0], ["yes"])
    with pytest.raises(ActboostError, match=r"line 3: .* 'no' here and 'yes' on line 2"):
        teach("row_id,label\n1,yes\n1,no\n")


def test_an_unfilled_batch_teaches_nothing(teach):
    assert teach("row_id,label\n1,\n").rows == teach("row_id,label\n").rows == []
    with pytest.raises(ActboostError, match="needs the columns row_id and label"):
        teach("row_id,answer\n1,yes\n")


def test_the_predictions_in_an_export_are_not_taught(teach):
    answers = teach("row_id,label,source\n1,yes,predicted\n2,no,given\n")
    assert answers.rows == [1]
    assert "1 row whose source is 'predicted'" in answers.notes[0]


def annotation(*choices, name="verdict", **fields):
    result = {"from_name": name, "to_name": "row", "type": "choices", "value": {"choices": choices}}
    return {"id": 9, "result": [result] if choices else [], "was_cancelled": False, **fields}


def test_label_studio_tasks_go_out_and_come_back(teach, tmp_path):
    ids = ["007", "b", "c", "d", "e"]
    batch = pl.DataFrame({"row_id": ids, "x": "=1", "label": ""})
    write_table(batch, tmp_path / "tasks.json", choices={"label": []})
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    cells = {"row_id": "007", "x": "=1"}
    assert tasks[0] == {"data": {**cells, "cells": cells}}
    assert teach(None, ids, "tasks.json").rows == []

    given = [
        [annotation("yes"), annotation("yes")],
        [annotation("yes", was_cancelled=True)],
        [annotation("yes"), annotation("no", ground_truth=True)],
        [annotation()],
        [],
    ]
    export = [
        {"id": i, **task, "annotations": annotations, "predictions": [annotation("no")]}
        for i, (task, annotations) in enumerate(zip(tasks, given, strict=True))
    ]
    assert teach(json.dumps(export), ids, "export.json")[:2] == ([0, 2], ["yes", "no"])
    stored = annotation("no", task={"id": 1, **tasks[1]})
    assert teach(json.dumps(stored, indent=2), ids, "1.json")[:2] == ([1], ["no"])


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ([annotation("yes"), annotation("no")], "record 1: .*Keep one of the two"),
        ([annotation("yes", "no")], "record 1: .*a row takes one label"),
        (
            [{"result": [{"value": {"start": 0, "end": 3, "labels": ["a"]}}]}],
            "Label with a Choices",
        ),
    ],
)
def test_a_doubtful_label_studio_task_is_refused(teach, annotations, message):
    with pytest.raises(ActboostError, match=message):
        teach(json.dumps([{"data": {"row_id": "1"}, "annotations": annotations}]), name="t.json")


@pytest.mark.parametrize("tag", ["label", "verdict"])
@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_label_studio_flat_exports(teach, tmp_path, name, tag):
    export = pl.DataFrame({"row_id": ["3", "1"], tag: ["no", None]}).with_columns(
        x=0, cells=pl.lit("{}"), id=pl.Series([1, 2]), annotator=1, annotation_id=5, lead_time=2.5
    )
    write_table(export, tmp_path / name)
    assert teach(None, name=name, columns=["x"])[:2] == ([2], ["no"])
    write_table(export.with_columns(pl.lit('{"choices": ["a", "b"]}').alias(tag)), tmp_path / name)
    with pytest.raises(ActboostError, match="several choices"):
        teach(None, name=name, columns=["x"])


def test_a_label_studio_tag_named_like_a_column(teach):
    export = "_data_x,annotation_id,annotator,history,row_id,x\nOslo,5,1,[],2,no\n"
    assert teach(export, columns=["x"])[:2] == ([1], ["no"])
