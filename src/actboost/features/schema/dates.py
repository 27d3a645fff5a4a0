"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24 2:30 PM, 31 Jan 2024.

A cell is split into its day, its time and its offset, and polars reads each by a list of formats.
"""

import datetime as dt
import itertools
from collections.abc import Sequence
from functools import cache
from typing import Any

import polars as pl

# Any run of separators stands as one dash in these. %B takes a month's short name too.
_LONG_YEARS = ("%Y-%m-%d", "%Y-%B-%d", "%d-%B-%Y", "%B-%d-%Y", "%d%b%Y", "%Y-%m", "%m-%Y", "%B-%Y")
_SHORT_YEARS = ("%d-%B-%y", "%B-%d-%y", "%b-%y")
_ORDERS = {"dmy": "%d-%m-", "mdy": "%m-%d-"}
_TIMES = ("%I:%M%p", "%I:%M:%S%.f%p", "%H:%M", "%H:%M:%S%.f", "%H:%M%p", "%H:%M:%S%.f%p")

_DAY_AND_TIME = (
    r"^(?<day>.*?)(?:(?:^|t|,? +|:)(?<time>[0-9]{1,2}:[0-9]{2}[0-9:.]*(?: ?[ap]\.?m\.?)?)"
    r" ?(?:z|utc|[a-z]{2,3}t)?(?<offset>[+-][0-9:]{1,5})?)?$"
)
_ORNAMENTS = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |([0-9])(?:st|nd|rd|th|er|º| ?[日일г])\b"
_OTHER_WEEKDAY = (
    r"^(?:\p{L}*(?:tag|woch|di|dì|dag|-feira)|dimanche|sabato|domenica|lunes|martes|miércoles"
    r"|jueves|viernes|sábado|domingo),? (?:den |le )?"
)
# English, German, French, Spanish, Portuguese, Italian, Dutch, the Scandinavian languages, Polish,
# Russian and Turkish. A name that begins another in its line is left out, as any start will do.
_MONTHS = (
    "january jänner janvier enero janeiro gennaio januari styczeń stycznia январь января ocak",
    "february février fevrier febrero fevereiro febbraio februari luty lutego февраль февраля "
    "şubat",
    "march märz maerz mrz mars marzo março maart mrt marts marzec marca марта",
    "april avril abril aprile kwiecień kwietnia апрель апреля nisan",
    "mayo maio maggio mei maja май мая mayıs",
    "june juin junio junho giugno czerwiec czerwca июнь июня haziran",
    "july juillet julio julho luglio lipiec lipca июль июля temmuz",
    "augustus augusti août aout agosto sierpień sierpnia августа ağustos",
    "september septembre septiembre setembro settembre wrzesień września сентябрь сентября eylül",
    "october oktober octobre octubre outubro ottobre października октябрь октября ekim",
    "november novembre noviembre novembro listopada ноябрь ноября kasım",
    "december dezember décembre decembre diciembre dezembro dicembre desember grudzień grudnia "
    "декабрь декабря aralık",
)
_LONGEST_DAY = 50  # characters
_SEPARATORS = r"[-/., 年月년월]+"
# These would fit a format, but are no dates.
_LOOKALIKES = (
    r"(?:[0-9]\.[0-9]+|[0-9]{1,3}\.[0-9])\.[0-9]{2}",  # a version: 1.2.10
    r"[0-9]+\.[0-9]+|[0-9, ]+",  # numbers: 2024.03 or 1 2 24
    r"[0-9]{1,2}\W+\w+\W+[0-9]|[a-z]+(?:\W+[0-9]{1,2})?\W+[0-9]",  # a year of one digit
    r"[a-z]+[., /]+[0-9]{2}",  # a day with no year: Jan 24
    r"[0-9]{4}\W[0-9]|[0-9]+-[0-9]{4}|[0-9]/[0-9]{4}|[0-9]+/[03-9][0-9]{3}",  # a range or a ratio
    r"\W.*",
)
_DATETIME = pl.Datetime("us")
_CHUNK = 100_000


def date_readings(cells: pl.Series) -> pl.DataFrame:
    """Return each cell as a moment in UTC, read day first (`dmy`) and month first (`mdy`).

    The two agree where the cell leaves no doubt, and are null where that reading fails.
    """
    text = cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    parts = text.str.extract_groups(_DAY_AND_TIME).struct.unnest()
    days = _days(parts["day"].unique())
    return parts.join(days, on="day", how="left", maintain_order="left").select(
        pl.when((pl.col("day") != "") | pl.col("time").is_not_null()).then(
            pl.col(*_ORDERS).cast(_DATETIME) + _time_in_utc(parts)
        )
    )


def _days(written: pl.Series) -> pl.DataFrame:
    """Read distinct days in both orders. A time with no day falls on the first day of 1970."""
    bare = written.str.replace(_OTHER_WEEKDAY, "").str.replace_all(_ORNAMENTS, "${1}")
    bare = _in_english(bare.str.strip_chars_end(" ."))
    text = bare.str.replace_all(_SEPARATORS, "-").replace("", "1970-01-01")
    text = text.set(bare.str.contains(f"^(?:{'|'.join(_LOOKALIKES)})$").fill_null(True), None)
    # polars would read 24 as the year 24, so each length of year has its own formats.
    has_century = text.str.contains("[0-9]{4}").fill_null(False)
    long, short = text.set(~has_century, None), text.set(has_century, None)

    def reading(formats: Sequence[str], short_formats: Sequence[str]) -> pl.Series:
        day = _first_fit(short, short_formats, pl.Date)
        # Two-digit years run from 1969, as in POSIX; polars starts a year later.
        day = day.dt.offset_by("-100y").zip_with(day.dt.year() == 2069, day)
        return _first_fit(long, formats, pl.Date).fill_null(day)

    sure = reading(_LONG_YEARS, _SHORT_YEARS)
    ordered = {
        order: sure.fill_null(reading([f + "%Y"], [f + "%y"])) for order, f in _ORDERS.items()
    }
    return pl.DataFrame({"day": written, **ordered})


def _in_english(days: pl.Series) -> pl.Series:
    """Return the days with the name of each month as its short English name."""
    worded = (days.str.contains(r"\p{L}{3}") & (days.str.len_chars() <= _LONGEST_DAY)).arg_true()
    if worded.is_empty():
        return days
    parts = days.gather(worded).str.replace_all(" del? ", " ").str.extract_all(r"\p{L}+|\P{L}+")
    return days.scatter(worded, parts.list.eval(pl.element().replace(_months())).list.join(""))


@cache
def _months() -> dict[str, str]:
    """Map each month's names, and their starts of three letters or more, to its English start."""
    starts = {
        line[:3]: {name[:end] for name in line.split() for end in range(3, len(name) + 1)}
        for line in _MONTHS
    }
    shared = set().union(*(a & b for a, b in itertools.combinations(starts.values(), 2)))
    return {start: month for month, own in starts.items() for start in own - shared}


