"""What `ask` gains by choosing its rows and by making several calls at once.

    python benchmarks/ask.py some --data FOLDER [--seed 0] [TABLE ...]
    python benchmarks/ask.py speed

Each CSV file has the truth in `label`, which stands in for the language model. `goals.py` counts
the calls that `--answer` needs.

some    The share right after guesses for 200 rows, chosen as `-n` does or at random.
speed   The time for 160 rows with 1 and 8 calls at once, against a local server that takes 100 ms.
"""

import argparse
import runpy
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from actboost import Project

MOCK = Path(__file__).parents[1] / "tests/project/mock_server.py"
GUESSED_ROWS = 200


def start(table: pl.DataFrame, path: Path, seed: int) -> tuple[Project, Callable[..., str]]:
    """Return a project without the labels, and a function that knows them."""
    truth, X = table["label"], table.drop("label", "guess", "guess_confidence", strict=False)

    def model(prompt: str) -> str:
        return truth[int(prompt.row_id) - 1]

    return Project.create(X, path, classes=sorted(set(truth)), seed=seed), model


def some(table: pl.DataFrame, folder: Path, seed: int) -> dict[str, float]:
    """Compare the rows that `n` chooses with random ones."""
    chosen, model = start(table, folder / "chosen", seed)
    chosen.ask(model, n=GUESSED_ROWS, calls_at_once=20)
    random, _ = start(table, folder / "random", seed)
    rows = np.random.default_rng(seed).permutation(table.height)[:GUESSED_ROWS].tolist()
    random.guess({row + 1: table["label"][row] for row in rows})
    return {"chosen": share_right(chosen, table), "random": share_right(random, table)}


def share_right(project: Project, table: pl.DataFrame) -> float:
    """Return the share of the exported labels that are true."""
    return float((project.export()["label"] == table["label"]).mean())


def speed(folder: Path) -> None:
    """Print the time of a run with one call at a time, and with eight."""
    mock = runpy.run_path(str(MOCK))
    project = Project.create(
        np.random.default_rng(0).random((160, 3)), folder / "p", classes=["a", "b"]
    )

    def respond(request: object) -> object:
        time.sleep(0.1)
        return mock["completion"]('{"label": "a"}')

    seconds = {}
    with mock["MockServer"](respond) as server:
        project.ask("mock", base_url=server.url, n=1)  # Loads the client.
        for calls in (1, 8):
            began = time.perf_counter()
            project.ask("mock", base_url=server.url, source=str(calls), calls_at_once=calls)
            seconds[calls] = time.perf_counter() - began
    print(f"1 call {seconds[1]:.1f} s, 8 calls {seconds[8]:.1f} s: {seconds[1] / seconds[8]:.1f}x")


def main() -> None:
    """Run one of the benchmarks. `some` prints a line for each table, and then the means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["some", "speed"])
    parser.add_argument("only", nargs="*", help="tables")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args, results = parser.parse_intermixed_args(), []
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        if args.job == "speed":
            speed(Path(scratch))
            return
        if args.data is None:
            parser.error(f"{args.job} needs --data")
        for path in sorted(args.data.glob("*.csv*")):
            if (name := path.name.split(".")[0]) in (args.only or [name]):
                (folder := Path(scratch, name)).mkdir()
                results.append(some(pl.read_csv(path, infer_schema=False), folder, args.seed))
                print(name, {k: round(100 * v, 1) for k, v in results[-1].items()}, flush=True)
    print(
        "mean", {k: round(100 * v[0], 1) for k, v in pl.DataFrame(results).mean().to_dict().items()}
    )


if __name__ == "__main__":
    main()
