"""Numbers, dates and missing values in the spellings that people use."""

import datetime as dt
import json
import random

import polars as pl
import pytest

from actboost.errors import ActboostError, ActboostWarning
from actboost.features.encoder import Encoder
from actboost.features.schema.columns import (
    adapt_columns,
    describe_column,
    infer_columns,
    learner_types,
    parse_cells,
)
from actboost.io.cells import Table


def table(**columns):
    return Table(pl.DataFrame(columns))


def typed(cells, beside=None, **options):
    """The record and the values of one column."""
    source = table(x=cells, **({"y": beside} if beside else {}))
    records = json.loads(json.dumps(infer_columns(source, **options)))
    used = records[0]["type"] != "ignore"
    return records[0], parse_cells(source.cells, records)["x"].to_list() if used else None


def later(first, cells, **options):
    records = adapt_columns(table(x=cells), infer_columns(table(x=first)), **options)
    return records[0], parse_cells(table(x=cells).cells, records)["x"].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-12", "0.25"],
        [" 1234.50 ", "-12.0", ".25"],
        ["1.2345E+03", "-1.2e1", "2.5e-1"],
        ["1,234.5", "−12", "+0.25"],
        ["1234,5", "-12", "0,25"],
        ["1.234,5", "12-", ",25"],
        ["1\xa0234,5", "- 12", "0,25"],
        ["1\u202f234,5", "–12", "0,250"],
        ["1'234.5", "(12)", "0.25"],
        ["$1,234.50", "-$12", "$0.25"],
        ["$1,234.50", "($12.00)", "$ 0.25"],
        ["$1,234.50", "$(12.00)", "$.25"],
        ["1.234,50 €", "-12 €", "0,25€"],
        ["USD 1234.5", "USD -12", "0.25 USD"],
        ["123450%", "-1,200 %", "25.0%"],
        ["1234.5 kg", "-12kg", "0.25 kg"],
        ["１２３４.５", "-12", "0.25"],
    ],
    ids=str,
)
def test_spellings_of_numbers(cells):
    record, values = typed(cells)
    assert (record["type"], record["notes"], values) == ("number", [], [1234.5, -12, 0.25])


def test_any_number_in_any_convention_comes_back():
    rng = random.Random(0)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 9), 3) for _ in range(300)]
    for marks in (",.", ".,", " ,", "'."):
        cells = [f"{n:,}".translate(str.maketrans(",.", marks)) for n in numbers]
        assert typed(cells)[1] == numbers
    assert typed(["12,34,567", "1,234"])[1] == [1234567, 1234]
    assert typed(["12.3%", "5.7%"])[1] == [0.123, 0.057]


def test_spellings_of_missing_values():
    blanks = ["", " ", "NA", "n/a", "NaN", "NULL", "None", "?", "-", "#N/A", "#DIV/0!", "inf"]
    record, values = typed(["1", "2.5", *blanks])
    assert (values, record["notes"]) == ([1, 2.5] + [None] * len(blanks), [])
    assert typed(["red", "None", "N/A", "?", ""])[1] == ["red", "none", None, None, None]


def test_a_slip_among_numbers_is_missing_and_pointed_out():
    record, values = typed(["1", "2", "about 3", "4"])
    assert values == [1, 2, None, 4]
    assert "row 3: 'about 3'" in record["notes"][0]


def test_an_open_decimal_mark_is_settled_by_evidence_or_else_noted():
    record, values = typed(["1,234", "5,678"])
    assert values == [1234, 5678]
    assert "`decimal=`" in record["notes"][0]
    for record, values in [
        typed(["1,234", "5,678"], decimal=","),
        typed(["1,234", "5,678"], beside=["0,5", "1,25"]),
        typed(["1,234", "5,678", "0,5"]),
        typed(["1.234", "5.678"]),
    ]:
        assert (values[:2], record["notes"]) == ([1.234, 5.678], [])
    assert typed(["1.234", "987"], beside=["0,5", "1,25"])[1] == [1234, 987]


def test_a_semicolon_file_suggests_a_decimal_comma():
    source = Table(pl.DataFrame({"x": ["1,234", "5,678"]}), decimal=",")
    records = infer_columns(source)
    assert parse_cells(source.cells, records)["x"].to_list() == [1.234, 5.678]
    assert "`decimal=`" in records[0]["notes"][0]


def test_mixed_currencies_are_pointed_out():
    assert "'$', '€'" in typed(["$1", "€2"])[0]["notes"][0]


