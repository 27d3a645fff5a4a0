"""RIS and PubMed files, in and out."""

import gzip

import polars as pl
import pytest
import rispy

from actboost import ActboostError, ActboostWarning, Project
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


def ris(*references):
    return "".join("".join(f"{line}\n" for line in lines.split("|")) + "\n" for lines in references)


TWO = [("Tea", "About tea.", "Ng, A."), ("Milk", "About milk.", "Li, B.")]
TEA, MILK = (f"TI  - {title}|AB  - {text}|AU  - {name}" for title, text, name in TWO)
SHAPES = {
    "type after title": ris(f"DB  - A|{TEA}|TY  - JOUR|ER  - ", f"{MILK}|TY  - JOUR|ER  - "),
    "type last, no ends": ris(f"{TEA}|TY  - JOUR", f"{MILK}|TY  - JOUR"),
    "no type": ris(f"{TEA}|ER  - ", f"{MILK}|ER  - "),
    "one space": ris(f"TY  - JOUR|{TEA}|ER  -", f"TY  - JOUR|{MILK}|ER  -").replace("  -", " -"),
    "no space after": ris(f"TY  - JOUR|{TEA}", f"TY  - JOUR|{MILK}").replace("- ", "-"),
    "joined files": ris(f"TY  - JOUR|{TEA}|ER  - \ufeffTY  - JOUR|{MILK}|ER  - "),
    "indented": ris(f"TY  - JOUR|{TEA}|ER  -", f"TY  - JOUR|{MILK}").replace("\n", "\n  "),
    "wrapped": ris(f"TY  - JOUR|{TEA}", f"TY  - JOUR|{MILK}").replace("About ", "\nAbout\n\n"),
    "then PubMed": ris(f"TY  - JOUR|{TEA}|ER  -", f"PMID- 7|{MILK}"),
}


@pytest.mark.parametrize("name", ["a.ris", "a.txt"])
@pytest.mark.parametrize("shape", SHAPES)
def test_ris_in_the_shapes_that_databases_write(read, shape, name):
    table = read(SHAPES[shape], name)
    assert (table.cells.select("title", "abstract", "authors").rows(), table.notes) == (TWO, [])


def test_lines_outside_references_are_counted_and_given_to_none(read):
    first = f"1.|TY  - JOUR|{TEA}|ER  -|DO  - 10.1000/whose"
    table = read(ris(first, f"2.|TY  - JOUR|{MILK}|ER  -", "Link to the full text"), "a.ris")
    assert table.cells.select("title", "doi").rows() == [("Tea", ""), ("Milk", "")]
    assert table.notes == ["a.ris: passed over 4 lines outside any reference, first line 1."]


WEB_OF_SCIENCE = """\ufeffFN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Ng, A
   Li, B
AF Ng, Ann
   Li, Bo
CA Tea Study Grp
TI "Tea" and sleep,
   a trial
SO SLEEP
DT Article; Proceedings Paper
DE tea; older
   adults
AB It helps.
CR Roe J, 2001, SLEEP, DOI 10.1000/cited
PY 2020
BP 5
EP 9
DI 10.1000/tea
PM 77
ER

PT B
TI Milk
AB Of cows.
ER

EF"""


@pytest.mark.parametrize("name", ["savedrecs.txt", "savedrecs.ciw"])
def test_web_of_science(read, name):
    table = read(WEB_OF_SCIENCE, name)
    assert table.cells.drop("volume", "issue", "url", "file").row(0) == (
        *('"Tea" and sleep, a trial', "It helps.", "Ng, Ann; Li, Bo; Tea Study Grp", "2020"),
        *("SLEEP", "5-9", "10.1000/tea", "tea; older adults", "CONF"),
        "M3  - Article; Proceedings Paper\nPM  - 77",
    )
    assert table.cells["type"][1] == "BOOK"
    assert table.notes == [f"{name}: passed over fields that RIS has no tag for: CR."]


def written(tmp_path, cells):
    write_table(cells, out := tmp_path / "out.ris")
    return rispy.load(out, encoding="utf-8")


def test_a_pubmed_chapter_with_a_group_among_its_authors(read, tmp_path):
    lines = "PMID- 7|STAT- Publisher|PB  - A Press|DP  - 2020 Mar|TI  - Tea|BTI - Drinks|AB  - Hot."
    people = "FED - Roe, Jo|ED  - Roe J|FAU - Ng, Ann|AU  - Ng A|CN  - Tea Group; Milk Group"
    table = read(ris(f"{lines}|{people}|AU  - Li B"), "a.nbib")
    assert table.notes == ["a.nbib: passed over fields that RIS has no tag for: STAT."]
    (chapter,) = written(tmp_path, table.cells)
    assert chapter["authors"] == ["Ng, Ann", "Tea Group; Milk Group", "Li B"]
    fields = ("type_of_reference", "secondary_title", "secondary_authors", "publisher", "date")
    assert [chapter[f] for f in fields] == ["CHAP", "Drinks", ["Roe, Jo"], "A Press", "2020 Mar"]


