"""RIS and PubMed files, in and out."""

import gzip

import polars as pl
import pytest
import rispy

from actboost import ActboostError, Project
from actboost.io.read import read_table
from actboost.io.write import write_table

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")

RIS = """\
Provider: A database

TY  - JOUR
AU  - Müller, Anna
AU  - Li, Wei
T1  - Tea and sleep:
a trial
JF  - Sleep
PY  - 2019/03//
SP  - 11
EP  - 19
AB  - First part.
AB  - Second part.
KW  - tea
sleep
N1  - Cited by: 4
ZZ  - Of one database only
DO  - 10.1000/tea
ER  -

TY  - BOOK
TI  - Coffee
N2  - About coffee.
ER  -
"""
PUBMED = """
PMID- 101
IS  - 1234-5678 (Print)
VI  - 7
IP  - 2
DP  - 2020 Mar 5
TI  - Cocoa and mood in a
      large cohort.
PG  - 5-9
LID - 10.1000/cocoa [doi]
AB  - BACKGROUND: Cocoa is liked. AB  - is no tag
      here.
FAU - Díaz, Rosa
AU  - Díaz R
JT  - Mood
MH  - Humans
MH  - *Cacao/adverse
      effects

PMID- 102
TI  - A letter.
"""


def saved(folder, name, text, encoding="utf-8"):
    (path := folder / name).write_bytes(text.encode(encoding))
    return path


def test_ris(tmp_path):
    first, second = read_table(saved(tmp_path, "a.ris", RIS)).cells.to_dicts()
    assert first == {
        "title": "Tea and sleep: a trial",
        "abstract": "First part. Second part.",
        "authors": "Müller, Anna; Li, Wei",
        "year": "2019",
        "journal": "Sleep",
        "volume": "",
        "issue": "",
        "pages": "11-19",
        "doi": "10.1000/tea",
        "url": "",
        "keywords": "tea; sleep",
        "type": "JOUR",
        "file": "a.ris",
        "other_fields": "N1  - Cited by: 4\nZZ  - Of one database only\nDA  - 2019/03//",
    }
    assert (second["title"], second["abstract"]) == ("Coffee", "About coffee.")


@pytest.mark.parametrize("name", ["set.nbib", "pubmed-cocoa-set.txt"])
def test_pubmed(tmp_path, name):
    table = read_table(saved(tmp_path, name, PUBMED))
    first = table.cells.row(0, named=True)
    assert table.cells["title"].to_list() == ["Cocoa and mood in a large cohort.", "A letter."]
    assert first["abstract"] == "BACKGROUND: Cocoa is liked. AB  - is no tag here."
    assert first["keywords"] == "Humans; *Cacao/adverse effects"
    cited = [first[column] for column in ("authors", "year", "journal", "issue", "doi")]
    assert cited == ["Díaz, Rosa", "2020", "Mood", "2", "10.1000/cocoa"]
    assert "AN  - 101" in first["other_fields"]
    assert table.notes == [f"{name}: no abstract for 1 of 2 references."]


@pytest.mark.parametrize("clean", [RIS, PUBMED], ids=["ris", "pubmed"])
@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace("\n", "\r"), "utf-8"),
        (lambda text: text.lstrip(), "utf-16"),
        (lambda text: text.replace("\n", " \n\n"), "utf-8"),
        (lambda text: text.replace("\n\n", "\n").rstrip(), "utf-8"),
        (lambda text: text.replace("ER  -\n", ""), "utf-8"),
        (lambda text: text.replace("TI  - ", "TI\xa0\xa0–\xa0"), "utf-8"),
    ],
    ids=["windows", "mac", "utf-16", "spaced", "dense", "no-ends", "retyped"],
)
def test_a_file_as_people_save_it(tmp_path, clean, change, encoding):
    expected = read_table(saved(tmp_path, "a.txt", clean)).cells
    assert read_table(saved(tmp_path, "a.txt", change(clean), encoding)).cells.equals(expected)


def test_a_file_with_no_reference(tmp_path):
    with pytest.raises(ActboostError, match="holds no reference"):
        read_table(saved(tmp_path, "a.ris", "title,abstract\nTea,Good\n"))


def test_several_files_make_one_project(tmp_path):
    packed = tmp_path / "b.nbib.gz"
    packed.write_bytes(gzip.compress(PUBMED.encode()))
    more = saved(tmp_path, "c.csv", "Title,Abstract\nMilk,Of cows\n")
    project = Project.create([saved(tmp_path, "a.ris", RIS), packed, more])
    assert project.path.name == "a.actboost"
    assert project.rows.cells(range(5))["title"].to_list()[1::3] == ["Coffee", "Milk"]
    used = [column["name"] for column in project.rows.columns if column["type"] != "ignore"]
    assert used == ["title", "abstract", "keywords"]
    with pytest.raises(ActboostError, match=r"c\.csv"):
        project.check_output(more)


def test_unrelated_files_are_refused(tmp_path):
    with pytest.raises(ActboostError, match="no column in common"):
        read_table([saved(tmp_path, "a.ris", RIS), saved(tmp_path, "b.csv", "x,y\n1,2\n")])


def test_written_references_read_back_whole(tmp_path):
    cells = read_table([saved(tmp_path, "a.ris", RIS), saved(tmp_path, "b.nbib", PUBMED)]).cells
    write_table(cells, out := tmp_path / "out.ris")
    assert read_table(out).cells.drop("file").equals(cells.drop("file"))
    theirs = rispy.load(out, encoding="utf-8")
    assert theirs[0]["authors"] == ["Müller, Anna", "Li, Wei"]
    assert [theirs[0]["start_page"], theirs[0]["end_page"], len(theirs)] == ["11", "19", 4]


def test_text_stays_text_in_ris(tmp_path):
    cells = {"Title": ["One\nER  - \nTY  - JOUR\nTI  - Two"], "other_fields": ["ER  - \nTY  - X"]}
    write_table(pl.DataFrame(cells), out := tmp_path / "out.ris")
    assert len(rispy.load(out)) == 1


def test_ris_needs_a_title(tmp_path):
    with pytest.raises(ActboostError, match="no column called title"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / "out.ris")
    assert not list(tmp_path.iterdir())