def test_a_percentage_without_its_sign_is_read_on_the_columns_scale():
    record, values = typed(["12%", "15"])
    assert values == [0.12, 0.15]
    assert "read as 15%" in record["notes"][0]
    for cells in (["15", "85"], ["0.15", "0.85"], [15, 85], [0.15, 0.85], ["15%", "85"]):
        assert later(["10%", "90%"], cells)[1] == [0.15, 0.85]
    assert later(["120%", "250%"], ["1.5", "2"])[1] == [1.5, 2]
    assert later(["0.2%", "0.5%"], ["0.3"])[1] == [0.003]


DAYS = [dt.datetime(2024, 1, 31), dt.datetime(1999, 2, 3)]
MOMENTS = [dt.datetime(2024, 1, 31, 0, 5), dt.datetime(1999, 2, 3, 12, 30)]
DAY_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y"),
    *("%d-%m-%Y", "%d %b %Y", "%d-%b-%y", "%b %d, %Y", "%A, %d %B %Y", "%B %dth, %Y"),
]
MOMENT_FORMATS = [
    *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.000Z", "%m/%d/%Y %I:%M %p"),
    *("%d.%m.%Y, %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%d %H:%M:%S+00:00"),
]


@pytest.mark.parametrize("spelling", DAY_FORMATS + MOMENT_FORMATS)
def test_spellings_of_dates(spelling):
    expected = DAYS if spelling in DAY_FORMATS else MOMENTS
    record, values = typed([moment.strftime(spelling) for moment in expected] + ["N/A"])
    assert (record["type"], record["notes"], values) == ("date", [], [*expected, None])


def test_offsets_and_months():
    assert typed(["2024-01-30T20:35-03:30", "1999-02-03T14:30+0200"])[1] == MOMENTS
    assert typed(["2024-03", "Apr 2024"])[1] == [dt.datetime(2024, 3, 1), dt.datetime(2024, 4, 1)]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Jan-24", "2024-01-01"),
        ("01/2024", "2024-01-01"),
        ("31JAN2024", "2024-01-31"),
        ("31JAN2024:14:30:00", "2024-01-31 14:30"),
        ("2024年1月31日", "2024-01-31"),
        ("2024/01/31 3:30:00 PM GMT+1", "2024-01-31 14:30"),
        ("1/31/2024 2:30 p.m. EST", "2024-01-31 14:30"),
        ("31 janvier 2024", "2024-01-31"),
        ("lundi 1er juil. 2024", "2024-07-01"),
        ("Sonntag, 3. März 2024 14:30", "2024-03-03 14:30"),
        ("3 de agosto de 2024", "2024-08-03"),
        ("03-Okt-24", "2024-10-03"),
        ("12 dic 2024", "2024-12-12"),
        ("5 мая 2024 г.", "2024-05-05"),
        ("7 października 2024", "2024-10-07"),
        ("mei 2024", "2024-05-01"),
        ("2:30 PM", "1970-01-01 14:30"),
    ],
)
def test_rarer_dates(cell, moment):
    record, values = typed([cell, "0000-00-00"])
    assert (record["notes"], values) == ([], [dt.datetime.fromisoformat(moment), None])


def test_serial_numbers_are_pointed_out_and_can_be_dates():
    cells = ["45322", "45000"]
    assert "make it a date" in typed(cells)[0]["notes"][0]
    assert typed(cells, types={"x": "date"})[1][0] == DAYS[0]
    assert typed(["45322", "95000"])[0]["notes"] == []


def test_an_accounting_zero_and_currencies_in_letters():
    assert typed(["$ 1,234.50", " $-   ", "$ (12.00)"])[1] == [1234.5, 0, -12]
    assert typed(["1 200 kr", "kr 5"])[1] == typed(["Rs. 1200", "Rs. 5"])[1] == [1200, 5]


def test_a_workbook_of_text_with_decimal_commas_has_thousands_points():
    def first(beside):
        source = Table(pl.DataFrame({"x": ["1.300", "482"], "y": beside}), typed=True)
        records = infer_columns(source)
        return parse_cells(source.cells, records)["x"][0], len(records[0]["notes"])

    assert first(["0,8", "14.014,7"]) == (1300, 1)
    assert first(["0.8", "7"]) == first(["a", "b"]) == (1.3, 0)