# Each tool's names for the title, abstract, authors, year, journal and DOI; and its two authors.
TOOLS = {
    "Zotero": ("Title,Abstract Note,Author,Publication Year,Publication Title,DOI", "; ", "Ng, A."),
    "Scopus": ("Title,Abstract,Authors,Year,Source title,DOI", ", ", "Ng A.B."),
    "WoS": ("Article Title,Abstract,Authors,Publication Year,Source Title,DOI", "; ", "Ng, AB"),
    "WoS tabs": ("TI,AB,AU,PY,SO,DI", "; ", "Ng, AB"),
    "PubMed": ("Title,Abstract,Authors,Publication Year,Journal/Book,DOI", ", ", "de Ng AB"),
    "Embase": ("Title,Abstract,Author Names,Publication Year,Source title,DOI", ", ", "Ng A.-B."),
    "EndNote": ("Title,Abstract,Author,Year,Secondary Title,DOI", "//", "Food and Drug Agency"),
    "Rayyan": ("title,abstract,authors,year,journal,doi", " and ", "Ng, A."),
    "Covidence": ("Title,Abstract,Authors,Published Year,Journal,DOI", "; ", "Ng, Ann"),
    "IEEE": (
        "Document Title,Abstract,Authors,Publication Year,Publication Title,DOI",
        "; ",
        "A. Ng",
    ),
    "Cochrane": ("Title,Abstract,Author(s),Year,Source,DOI", "; ", "Ng, A"),
}


def exported_by(tool):
    names, separator, author = TOOLS[tool]
    cells = ["Tea", "It helps.", separator.join([author] * 2), "2020", "Sleep", "10.1000/tea"]
    return pl.DataFrame([cells], schema=names.split(","), orient="row")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_columns_become_ris_fields(tmp_path, tool):
    assert written(tmp_path, exported_by(tool)) == [
        {
            "type_of_reference": "JOUR",
            "title": "Tea",
            "abstract": "It helps.",
            "authors": [TOOLS[tool][2]] * 2,
            "year": "2020",
            "secondary_title": "Sleep",
            "doi": "10.1000/tea",
        }
    ]


def test_columns_that_ris_cannot_hold_are_named(tmp_path):
    cells = {"row_id": "1", "Title": "Tea", "Item Type": "bookSection", "Cited by": "4", "x": ""}
    with pytest.warns(ActboostWarning, match="no field for the columns 'Cited by'. A"):
        assert written(tmp_path, pl.DataFrame(cells))[0]["type_of_reference"] == "CHAP"


def test_the_tools_files_share_their_columns(tmp_path):
    for tool in TOOLS:
        exported_by(tool).write_csv(tmp_path / f"{tool}.csv")
    cells = read_table([tmp_path / f"{tool}.csv" for tool in TOOLS]).cells
    assert cells.columns == exported_by("Zotero").columns
    assert cells.drop("Author").n_unique() == 1


def test_ris_says_what_was_decided_and_no_stale_decision_stands(tmp_path):
    references = [f"TY  - JOUR|{one}|N1  - ASReview_irrelevant|ER  - " for one in (TEA, MILK)]
    project = Project.create(saved(tmp_path, "a.ris", ris(*references)))
    project.teach({"1": "include", "2": "exclude"})
    project.export(out := tmp_path / "out.ris")
    earlier = "Earlier decision in ASReview: irrelevant"
    assert [reference["notes"] for reference in rispy.load(out)] == [
        [earlier, "actboost label: include"],
        [earlier, "actboost label: exclude"],
    ]
    again = read_table(out).cells.with_columns(label=pl.lit("maybe"), source=pl.lit("predicted"))
    assert written(tmp_path, again)[0]["notes"] == [earlier, "actboost label: maybe (predicted)"]


def test_nobody_reads_a_doi_twice_whatever_files_it_comes_in(tmp_path):
    topics = ["tea", "milk", "cocoa", "coffee", "water", "juice"]
    references = [
        f"TY  - JOUR|TI  - On {t}|AB  - All about {t}.|DO  - 10.1000/{t}|ER  - " for t in topics
    ]
    project = Project.create(saved(tmp_path, "a.ris", ris(*references)))
    project.set_goal("find", wanted="yes")
    asked = project.next(2)["doi"].to_list()
    later = "".join(f"ON {t}.,AIM: {t},https://doi.org/10.1000/{t.upper()}\n" for t in topics)
    project.add(saved(tmp_path, "zotero.csv", "Title,Abstract Note,DOI\n" + later))
    asked += project.next(20)["doi"].to_list()
    assert sorted(asked) == sorted(f"10.1000/{t}" for t in topics)
