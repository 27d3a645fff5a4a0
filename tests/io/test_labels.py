"""The one path from typed text to a class."""

import json

import polars as pl
import pytest

from actboost.errors import ActboostError
from actboost.io.batches.answers import read_answers
from actboost.io.cells import Table
from actboost.io.class_lists import split_classes
from actboost.io.labels import find_class, known_labels, measurements_note, read_labels


def column(cells, classes=(), **options):
    return known_labels(Table(pl.DataFrame({"y": cells})), "y", classes, **options)


def test_a_whole_number_is_one_class_however_it_is_written():
    assert column(["1", "1.0", "0", "0,00", ""])[1:3] == (["1", "1", "0", "0"], ["1", "0"])
    assert column(["1", "1,000"]).new_classes == ["1", "1,000"]
    assert find_class("\x1b[32m2\x1b[0m\0", ["2", "20"]) == "2"
    assert find_class("2.0", ["2", "20"]) == "2"
    assert find_class("1.0", ["1", "1.0"]) == "1.0"


def test_a_class_is_named_by_its_plain_spelling():
    assert column(["Low.", "ｌｏｗ", "Low", "low", "1.0", "1", "etc."]).new_classes == [
        "Low",
        "1",
        "etc.",
    ]


def test_a_closing_zero_is_kept_unless_a_spreadsheet_may_have_dropped_it():
    assert read_labels(["1.10"], ["1.1"]) == (["1.10"], ["1.10"], [])
    answers = read_answers(
        pl.DataFrame({"row_id": ["1"], "label": ["1.10"]}), pl.Series(["1"]), ["1.1"]
    )
    assert "'1.10' is a new class. Is it a slip for '1.1'?" in answers.notes[0]
    answers = read_answers(
        pl.DataFrame({"row_id": ["1"], "label": ["1.1"]}), pl.Series(["1"]), ["1.10"]
    )
    assert (answers.labels, answers.typed) == (["1.10"], ["1.1"])
    assert "took '1.1' for the class '1.10'" in answers.notes[0]
    assert find_class("1.1", ["1.10"]) is None


def test_flags_that_a_spreadsheet_translated():
    assert column(["WAHR", "FAUX", "TRUE"], ["true", "false"]).labels == ["true", "false", "true"]
    assert column(["faux"], ["vrai", "real"]).labels == ["faux"]


@pytest.mark.parametrize(
    ("values", "labels"), [([["a"], ["b"], []], ["a", "b"]), ([[1], [2], []], ["1", "2"])]
)
def test_a_list_of_one_label_is_that_label(read, values, labels):
    lines = "".join(json.dumps({"x": 1, "y": value}) + "\n" for value in values)
    assert known_labels(read(lines, "t.jsonl"), "y")[:3] == ([0, 1], labels, labels)
    assert column(list(map(repr, values))).labels == labels


def test_several_labels_in_a_list_point_to_tags():
    with pytest.raises(ActboostError, match=r'row 2: .*`task="tags"`'):
        column(['["a"]', '["a", "b"]'])
    for names in (["[0, 10]", "[10, 20]"], ["[draft]", "[0, 5)"]):
        assert column(names).labels == names
    assert column(['["a"]'], ['["a"]']).labels == ['["a"]']


def test_an_export_gives_only_its_given_labels(read):
    table = read("row_id,x,label,source,confidence\n1,5,a,given,1\n2,6,b,predicted,0.7\n")
    rows, labels, _, notes = known_labels(table, "label")
    assert (rows, labels) == ([0], ["a"])
    assert "1 row whose source is 'predicted'" in notes[0]


def test_a_closed_list_refuses_a_slip_and_suggests_the_class():
    assert column(["SPAM"], ["spam", "ham"], closed=True).labels == ["spam"]
    with pytest.raises(ActboostError, match=r"row 2: 'Spma' is not one .* slip for 'spam'"):
        column(["ham", "Spma"], ["spam", "ham"], closed=True)


def test_measurements_are_told_from_classes():
    for spelling in ("{}", "{}.5", "{},5 kg", "${}"):
        assert '`task="number"`' in measurements_note([spelling.format(i) for i in range(40)])
    assert measurements_note([str(i) for i in range(10)]) is None
    assert measurements_note([str(i % 40) for i in range(400)]) is None
    assert measurements_note([f"intent {i}" for i in range(40)]) is None


def test_lists_of_classes(tmp_path):
    names = ["Photo, colour", "Etching"]
    assert split_classes(['"Photo, colour", Etching', "Print,"]) == [*names, "Print"]
    for name, content in {
        "c.txt": "\ufeffPhoto, colour\r\nEtching\r\n\r\n",
        "c.csv": '"Photo, colour",a description\nEtching,another\n',
        "header.csv": "Our classes\n\nmeaning;Label\na;Photo, colour\nb;Etching\n",
        "line.txt": '"Photo, colour",Etching\n',
        "c.json": json.dumps(names),
    }.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
        assert split_classes([str(tmp_path / name)]) == names
    with pytest.raises(ActboostError, match="There is no file"):
        split_classes([str(tmp_path / "absent.txt")])


def answer(tag, choice, **fields):
    return {"result": [{"from_name": tag, "value": {"choices": [choice]}}], **fields}


def taught(tmp_path, *annotations):
    tasks = [{"data": {"row_id": i}, "annotations": [a]} for i, a in enumerate(annotations)]
    (tmp_path / "t.json").write_text(json.dumps(tasks))
    return read_answers(tmp_path / "t.json", pl.Series(["0", "1", "2"]), ["yes", "no"])


def test_label_studio_answers_to_another_tag_are_not_labels(tmp_path):
    answers = taught(tmp_path, answer("label", "yes"), answer("quality", "blurry"))
    assert answers.rows == [0]
    assert "1 annotation of other tags only" in answers.notes[0]
    with pytest.raises(ActboostError, match="only the tag 'quality' is answered"):
        taught(tmp_path, answer("quality", "blurry"))
    with pytest.raises(ActboostError, match="could be in the tags 'quality', 'verdict'"):
        taught(tmp_path, answer("verdict", "yes"), answer("quality", "blurry"))


def test_a_rejected_annotation_is_passed_over(tmp_path):
    answers = taught(
        tmp_path,
        answer("label", "yes", last_action="rejected"),
        answer("label", "yes", reviews=[{"accepted": False}]),
        answer("label", "no", last_action="fixed_and_accepted", reviews=[{"accepted": False}]),
    )
    assert answers.rows == [2]
    assert "2 annotations that a review rejected" in answers.notes[0]


def test_a_rating_in_a_flat_export_is_a_label_and_a_region_is_not(read):
    export = 'row_id,annotator,annotation_id,stars\n0,1,5,"[{""rating"": 3}]"\n'
    assert read_answers(read(export), pl.Series(["0"]), []).labels == ["3"]
    with pytest.raises(ActboostError, match=r"line 2: .* is a region"):
        read_answers(read(export.replace("rating", "start")), pl.Series(["0"]), [])