def _time_in_utc(parts: pl.DataFrame) -> pl.Series:
    """Return each time since midnight UTC: zero if there is none, and null if it is invalid."""
    time = parts["time"].fill_null("0:00").str.replace_all(r" |\.(m)\.?|(m)\.", "${1}${2}")
    since = _first_fit(time.str.replace("^24:", "0:"), _TIMES, pl.Time).cast(pl.Duration("us"))
    since += time.str.starts_with("24:").cast(pl.Int64) * pl.Series([dt.timedelta(days=1)])
    if parts["offset"].count():
        offset = (
            parts["offset"]
            .fill_null("+00")
            .str.replace(r"^([+-])([0-9](?::?[0-9]{2})?)$", "${1}0${2}")
        )
        midnight = ("1970-01-01 00:00" + offset).str.to_datetime("%F %R%#z", strict=False)
        since += midnight.dt.epoch("us").cast(pl.Duration("us"))
    return since


def _first_fit(text: pl.Series, formats: Sequence[str], dtype: Any) -> pl.Series:
    """Read each text by the first of the formats that fits it."""
    values = pl.Series(text.name, dtype=dtype).clear(len(text))
    for form in formats:
        if values.count() == text.count():
            break
        # A month stands for its first day.
        month = dtype == pl.Date and "%d" not in form
        whole, form = ("1-" + text, "%d-" + form) if month else (text, form)
        values = values.fill_null(whole.str.strptime(dtype, form, strict=False))
    return values


def parse_dates(cells: pl.Series, order: str = "dmy", *, numbers: bool = True) -> pl.Series:
    """Return the cells as moments, null where they are not dates.

    `order` settles only what a cell leaves open, such as 01/02/2024. With `numbers`, 20240131 and
    a spreadsheet's serial number 45322 count as dates too.
    """
    distinct = cells.unique()
    moments = pl.Series(dtype=_DATETIME)
    for start in range(0, len(distinct), _CHUNK):
        some = distinct.slice(start, _CHUNK)
        readings = [pl.col(order), pl.col("dmy"), pl.col("mdy")]
        readings += _number_readings(pl.lit(some.str.strip_chars())) if numbers else []
        moments.append(date_readings(some).select(pl.coalesce(readings)).to_series())
    if moments.null_count() == len(moments):
        return moments.clear(len(cells)).alias(cells.name)
    return cells.replace_strict(distinct, moments, return_dtype=_DATETIME)


def _number_readings(text: pl.Expr) -> list[pl.Expr]:
    compact = text.str.extract("^([0-9]{8})$").str.to_date("%Y%m%d", strict=False)
    days = text.str.extract(r"^([0-9]{5}(?:[.,][0-9]+)?)$").str.replace(",", ".").cast(pl.Float64)
    seconds = (days * 86_400).round().cast(pl.Int64)
    serial = pl.datetime(1899, 12, 30) + pl.duration(seconds=seconds)
    return [compact.cast(_DATETIME), serial.cast(_DATETIME)]