def test_an_open_date_is_settled_by_evidence_or_else_noted():
    cells = ["01/02/2024", "03/04/2024"]
    record, values = typed(cells)
    assert values[0] == dt.datetime(2024, 1, 2)
    assert "`dates=`" in record["notes"][0]
    for record, values in [typed(cells, dates="dmy"), typed(cells, ["31/01/2024", "01/01/2024"])]:
        assert (values[0], record["notes"]) == (dt.datetime(2024, 2, 1), [])
    assert "other way round" in typed(["31/01/2024", "01/30/2024"])[0]["notes"][0]


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001", "00501"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["10-19", "20-29", "5-9"],
        ["1st", "2nd", "3rd"],
        ["12A", "14B", "12C"],
        ["A1", "A2", "A3"],
        ["10.0.0.1", "192.168.1.20", "10.0.0.2"],
        ["May", "June", "July"],
        ["3 marbles 2024", "4 marbles 2024"],
        ["2", "3", "4", "2", "3", "4", "2", "3", "4", "2", "5more"],
    ],
    ids=str,
)
def test_lookalikes_stay_categories(cells):
    assert typed(cells * 3)[0]["type"] == "category"


def test_categories_ignore_padding_accent_form_and_the_case_of_words():
    values = typed(["Köln", " KO\u0308LN\xa0", "TRUE", "true", "No", "NO", "Aa", "AA"])[1]
    assert values == ["köln", "köln", "true", "true", "no", "no", "Aa", "AA"]


@pytest.mark.parametrize(
    "pair",
    [
        *("C1CCCCC1 c1ccccc1", "C1CCNCC1 c1ccncc1", "CO2 Co2", "CoO COO", "CoCl2 COCl2"),
        *("mPa MPa", "AABB aabb", "AaBb aaBB", "Aaa AAA", "aB3x Ab3X"),
    ],
)
def test_case_is_kept_in_formulas_and_codes(pair):
    assert len(set(typed(pair.split(), types={"x": "category"})[1])) == 2


@pytest.mark.parametrize("name", ["McDonald", "iPhone 12", "New York", "B2B sales", "COVID-19"])
def test_case_is_ignored_in_names(name):
    values = typed([name, name.upper(), name.lower()], types={"x": "category"})[1]
    assert set(values) == {name.lower()}


def test_a_later_file_may_spell_a_flag_in_another_way():
    assert later(["true", "false"], ["1", "0", "Yes", "WAHR"])[1] == [
        "true",
        "false",
        "true",
        "true",
    ]
    assert later(["yes", "no", "unsure"], ["1", "FALSE", "unsure"])[1] == ["yes", "no", "unsure"]
    assert later(["true", "false"], ["1.0", "0.0", "t", "N"])[1] == ["true", "false"] * 2
    assert later(["Y", "N"], ["1", "FALSE"])[1] == ["Y", "N"]
    assert later(["F", "M"], ["0", "M"])[1] == ["0", "M"]
    assert later(["yes", "no", "T"], ["T", "1"])[1] == ["T", "yes"]
    assert later(["no", "low", "high"], ["0", "low"])[1] == ["0", "low"]


def test_a_mark_among_numbers_is_missing_in_one_row_as_in_many():
    rain = [f"{i / 4}" for i in range(30)]
    assert later(rain, ["T"])[1] == later(rain, ["T", "1", "2"])[1][:1] == [None]
    assert later([*rain, "T", "M"], ["T", "M"])[1] == [None, None]
    with pytest.raises(ActboostError, match="'3 lb'"):
        later(["1 kg", "2 kg"], ["3 lb"])


def test_what_is_left_out_and_why():
    source = table(
        key=[f"K{i:03}" for i in range(30)],
        blank=["", "NA", " "] * 10,
        same=["x"] * 30,
        note=[f"parcel number {i} came late again" for i in range(30)],
        price=[f"{i},5 €" for i in range(30)],
        label=["a", "b", ""] * 10,
    )
    records = infer_columns(source, ignore=[" LABEL"])
    assert list(map(describe_column, records)) == [
        *("left out: identifier", "left out: empty", "left out: constant", "text"),
        *("number, decimal comma, in €", "left out: ignored"),
    ]
    assert learner_types(records) == {"note": "text", "price": "number"}
    assert parse_cells(source.cells[3:4], records).rows() == [
        ("parcel number 3 came late again", 3.5)
    ]
    assert parse_cells(source.cells.clear(), records).dtypes == [pl.String, pl.Float64]


