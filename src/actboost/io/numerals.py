"""Numbers as people write them: 1,234.50, 1.234,50, (12), 5%, $3, 12 kg."""

import polars as pl

_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|ZAR"
    r"|Rs\.?|Rp|RM|kr\.?|Fr\.|zł|Kč"
)
_PARTS = (
    rf"^(?<open>\()?(?<sign>[+-])? ?(?<currency>{_CURRENCY})? ?(?<inner>[+(-])?"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?:[eE](?<exponent>[+-]?[0-9]{1,3}))?"
    rf"(?<end>[)-])? ?(?:(?<percent>%)|(?<after>{_CURRENCY})|"
    r"(?<unit>[\p{L}°][\p{L}°/23.]{0,9}))?"
    r"(?<close>[)-])?$"
)
# Groups of two before the last group of three are the Indian way: 12,34,567.
_GROUPED = r"[1-9][0-9]{{0,2}}(?:(?:{0}[0-9]{{3}})*|(?:{0}[0-9]{{2}})*){0}[0-9]{{3}}"
_WITH_POINT = "^(?:[0-9]*|" + _GROUPED.format("[,' ]") + r")(?:\.[0-9]*)?$"
_WITH_COMMA = "^(?:[0-9]*|" + _GROUPED.format("[.' ]") + ")(?:,[0-9]+)?$"
_CHUNK = 100_000  # cells, which bounds the memory


def number_parts(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value under either decimal mark, and the signs written around it.

    The columns are `point` and `comma` (null where that reading fails), `percent`, `currency`
    and `unit`.
    """
    text = cells.str.normalize("NFKC").str.strip_chars().str.replace_many(["−", "–", "’"], [*"--'"])
    # The accounting format shows zero as a dash beside the currency sign.
    text = text.str.replace(r"^(\p{Sc}) *-$|^- *(\p{Sc})$", "${1}0${2}")
    # A dash after the decimal mark stands for no cents, as in CHF 5.- or 5,-- €.
    text = text.str.replace(r"([0-9])[.,](?:--?|—)", "${1}")
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    signs = pl.concat_str("open", "sign", "inner", "end", "close", ignore_nulls=True)
    sign = signs.replace_strict({"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}, default=None)
    percent = pl.col("percent").is_not_null()
    # Moving the exponent makes 12.3% the very same float as 0.123, which dividing would not.
    exponent = pl.col("exponent").cast(pl.Int32).fill_null(0) - 2 * percent.cast(pl.Int32)
    digits = pl.col("digits")

    def value(pattern: str, plain: pl.Expr) -> pl.Expr:
        number = pl.format("{}e{}", plain, exponent).cast(pl.Float64, strict=False)
        return pl.when(digits.str.contains(pattern)).then(number * sign)

    return parts.select(
        point=value(_WITH_POINT, digits.str.replace_all("[,' ]", "")),
        comma=value(_WITH_COMMA, digits.str.replace_all("[.' ]", "").str.replace(",", ".")),
        percent=percent,
        currency=pl.coalesce("currency", "after"),
        unit=pl.col("unit"),
    )


def parse_numbers(cells: pl.Series, decimal: str = ".", unit: str | None = None) -> pl.Series:
    """The cells as finite floats, null where they are not numbers.

    `decimal` settles only what a cell leaves open, such as 1,234. A unit other than `unit` makes
    a cell unreadable.
    """
    values = cells.cast(pl.Float64, strict=False)
    hard = values.is_null() & (cells != "")
    if decimal == ",":
        hard |= cells.str.contains(".", literal=True)
    order = ["comma", "point"] if decimal == "," else ["point", "comma"]
    fits = pl.col("unit").is_null() | (pl.col("unit") == (unit or ""))
    positions = hard.arg_true()
    for start in range(0, len(positions), _CHUNK):
        some = positions.slice(start, _CHUNK)
        distinct = (texts := cells.gather(some)).unique()
        read = number_parts(distinct).select(pl.when(fits).then(pl.coalesce(order))).to_series()
        values.scatter(some, texts.replace_strict(distinct, read, return_dtype=pl.Float64))
    return values.set(~values.is_finite().fill_null(True), None)
