"""What the commands show of a search for one class."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from actboost.cli.charts import line_chart
from actboost.cli.output import out, plain, progress, say

if TYPE_CHECKING:
    from actboost.project.labelled import LabelledTable


def replay(
    table: "LabelledTable",
    wanted: str,
    data: Path,
    output: Path | None,
    curves: Path | None,
    **settings: Any,
) -> None:
    """Simulate a search for `wanted`, and show its recall curve."""
    from actboost.io.labels import find_class
    from actboost.io.write import write_table
    from actboost.simulation import simulate_find

    wanted = find_class(wanted, [*dict.fromkeys(filter(None, table.y))]) or wanted
    X, types = table.X, table.column_types
    if table.texts.width:  # a search uses the words beside their embeddings
        X = X.rename({name: f"{name} (embedded)" for name in table.texts.columns}).hstack(
            table.texts
        )
        types = types | dict.fromkeys(table.texts.columns, "text")
    with progress("Simulating") as report:
        result = simulate_find(
            X, table.y, wanted, column_types=types, progress=report, **table.guesses, **settings
        )
    console, curve = out(), result.curves
    lines = {"actboost": curve["recall"].to_numpy(), "random order": curve["random"].to_numpy()}
    console.print(line_chart(console, curve["read"], lines, "random order", "Found"), end="\n\n")
    for i, finding in enumerate(result.findings()):
        console.print(plain(finding), style="" if i else "bold", soft_wrap=not console.is_terminal)
    if curves:
        write_table(curve, curves, protect=[data])
        say(f"Wrote the curve to {curves}.")
    if output:
        result.save_report(output, title=f"Finding {wanted} in {data.name}")
        say(f"Wrote the report to {output}.")