def test_a_sparse_column_is_typed_by_its_few_cells():
    assert typed(["", "1.5", "", "2"] + [""] * 4000)[0]["type"] == "number"


def test_overrides():
    assert typed(["1", "2"], types={"X": "Category"})[1] == ["1", "2"]
    assert typed(["007", "010"], types={"x": "number"})[1] == [7, 10]
    assert typed(["20240131", "36194"], types={"x": "date"})[1] == DAYS
    assert typed(["[1, 2]", ""], types={"x": "vector"})[1] == [[1, 2], None]
    for options, message in [
        ({"types": {"x": "number"}}, "one cell is 'red', on row 1"),
        ({"types": {"x": "colour"}}, "not a column type"),
        ({"types": {"y": "text"}}, "no column 'y'"),
        ({"decimal": ";"}, "`decimal=` takes"),
        ({"dates": "ydm"}, "`dates=` takes"),
    ]:
        with pytest.raises(ActboostError, match=message):
            typed(["red", "blue"], **options)


def test_a_later_file_has_its_own_spelling():
    assert later(["1.5", "2.5"], ["1.234", "2,5"])[1] == [1234, 2.5]
    assert later(["1,5", "2,5"], ["1.234", "2.5"])[1] == [1.234, 2.5]
    assert later(["31/01/2024", "01/01/2024"], ["01/31/2024", "02/03/1999"])[1] == DAYS
    assert later(["2024-01-01", "2024-01-02"], ["45322", "3 Feb 1999"])[1] == DAYS
    assert later(["1 kg", "2 kg"], ["3", "4 kg", ""])[1] == [3, 4, None]
    assert later(["1", "2"], ["", "NA"])[1] == [None, None]
    assert later(["2024-01-01", "2024-01-02"], ["", "NA"])[1] == [None, None]


def test_a_later_file_that_leaves_it_open_follows_the_first_and_says_so():
    record, values = later(["31/01/2024", "01/01/2024"], ["03/02/1999"])
    assert values == DAYS[1:]
    assert "`dates=`" in record["notes"][0]
    record, values = later(["1,5", "2,5"], ["1,234"])
    assert values == [1.234]
    assert "`decimal=`" in record["notes"][0]
    assert later(["1,5", "2,5"], ["1,234"], decimal=".")[1] == [1234]


@pytest.mark.parametrize(
    ("first", "cells", "message"),
    [
        (["1", "2"], ["red", "blue"], "'red', on row 1"),
        (["1 kg", "2 kg"], ["3 lb", "4 lb"], "'3 lb', on row 1"),
        (["1", "2"], [[1.0], [2.0]], "holds vectors"),
        ([[1.0, 2.0], [3.0, 4.0]], [[1.0], [2.0]], "vectors of 1"),
    ],
)
def test_a_later_file_of_another_kind_is_refused(first, cells, message):
    with pytest.raises(ActboostError, match=message):
        later(first, cells)


def test_vectors_may_come_later_as_text():
    first = [[1.0, 2.0], [3.0, 4.0]]
    assert typed([*first, []]) == (
        {"name": "x", "type": "vector", "size": 2, "notes": []},
        [*first, None],
    )
    assert later(first, ["[5, 6.5]", ""])[1] == [[5, 6.5], None]
    assert later(first, ["", ""])[1] == [None, None]


def test_a_dash_for_no_cents_is_no_minus():
    assert typed(["CHF 5.-", "CHF 7.50", "CHF 1'200.–"])[1] == [5, 7.5, 1200]
    assert typed(["5,- €", "7,50 €", "-12,-- €"])[1] == [5, 7.5, -12]


def test_bounds_among_measurements_are_numbers_and_among_levels_are_levels():
    record, values = typed(["<0.5", "1.2", "3.4", "< 0.5", "2.2", ">100"])
    assert values == [0.5, 1.2, 3.4, 0.5, 2.2, 100]
    assert "'<0.5' was read as its number" in record["notes"][0]
    assert later(["1.5", "2.5"], ["≤0.5", "3"])[1] == [0.5, 3]
    for cells in (["1", "2", "3", ">3"], ["<=50K", ">50K"]):
        assert typed(cells * 3)[0] == {"name": "x", "type": "category", "notes": []}


def test_serial_numbers_among_dates_are_dates():
    record, values = typed(["2024-01-31", "45323", "2024-02-02", "45325", "45326"])
    assert values == [DAYS[0] + dt.timedelta(days) for days in range(5)]
    assert "'45323'" in record["notes"][0]


