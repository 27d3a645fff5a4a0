"""The page during a search of many abstracts: the time to the next row, and the server's memory.

    python benchmarks/find_page.py --data FOLDER [--rows 100000] [--labels 1000]

Abstracts are made by mixing the sentences of the screenings in FOLDER. A tenth of the words get one
of many suffixes, so that the vocabulary grows as a real pool's does. It measures as
`page_latency.py` does, after `--labels` answers from batches.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from page_latency import report, session

from actboost import Project

SENTENCES, WANTED_SHARE, SUFFIXES = 9, 0.01, 30


def generate(folder, n_rows):
    tables = [pl.read_csv(path, infer_schema=False) for path in sorted(folder.glob("*.csv.gz"))]
    papers = pl.concat(t.drop_nulls() for t in tables if "abstract" in t.columns)
    rng = np.random.default_rng(0)
    wanted, rows = rng.random(n_rows) < WANTED_SHARE, []

    def vary(sentence):
        words = sentence.split()
        rare = rng.integers(10 * SUFFIXES, size=len(words))
        return " ".join(f"{w}x{r}" if r < SUFFIXES else w for w, r in zip(words, rare, strict=True))

    kinds = [papers.filter(pl.col("label") == name) for name in ("no", "yes")]
    titles = [kind["title"].to_list() for kind in kinds]
    parts = [[vary(s) for text in kind["abstract"] for s in text.split(". ") * 2] for kind in kinds]
    for kind in wanted.astype(int):
        chosen = rng.integers(len(parts[kind]), size=SENTENCES)
        title = titles[kind][rng.integers(len(titles[kind]))]
        rows.append((title, ". ".join(parts[kind][i] for i in chosen)))
    return pl.DataFrame(rows, schema=["title", "abstract"], orient="row"), wanted


def prepare(folder, args):
    table, wanted = generate(args.data, args.rows)
    print(f"{args.rows:,} rows of {table['abstract'].str.len_chars().mean():,.0f} characters")
    np.save(folder / "wanted.npy", wanted)
    project = Project.create(table, folder / "pool.actboost", classes=["no", "yes"])
    project.set_goal("find", "yes")
    project.teach({str(wanted.argmax() + 1): "yes"})
    for size in (99, args.labels - 100):
        start = time.process_time()
        batch = project.next(size)
        print(f"a batch of {size}: {time.process_time() - start:.1f} s of processor time")
        answers = np.where(wanted[batch["row_id"].cast(int) - 1], "yes", "no")
        project.teach(batch.with_columns(label=answers))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=1000)
    parser.add_argument("--answers", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        # In a process of its own, so that the server does not inherit its memory.
        folder, context = Path(name), multiprocessing.get_context("spawn")
        (child := context.Process(target=prepare, args=(folder, args))).start()
        child.join()
        assert child.exitcode == 0
        y = np.load(folder / "wanted.npy").astype(int)
        log, first_row = session(folder / "pool.actboost", y, args.answers, 1.5, args.labels)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"first ranked row after {first_row:.1f} s; peak memory of any process {peak:.2f} GB")
    print(f"random stand-ins: {log['lags'].count(None)} of {len(log['lags'])}")
    print("| From key press to, in ms | Median | 95th percentile | Worst |\n|---|---|---|---|")
    report("the next row, drawn", np.array(log["shown"][1:]) - np.array(log["presses"]))


if __name__ == "__main__":
    main()
