"""The library's settings and operations, as someone on the page would find them."""

from actboost.errors import reword

_FIELDS = {
    "base_url": "Server",
    "classes": "Classes",
    "column_types": "Read as",
    "dates": "Order of dates",
    "decimal": "Decimal mark",
    "delimiter": "Separator",
    "guess": "Guesses so far",
    "guess_confidence": "Their confidence",
    "header_row": "Header row",
    "id": "Id column",
    "label": "Labels so far",
    "latest": "Use the latest model",
    "max_tokens": "Most tokens",
    "n": "Rows",
    "no_header": "No header",
    "raw": "Write every cell as it is",
    "source": "Save as",
    "task": "Each row gets",
}
_PLACES = {
    "audit": "“Set a goal”, under Progress",
    "create": "the set-up",
    "export": "the Export screen",
    "next": "the Label screen",
    "rename_class": "the pen beside a class, under Progress",
    "review": "Second look",
    "set_goal": "“Set a goal”, under Progress",
    "team": "“Label with others”, under Progress",
}
_COMMANDS = {"set_classes": "classes"}


def for_page(message: str) -> str:
    """Return a message from the library with the page's fields and screens in its remedy."""
    return reword(message, _field, _place)


def _field(name: str, value: str | None) -> str:
    field = f"“{_FIELDS.get(name) or name.replace('_', ' ').capitalize()}”"
    return field if value is None else f"{field} set to {value}"


def _place(name: str) -> str:
    return _PLACES.get(name) or f"the command “actboost {_COMMANDS.get(name, name)}”"
