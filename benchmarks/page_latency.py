"""Time from a key press to the next row on the labelling page, on a large generated table.

    python benchmarks/page_latency.py [--rows 100000] [--answers 200] [--rate 1.5]
                                      [--labels 0] [--accuracy SHARE]

It runs `actboost label` and presses keys in headless Chromium at a steady rate. The page's own
clock times each press until the frame that shows the next row has been drawn. For comparison it
times the same presses until the model's reply, which a page without a queue would wait for.
Needs Playwright, and `chromium-headless-shell` or `chromium` on the PATH.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from actboost import Project

CLASSES = ["low", "middle", "high"]  # on the keys 1 to 3
BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# A row's lag is the number of earlier answers that were not yet committed when it was asked for.
PROBE = """
const log = (window.log = { presses: [], shown: [], saved: [], replies: [], lags: [] });
const known = new Map();
const plainFetch = window.fetch;
window.fetch = async (path, options) => {
  const answers = log.saved.length;
  const response = await plainFetch(path, options);
  if (path === "/api/answers") log.saved.push(performance.now());
  if (path === "/api/next") {
    for (const { id } of (await response.clone().json()).rows) known.set(`Row ${id}`, answers);
    log.replies.push([answers, performance.now()]);
  }
  return response;
};
addEventListener("keydown", (event) => log.presses.push(event.timeStamp), true);
let title;
new MutationObserver(() => {
  const now = document.querySelector(".card h1")?.textContent;
  if (!now || now === title) return;
  title = now;
  log.lags.push(known.has(now) ? log.presses.length - known.get(now) : null);
  requestAnimationFrame(() => setTimeout(() => log.shown.push(performance.now())));
}).observe(document, { childList: true, subtree: true });
"""


def generate(n_rows: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Return 16 columns of numbers and 4 of categories, and three classes that follow from some."""
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(n_rows, 16)), rng.integers(0, 6, (4, n_rows))
    score = X[:, 0] + X[:, 1] * X[:, 2] + (codes[0] < 2) + 0.3 * rng.normal(size=n_rows)
    table = pl.DataFrame(X.round(4)).with_columns(
        pl.Series(f"kind_{j}", np.array(list("abcdef"))[code]) for j, code in enumerate(codes)
    )
    return table, np.digitize(score, [-0.3, 0.9])


def session(
    project: Path, y: np.ndarray, answers: int, rate: float, given: int = 0
) -> tuple[dict, float]:
    """Label more rows in the browser. Return the page's log, and the seconds to the first row."""
    label = [sys.executable, "-m", "actboost", "label", str(project), "--no-browser", "--port", "0"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(PROBE)
        started = time.perf_counter()
        with subprocess.Popen(label, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(next(line for line in server.stdout if line.startswith("http")).strip())
                title = page.locator(".card:not([aria-busy]) h1")
                title.wait_for(timeout=120_000)
                first_row = time.perf_counter() - started
                for _ in range(answers):
                    row = int(title.inner_text().removeprefix("Row ")) - 1
                    time.sleep(1 / rate)
                    page.keyboard.press(str(y[row] + 1))
                page.get_by_text(f"{given + answers:,} of {len(y):,} rows labelled").wait_for()
                page.wait_for_timeout(2000)
                return page.evaluate("log"), first_row
            finally:
                server.terminate()


def report(name: str, times: np.ndarray) -> None:
    resampled = np.random.default_rng(0).choice(times, (2000, len(times)))
    low, high = np.percentile(np.percentile(resampled, 95, axis=1), [2.5, 97.5])
    median, tail, worst = np.percentile(times, [50, 95, 100])
    print(f"| {name} | {median:.0f} | {tail:.0f} ({low:.0f} to {high:.0f}) | {worst:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--rate", type=float, default=1.5, help="answers a second, at most 1.5")
    parser.add_argument("--labels", type=int, default=0, help="given beforehand")
    parser.add_argument("--accuracy", type=float, help="follow this goal")
    args = parser.parse_args()
    table, y = generate(args.rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pool.actboost")
        project = Project.create(table, path, classes=CLASSES)
        if args.labels:
            project.teach({row + 1: CLASSES[y[row]] for row in range(args.labels)})
        if args.accuracy:
            project.set_goal(accuracy=args.accuracy)
        log, first_row = session(path, y, args.answers, args.rate, args.labels)

    presses = np.array(log["presses"])
    refitted = [
        next(at for known, at in log["replies"] if known > i) - press
        for i, press in enumerate(presses)
        if log["replies"][-1][0] > i
    ]
    print(f"{args.rows:,} rows, {len(presses)} answers; first row after {first_row:.1f} s")
    print("| From key press to, in ms | Median | 95th percentile | Worst |\n|---|---|---|---|")
    report("the next row, drawn", np.array(log["shown"][1:]) - presses)
    report("the commit", np.array(log["saved"]) - presses)
    report("the model's reply", np.array(refitted))
    lags = [lag for lag in log["lags"][1:] if lag is not None]
    counts = dict(zip(*(a.tolist() for a in np.unique(lags, return_counts=True)), strict=True))
    print(f"rows by lag in answers: {counts}; random stand-ins: {log['lags'].count(None)}")


if __name__ == "__main__":
    main()
