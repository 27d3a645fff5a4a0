"""Labels as other tools write them, and batches read in the light of the earlier ones."""

import json

import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, Project
from actboost.io.cells import Table
from actboost.tasks import get_task

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")


@pytest.fixture
def make(tmp_path):
    def make(columns=None, **options):
        table = pl.DataFrame({"x": range(100, 120), "y": [1.5, 4, 2, 8] * 5} | (columns or {}))
        return Project.create(table, tmp_path / "p.actboost", **options)

    return make


@pytest.fixture
def teach(tmp_path):
    def teach(project, content, name="batch.csv", **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return project.teach(tmp_path / name, **options)

    return teach


def batch(labels, first=1):
    return "row_id,label\n" + "".join(f'{i},"{y}"\n' for i, y in enumerate(labels.split(), first))


def labels_of(project):
    return [label for _, label in sorted(project.ledger.state().labels.items())]


def tags(cells, classes=()):
    return get_task("tags").read_labels(Table(pl.DataFrame({"y": cells})), "y", classes).labels


@pytest.mark.parametrize(
    ("two", "one", "none"),
    [
        ("['bug' 'very late']", "['bug']", "[]"),
        ("['bug'\n 'very late']", "[u'bug']", "[nan]"),
        ("[np.str_('bug'), np.str_('very late')]", "array(['bug'], dtype='<U3')", "array([])"),
        ("('bug', 'very late')", "('bug',)", "()"),
        ("{'very late', 'bug'}", "frozenset({'bug'})", "set()"),
        ('c("bug", "very late")', "bug", "character(0)"),
        ('{bug,"very late"}', "{bug,NULL}", "{}"),
        ("[bug, very late]", "WrappedArray(bug)", "[]"),
        ('["bug", "very late"]', '["bug", null]', "[ ]"),
        ('{"bug": true, "very late": 1}', '{"bug": true, "very late": false}', '{"bug": false}'),
        ('{"choices": ["bug", "very late"]}', '[{"taxonomy": [["a", "bug"]]}]', '{"choices": []}'),
        ("bug, very late", "bug", "none"),
        ("bug,very late,", "bug", "(none)"),
        ("very late; bug", "bug;", "none"),
        ("bug#very late", "bug", "none"),
        ("bug;#very late", "bug", "none"),
        ("bug、very late", "bug", "none"),
        ("bug\r\nvery late", "bug", "none"),
        ("bug\tvery late", "__label__bug", "none"),
    ],
)
def test_tags_as_other_tools_write_them(two, one, none):
    assert tags([two, one, none]) == ["bug|very late", "bug", "(none)"]


def test_a_comma_may_be_part_of_a_tag():
    assert tags(["Photo, colour, print"], ["Photo, colour"]) == ["Photo, colour|print"]
    assert tags(["Photo, colour; print", "Photo, colour"])[1] == "Photo, colour"
    assert tags(["Photo, colour|print", "Photo, colour"])[1] == "Photo, colour"
    assert tags(["Photo, colour|", """["it's" 'a, b']"""]) == ["Photo, colour", "a, b|it's"]
    assert tags(["[1 12]", "[draft]"], ["[draft]"]) == ["1|12", "[draft]"]
    with pytest.raises(ActboostError, match="row 2: 'Photo, colour' could be one tag or several"):
        tags(["print", "Photo, colour"])
    with pytest.raises(ActboostError, match="a flag for each tag"):
        tags(["[0 1 0]"])


@pytest.mark.parametrize("joiner", ["/", " + ", " & ", " and ", "::", " "])
def test_tags_joined_by_what_could_be_part_of_a_name(joiner):
    ab, bc = f"bug{joiner}late", f"late{joiner}paid"
    assert tags([ab, bc, "bug"], ["late", "paid"]) == ["bug|late", "late|paid", "bug"]
    assert tags([ab, bc, "bug"]) == [ab, bc, "bug"]
    assert tags([ab, "bug|late"])[0] == tags([ab], [ab, "bug", "late"])[0] == ab
    with pytest.raises(ActboostError, match=r"row 1: .* could be one tag or several"):
        tags([ab, "bug", "late"])


def test_a_hash_may_be_part_of_a_tag():
    assert tags(["C##bug", "issue#12", "F#"]) == ["C#|bug", "issue#12", "F#"]


def test_typed_tags_may_have_commas(make):
    project = make(task="tags", classes=["bug", "late", "Photo, colour"])
    project.teach({"1": "late, bug", "2": "Photo, colour", "3": ["a, b"]})
    assert labels_of(project) == ["bug|late", "Photo, colour", "a, b"]


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [
        ("45 62 5", "91% 7%", "91 7"),
        ("0.45 0.62 0.05", "91% 7%", "0.91 0.07"),
        ("45% 62% 5%", "91 0.5 7%", "0.91 0.005 0.07"),
        ("45% 62% 5%", "0.91 0.3", "0.91 0.3"),
        ("45 62% 5", "91% 30", "91 30"),
        ("45% 62% 5", "91", "0.91"),
        ("0.2 0.5 0.9", "0.4% 0.3% 0.6%", "0.4 0.3 0.6"),
        ("1,5 2,25 0,8", "1,250", "1.25"),
        ("980,5 1100 700", "1.250", "1250"),
        ("980 1100 700", "1,250", "1250"),
        ("1 2 3", "1,250", "1.25"),
        ("980.5 1100 700", "1.250", "1.25"),
        ("1,5 2,25 0,8", "1,250 12.5", "1250 12.5"),
    ],
)
def test_numbers_follow_the_earlier_answers(make, teach, first, second, read):
    teach(project := make(task="number"), batch(first))
    teach(project, batch(second, 4))
    assert labels_of(project)[3:] == read.split()


