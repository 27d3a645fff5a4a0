"""`simulate --accuracy`: replaying the whole job of finishing a table."""

from pathlib import Path
from typing import Any

from actboost.cli.charts import text_table
from actboost.cli.output import out, plain, progress, say


def replay_finish(
    table: Any, data: Path, output: Path | None, curves: Path | None, **settings: Any
) -> None:
    """Simulate the job on a table from `read_labelled`, and show what each trial took."""
    from actboost.goals.wording import percent
    from actboost.io.write import write_table
    from actboost.simulation import simulate_finish

    with progress("Simulating") as report:
        result = simulate_finish(
            table.X, table.y, column_types=table.column_types, progress=report, **settings
        )
    rows = [
        (str(trial), f"{labels:,}", percent(proved), percent(right))
        for trial, labels, _, proved, right in result.trials.iter_rows()
    ]
    console = out()
    console.print(text_table([("Trial", "Answers", "Proved", "In fact right"), *rows]), "")
    for i, finding in enumerate(result.findings()):
        console.print(plain(finding), style="" if i else "bold", soft_wrap=not console.is_terminal)
    if curves:
        write_table(result.curves, curves, protect=[data])
        say(f"Wrote the curves to {curves}.")
    if output:
        result.save_report(output, title=f"Finishing {data.name}")
        say(f"Wrote the report to {output}.")
