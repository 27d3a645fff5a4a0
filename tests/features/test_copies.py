"""One answer speaks for two rows only if they are surely one thing."""

import numpy as np
import polars as pl
import pytest

from actboost import ActiveLearner, Find
from actboost.features.copies import identifying_columns, originals

LONG = "Green tea and the quality of sleep in older adults"
ABSTRACT = "We followed two hundred adults for a year, and asked how much tea they drank. " * 4


def copies(**columns):
    n_rows = max(len(cells) for cells in columns.values() if isinstance(cells, list))
    frame = pl.DataFrame(
        {name: c if isinstance(c, list) else [c] * n_rows for name, c in columns.items()}
    )
    types = {name: "text" for name in columns if name.lower() in ("title", "abstract", "note")}
    found = originals(frame, types).tolist()
    given = frame.select(identifying_columns(frame.columns))
    assert originals(frame.select(list(types)), types, given).tolist() == found
    return found


def test_a_reference_is_known_by_its_title_and_abstract():
    titles = [LONG, f"[{LONG.upper()}.]", LONG + " II", "Editorial", "Editorial"]
    assert copies(Title=titles, Abstract=[None, "", None, None, None]) == [0, 0, 2, 3, 4]
    assert copies(title="Tea", abstract=[ABSTRACT, ABSTRACT.upper(), ABSTRACT + "No."]) == [0, 0, 2]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("doi", "https://doi.org/10.1000/TEA(1)-2"),
        ("doi", "http://dx.doi.org/10.1000%2Ftea%281%29-2"),
        ("doi", " DOI: 10.1000/tea(1)‐2."),
        ("doi", "10.1000/tea(1)-2 [doi]"),
        ("url", "https://a.example/1; https://doi.org/10.1000/tea(1)-2; https://b.example"),
        ("url", "https://pubmed.ncbi.nlm.nih.gov/31234567/"),
        ("doi", "{10.1000/ tea(1)-2}"),
        ("doi", "https://doi.org/10.1000/tea(1)-2/?via=ihub"),
        ("doi", "10.1000/tea(1)-2;10.1000/erratum"),
        ("url", "https://onlinelibrary.wiley.com/doi/10.1000/tea(1)-2/full"),
        ("url", "https://link.springer.com/content/pdf/10.1000/tea(1)-2.pdf"),
        ("url", "https://www.scopus.com/record.uri?eid=2&doi=10.1000%2ftea%281%29-2&partnerID=4"),
        ("other_fields", "M3  - doi: DOI: 10.1000/tea(1)-2"),
        ("other_fields", "DO  - 10.1000/tea(1)-2 [doi]"),
        ("other_fields", "DB  - Ovid MEDLINE(R)\nID  - 31234567"),
        ("pmid", "PMID: 31234567"),
        ("pmid", "31234567.0"),
        ("notes", "Number: 3\nPMID: 31234567"),
        ("other_fields", "L3  - 10.1000/tea(1)-2"),
        ("other_fields", "DB  - PubMed\nAN  - 31234567"),
        ("other_fields", "C2  - 31234567\nDB  - Scopus"),
        ("other_fields", "C3  - PUBMED 31234567,EMBASE 7"),
        ("other_fields", "PM  - 31234567"),
    ],
)
def test_an_identifier_however_it_is_spelt(column, cell):
    columns = {"doi": ["10.1000/tea(1)-2", ""], "pmid": ["31234567", ""]}
    columns[column] = [columns.get(column, [""])[0], cell]
    assert copies(title=["Tea and sleep", "Tea and sleep: a trial"], **columns) == [0, 0]


@pytest.mark.parametrize(
    "other",
    ["DB  - Embase\nAN  - 31234567", "N1  - Comment on: Sleep. doi: 10.1000/tea. PMID: 31234567"],
)
def test_other_numbers_and_cited_works_identify_nothing(other):
    ids = {"doi": ["10.1000/tea", ""], "pmid": ["31234567", ""], "other_fields": ["", other]}
    assert copies(title="Tea", **ids) == [0, 1]
    assert copies(title="Tea", doi=["NA", "NA"], pmid=["0", "0"]) == [0, 1]


def test_identifiers_join_transitively():
    ids = {"doi": ["10.1000/a", "", "10.1000/a", "10.1000/b"], "pmid": [None, 7, 7, None]}
    assert copies(title="Tea", **ids) == [0, 0, 0, 3]


def test_an_identifier_that_differs_keeps_equal_texts_apart():
    dois = ["", "10.1000/a", "10.1000/b", "10.1000/b"]
    assert copies(title=LONG, abstract=ABSTRACT, doi=dois) == [0, 0, 2, 2]
    assert copies(title=LONG, abstract=ABSTRACT, pmid=["1", "2"]) == [0, 1]


def test_a_supplements_doi_joins_only_a_work_and_its_translation():
    titles = ["Tea and sleep", "Knee surgery at home", "Tee und Schlaf"]
    authors = ["Müller, A.", "Ng, B.", "Muller A"]
    assert copies(title=titles, authors=authors, doi="10.1000/supplement") == [0, 1, 0]


@pytest.mark.parametrize(
    "abstract",
    [
        "[No abstract available]",
        "An abstract is not available for this content, so a preview has been provided.",
        "Für diesen Beitrag liegt keine Zusammenfassung vor.",
    ],
)
def test_a_placeholder_abstract_is_no_text(abstract):
    titles = ["Letter to the Editor"] * 2 + ["Reply"] * 2
    assert copies(title=titles, abstract=abstract) == [0, 1, 2, 3]


def test_a_title_alone_needs_the_same_author_and_year():
    cited = {"authors": ["Ng, B.", "NG B", "Li, W.", "Ng, B."], "year": [2020, 2020, 2020, 2021]}
    assert copies(title=LONG, abstract="", **cited) == [0, 0, 2, 3]


def test_signs_tell_short_texts_apart():
    notes = ["HER2+ tumour", "HER2- tumour", "1.5 mg", "15 mg", "at -50", "at 50", "AT 50."]
    assert copies(note=[f"{LONG} {note}" for note in notes]) == [*range(6), 5]
    assert copies(note=["Thank you", "Thank you"]) == [0, 1]


def test_other_rows_must_agree_in_every_column():
    frame = pl.DataFrame({"note": LONG, "grade": ["A+", "a+", "A-", "A+"], "size": [1, 1, 1, 2]})
    types = {"note": "text", "grade": "category", "size": "number"}
    assert originals(frame, types).tolist() == [0, 0, 2, 3]


def test_equal_numbers_are_no_copies_though_they_are_from_one_paper():
    frame = pl.DataFrame(np.random.default_rng(0).random((50, 3))[[0, 0, *range(50)]])
    types = dict.fromkeys(frame.columns, "number")
    assert originals(frame.with_columns(doi=pl.lit("10.1000/a")), types).tolist() == [*range(52)]
    assert copies(note=["First sentence.", "Another one."], pmid="7") == [0, 1]


def test_a_search_sees_identifiers_that_the_model_ignores():
    titles = [f"Tea and sleep, part {word}" for word in ("one", "two", "three", "one: a trial")]
    frame = pl.DataFrame({"title": titles, "doi": [f"10.1000/{i % 3}" for i in range(4)]})
    learner = ActiveLearner(frame, column_types={"title": "text", "doi": "ignore"})
    assert Find(learner, "yes").originals.tolist() == [0, 1, 2, 0]