def test_numbers_that_too_many_odd_cells_make_a_category_are_noted():
    record, _ = typed(["1.5", "ND", "2.5", "trace", "3.5", "4.5", "ND"])
    assert record["type"] == "category"
    assert "3 cells, first on row 2: 'ND', 'trace'" in record["notes"][0]


def test_durations_flags_and_cells_too_wide_for_their_column():
    assert typed(["26:30:00", "0:45:00", "101:00"])[1] == [26.5, 0.75, 101]
    assert later(["1", "0"], ["TRUE", "FALSCH", ""])[1] == [1, 0, None]
    assert typed(["1.5", "########", "2"])[1] == [1.5, None, 2]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("1/2/69", "1969-01-02"),
        ("2024.1.31", "2024-01-31"),
        ("Sept 3rd, 2024", "2024-09-03"),
        ("2024-01-30 24:00", "2024-01-31"),
        ("2024-01-31 05:30+530", "2024-01-31"),
        ("9999-12-31", "9999-12-31"),
    ],
)
def test_dates_at_the_edges(cell, moment):
    assert typed([cell, ""])[1][0] == dt.datetime.fromisoformat(moment)


def test_hashes_are_identifiers():
    rng = random.Random(0)
    source = table(
        md5=[f"{rng.getrandbits(128):032x}" for _ in range(40)],
        token=["".join(rng.choices("abcdefXYZ", k=11)) for _ in range(40)],
        murmur=[str(rng.getrandbits(64) - 2**63) for _ in range(40)],
        nanoseconds=[str(17 * 10**17 + rng.getrandbits(55)) for _ in range(40)],
    )
    assert [c.get("reason") for c in infer_columns(source)] == ["identifier"] * 3 + [None]


def test_what_an_export_added_is_left_out():
    added = {"label": ["a", "b"], "source": ["given", "predicted"], "confidence": ["1", "0.7"]}
    source = table(row_id=["1", "2"], p_value=["0.1", "0.5"], **added, p_a=["1", "0.3"])
    assert learner_types(infer_columns(source)) == {"p_value": "number"}


def test_typed_columns_are_not_converted_to_text(monkeypatch):
    frame = pl.DataFrame({"n": [1, 5, None], "x": [0.1, float("inf"), 2], "day": [*DAYS, None]})
    for module in ("columns", "values"):
        monkeypatch.setattr(f"actboost.features.schema.{module}.as_text", None)
    records = adapt_columns(Table(frame), infer_columns(Table(frame)))
    assert parse_cells(frame, records).rows() == [
        (1, 0.1, DAYS[0]),
        (5, None, DAYS[1]),
        (None, 2, None),
    ]


def encoded(pool, new=None):
    encoder = Encoder(pl.DataFrame(pool))
    return encoder.transform(encoder.align(pl.DataFrame(new or pool))).scores.tolist()


def test_a_learner_reads_text_as_a_project_does():
    amounts = [90_451.5 + 1013 * i for i in range(30)]
    days = [DAYS[0] + dt.timedelta(i) for i in range(30)]
    written = {"pay": [f"${n:,.2f}" for n in amounts], "day": [f"{d:%d/%m/%Y}" for d in days]}
    clean = {"pay": amounts, "day": days}
    assert encoded(written) == encoded(clean) == encoded(clean, written) == encoded(written, clean)
    with pytest.warns(ActboostWarning, match="month first. If that is wrong, convert the column"):
        encoded({"day": ["01/02/2024", "03/04/2024"]})


@pytest.mark.parametrize(
    ("levels", "respelled"),
    [
        (["04401", "01002", "10001"], ["4401", "1002", "10001"]),
        (["04401", "01002"], [4401, 1002]),
        (["04401", "01002"], ["4401.0", "1002.0"]),
        (["true", "false"], ["WAHR", "FALSCH"]),
        ([True, False], [1, 0]),
        (["Köln", "Oslo", None], [" KÖLN", "oslo", "N/A"]),
    ],
    ids=str,
)
def test_categories_are_found_again_after_a_spreadsheet(levels, respelled):
    assert encoded({"x": levels}, {"x": respelled}) == encoded({"x": levels})


def test_a_number_that_could_be_either_of_two_codes_is_neither():
    assert encoded({"x": ["0010", "010"]}, {"x": ["0010", "010", "10"]}) == [[0], [1], [-1]]