def test_labels_that_came_with_the_table_set_the_scale_too(make):
    project = make({"rate": ["45%", "62%"] + [""] * 18}, task="number", label="rate")
    with pytest.warns(ActboostWarning, match="took '91' for 0.91"):
        project.teach({"3": "91"})
    assert labels_of(project) == ["0.45", "0.62", "0.91"]


def test_numbers_on_a_doubtful_scale_are_refused(make, teach):
    teach(project := make(task="number"), batch("0.2 0.5 0.9 0.4 0.3 0.6"))
    with pytest.raises(ActboostError, match=r"'0.4%' could mean 0.004 or 0.4"):
        teach(project, batch("0.4%", 7))
    with pytest.raises(ActboostError, match="another unit"):
        teach(project, batch("45 62 38", 7))
    assert teach(project, batch("45 62 38", 7), overrule=True).labelled == 3


def test_shares_after_percentages_are_refused_though_they_are_the_best_so_far(make, teach):
    teach(project := make(task="number"), batch("45 62 38 70 55 12"))
    with pytest.raises(ActboostError, match="another unit"):
        teach(project, batch("0.91 0.88 0.47", 7))


def test_a_number_may_be_skipped(make, teach):
    with pytest.raises(ActboostError, match=r"line 3.* 'failed' is not a number.* write skip"):
        teach(project := make(task="number"), batch("4 failed"))
    recorded = teach(project, batch("4 Skip 5"))
    assert (recorded.labelled, recorded.skipped, labels_of(project)) == (2, 1, ["4", "5"])


def test_a_missing_value_corrects_nothing(make):
    project = make(classes=["EU"])
    with pytest.raises(ActboostError, match="Row 2: 'NA' spells a missing value"):
        project.teach({"1": "EU", "2": "NA"})
    project.set_classes(["NA"])
    project.teach({"2": "NA"})
    assert labels_of(project) == ["NA"]


@pytest.mark.parametrize(
    "column",
    ["annotator", "Rater ID", "coder_name", "WorkerId", "Labelled by", "name", "Email Address"],
)
def test_a_column_of_people(make, teach, column):
    teach(project := make(), f"row_id,{column},label\n1,ann,a\n1,bob,b\n")
    assert [answer.who for answer in project.ledger.history()] == ["bob", "ann"]


def test_other_columns_name_nobody(make, teach):
    project = make({"user": ["ann", "bob"] * 10})
    with pytest.warns(ActboostWarning, match="passed over the columns 'comment'"):
        teach(project, "row_id,user,comment,label\n1,ann,hard,a\n")
    assert project.ledger.history()[0].who != "ann"
    with pytest.raises(ActboostError, match="could be in 'rater', 'reviewer'"):
        teach(project, "row_id,rater,reviewer,label\n1,ann,cy,a\n2,bob,cy,a\n")


def annotated(tasks, values):
    results = ([{"from_name": "label", "value": value}] for value in values)
    return json.dumps(
        [
            {**task, "annotations": [{"id": 1, "completed_by": 1, "result": result}]}
            for task, result in zip(tasks, results, strict=False)
        ]
    )


def handed_out(project, tmp_path):
    project.next(3, output=tmp_path / "tasks.json")
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    return sorted(tasks, key=lambda task: int(task["data"]["row_id"]))


