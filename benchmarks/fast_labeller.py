"""The answers that a very fast person needs on the page, beside what batches of 20 need.

    python benchmarks/fast_labeller.py TABLE [--label NAME] [--accuracy 0.95] [--gap 0.2]

TABLE is a CSV file, which may be gzipped, with each row's class in the column `--label`. A scripted
person in headless Chromium answers each row `--gap` seconds after it appears, until the goal is
met, while another process keeps one core busy. Batches run with each of `--seeds` seeds, and the
page with the first.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from page_latency import BROWSER, QUIET
from playwright.sync_api import sync_playwright

from actboost import ActboostWarning, Project
from actboost.project import Session

# It runs in the page, so that driving the browser costs nothing. A press that the page takes for a
# double press is made again.
PERSON = """async ([keys, gap]) => {
    const { queue } = await import("/static/js/queue.js");
    const { store } = await import("/static/js/store.js");
    const sleep = (time) => new Promise((done) => setTimeout(done, time));
    const start = performance.now();
    let waited = 0;
    while (store.tally.goal.verdict === "open") {
        const [card, now] = [queue.current, performance.now()];
        await sleep(card ? gap : 10);
        if (!card) waited += performance.now() - now;
        else if (card === queue.current) {
            document.body.dispatchEvent(
                new KeyboardEvent("keydown", { key: keys[card.row], bubbles: true }));
        }
    }
    return [(performance.now() - start) / 1000, waited / 1000];
}"""


def create(table: pl.DataFrame, path: Path, seed: int, accuracy: float) -> Project:
    classes = table["label"].unique().sort().to_list()
    project = Project.create(table.drop("label"), path, classes=classes, seed=seed)
    project.set_goal(accuracy=accuracy)
    return project


def in_batches(project: Project, truth: pl.Series) -> int:
    while (batch := project.next(20)).height:
        project.teach(batch.with_columns(label=truth.gather(batch["row_id"].cast(int) - 1)))
    return len(project.labels)


def on_the_page(project: Project, truth: pl.Series, gap: float) -> tuple[float, float]:
    """Label until the goal is met. Return the seconds in all, and those with no row on screen."""
    label = [sys.executable, "-m", "actboost", "label", project.path, "--no-browser", "--port", "0"]
    keys = {info.name: info.key for info in Session(project).state().class_info}
    with (
        sync_playwright() as playwright,
        subprocess.Popen(label, stdout=subprocess.PIPE, text=True) as server,
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy,
    ):
        try:
            page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_page()
            page.goto(next(line for line in server.stdout if line.startswith("http")).strip())
            page.wait_for_selector(".card h1", timeout=120_000)
            return page.evaluate(PERSON, [[keys[name] for name in truth], 1000 * gap])
        finally:
            busy.kill()
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path, help="with at most ten classes")
    parser.add_argument("--label", default="label")
    parser.add_argument("--accuracy", type=float, default=0.95)
    parser.add_argument("--gap", type=float, default=0.2)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore", ActboostWarning)
    table = pl.read_csv(args.table, infer_schema_length=None).rename({args.label: "label"})
    table = table.cast({"label": pl.String})
    truth = table["label"]
    with tempfile.TemporaryDirectory() as folder:
        batches = [
            in_batches(create(table, Path(folder, f"{seed}.actboost"), seed, args.accuracy), truth)
            for seed in range(args.seeds)
        ]
        print(f"Batches of 20, by seed: {batches}; mean {np.mean(batches):.0f}", flush=True)
        project = create(table, Path(folder, "page.actboost"), 0, args.accuracy)
        seconds, waited = on_the_page(project, truth, args.gap)
        answers, reasons = len(project.labels), project.history()["reason"]
    print(f"The page: {answers} answers, {answers / np.mean(batches) - 1:+.1%} on that mean")
    print(f"Why its rows were asked: {dict(reasons.value_counts().iter_rows())}")
    print(f"{seconds:.0f} s in all, {waited:.0f} s of them with no row on screen")


if __name__ == "__main__":
    main()
