"""Wording that messages share in every layer. It imports nothing, so `--help` stays quick."""


def count(n: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, as in "1 row" and "1,200 rows"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"