@pytest.mark.parametrize("who", [None, "ann"])
def test_a_label_studio_export_undoes_no_correction(make, teach, tmp_path, who):
    tasks = handed_out(project := make(), tmp_path)
    first, second, third = (task["data"]["row_id"] for task in tasks)

    def export(labels):
        content = annotated(tasks, [{"choices": [label]} for label in labels])
        teach(project, content, "export.json", who=who)
        return "".join(labels_of(project))

    assert export("aa") == "aa"
    project.teach({first: "b", third: "b"}, who=who)
    teach(project, f"row_id,label\n{second},b\n", who=who)
    with pytest.warns(ActboostWarning, match="kept the later answer given here to 3 rows"):
        assert export("aaa") == "bbb"
    assert export("caa") == "cbb"
    assert export("aaa") == "abb"


@pytest.mark.parametrize(
    ("task", "value", "label"),
    [
        ("number", {"rating": 4}, "4"),
        ("number", {"number": 0}, "0"),
        ("number", {"text": ["2,5"]}, "2.5"),
        ("class", {"rating": 4}, "4"),
        ("tags", {"choices": ["b", "a"]}, "a|b"),
        ("tags", {"taxonomy": [["x", "a"], ["b"]]}, "a|b"),
    ],
)
def test_label_studio_serves_every_task(make, teach, tmp_path, task, value, label):
    tasks = handed_out(project := make(task=task), tmp_path)
    teach(project, annotated(tasks, [value]), "export.json")
    flat = {"row_id": tasks[1]["data"]["row_id"], "annotator": 1, "annotation_id": 2}
    teach(project, json.dumps([{**flat, "label": [value]}]), "flat.json")
    assert labels_of(project) == [label, label]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def prodigy(row_id, answer, **fields):
    return {"meta": {"row_id": row_id}, "answer": answer, "_task_hash": 7, **fields}


EXPORTS = {
    "prodigy-choice.jsonl": lines(
        prodigy(1, "accept", label="", accept=["a"], _annotator_id="ann"),
        prodigy(2, "accept", label="", accept=["b"], _annotator_id="bob"),
        prodigy(3, "reject", label="", accept=["a"], _annotator_id="ann"),
    ),
    "prodigy-binary.jsonl": lines(
        prodigy(1, "accept", label="a", _annotator_id="ann"),
        prodigy(2, "reject", label="a", _annotator_id="bob"),
        prodigy(3, "ignore", label="a", _annotator_id="ann"),
    ),
    "argilla.csv": "row_id,topic.responses,topic.responses.users,topic.responses.status\n"
    "1,['a' 'b'],['ann' 'bob'],['submitted' 'discarded']\n2,['b'],['bob'],['submitted']\n3,,,\n",
    "mturk.csv": "Title,WorkerId,AssignmentStatus,Input.row_id,Input.label,Answer.topic.label\n"
    "T,ann,Approved,1,,a\nT,bob,Submitted,2,,b\nT,cy,Rejected,3,,b\n",
    "answers.md": "| row_id | who | label |\n|---|:---:|---|\n| 1 | ann | a |\n| 2 | bob | b |\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_labelling_tools_export(make, teach, name):
    teach(project := make(classes=["a", "b"]), EXPORTS[name], name)
    assert sorted(project.history()["row_id", "label", "who"].rows()) == [
        ("1", "a", "ann"),
        ("2", "b", "bob"),
    ]


def test_a_rejection_names_none_of_three_classes(make, teach):
    with pytest.warns(ActboostWarning, match="2 rows that the labelling tool marks as rejected"):
        teach(project := make(classes=[*"abc"]), EXPORTS["prodigy-binary.jsonl"], "p.jsonl")
    assert labels_of(project) == ["a"]


def test_doccanos_empty_list_is_a_row_that_nobody_saw(make, teach):
    rows = [{"id": i, "row_id": i, "label": y, "Comments": []} for i, y in [(1, ["a"]), (2, [])]]
    teach(project := make(task="tags"), lines(*rows), "admin.jsonl")
    assert labels_of(project) == ["a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("row_id,label,label\n1,a,b\n", "a second column of labels"),
        ("WorkerId,Input.row_id,Answer.Q1,Answer.Q2\nW,1,a,b\n", "'Answer.Q1', 'Answer.Q2'"),
    ],
)
def test_two_columns_of_answers_are_refused(make, teach, content, message):
    with pytest.raises(ActboostError, match=message):
        teach(make(), content)
