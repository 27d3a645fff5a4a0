"""What `Find` says: its claim, its notes and the facts of its report."""

from typing import Any, NamedTuple

from actboost.goals.wording import exact_percent, percent

_LONG_WITHOUT = 50  # rows read with nothing found, after which the user is told to help


class Counts(NamedTuple):
    """How far a search has come. Copies are in none of the counts but their own."""

    distinct: int
    copies: int
    read: int
    found: int
    skipped: int
    drawn: int
    most_missed: int
    allowed_missed: int


def claim(counts: Counts, wanted: Any, proved: float, confidence: float, sampled: bool) -> str:
    """Return what is proved. Until rows are `sampled`, any unread row could be wanted."""
    rows = "distinct rows" if counts.copies else "rows"
    done = f'Found {counts.found:,} "{wanted}" in {counts.read:,} of {counts.distinct:,} {rows}.'
    if counts.read == counts.distinct:
        return f"{done} Every row is read, so none is missed."
    missed = f"at most {counts.most_missed:,} {'is' if counts.most_missed == 1 else 'are'} missed"
    share = f"that is at least {percent(proved)} of them: {missed}."
    if sampled:
        return f"{done} With {exact_percent(confidence)} confidence, {share}"
    if counts.most_missed > counts.allowed_missed:
        return f"{done} The rest is not sampled yet, so nothing is proved about how many remain."
    return f"{done} Even if every unread row were wanted, {share}"


def notes(counts: Counts, wanted: Any) -> tuple[str, ...]:
    """Return advice, if nothing turns up or skipped rows block the way."""
    if counts.found and counts.skipped > counts.allowed_missed:
        return (
            f"With {counts.found:,} found, {counts.allowed_missed:,} may be missed, so the goal "
            "cannot be met until more are found or skipped rows are answered.",
        )
    if counts.found or not _LONG_WITHOUT <= counts.read < counts.distinct:
        return ()
    return (f'No "{wanted}" has turned up yet. Search for one, or label one that you know.',)


def export_note(counts: Counts) -> str:
    """Return how an export is ordered."""
    unread, excluded = counts.distinct - counts.read, counts.read - counts.found
    copies = f" Copies ({counts.copies:,}) follow the rows that they repeat." * bool(counts.copies)
    return (
        f"The {counts.found:,} found come first, then the {unread:,} unread by rank, with no "
        f"label, then the {excluded:,} excluded.{copies}"
    )


def facts(counts: Counts, ranking: str, seed: int) -> dict[str, str]:
    """Return the report's counts, with what a paper's methods section needs."""
    return {
        "Copies, counted with the row that they repeat": f"{counts.copies:,}",
        "Read": f"{counts.read:,} of {counts.distinct:,} ({counts.read / counts.distinct:.1%})",
        "Found": f"{counts.found:,}",
        "Excluded": f"{counts.read - counts.found:,}",
        "Not read": f"{counts.distinct - counts.read:,}",
        "Missed, at most": f"{counts.most_missed:,}",
        "Ranking": f"continuous active learning by {ranking}, seed {seed}" if ranking else "none",
    }
