"""What `init` of a formatted workbook costs, beside another version of actboost.

    python benchmarks/workbook.py --older SRC [--rows 50000] [--repeats 3]

SRC is the `src` folder of the other version. The workbook is made here. It has padded codes,
percentages, money, dates, plain numbers and words. Times are CPU seconds of the whole command.
"""

import argparse
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
from adding import seconds

FORMATS = {"postcode": "00000", "rate": "0.0%", "discount": "0%", "price": '"$"#,##0.00'}


def write_workbook(path, n_rows):
    rng = np.random.default_rng(0)
    columns = {
        "postcode": rng.integers(100, 99_999, n_rows),
        "rate": rng.random(n_rows).round(3),
        "discount": rng.integers(0, 40, n_rows) / 100,
        "price": rng.lognormal(4, 1, n_rows).round(2),
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows),
        "region": rng.choice(["north", "south", "east", "west"], n_rows),
        "product": rng.choice([f"product {i}" for i in range(40)], n_rows),
        **{f"measure_{j}": rng.normal(size=n_rows).round(4) for j in range(5)},
    }
    pl.DataFrame(columns).write_excel(path, column_formats=FORMATS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--older", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sources = [None, options.older.resolve()]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_workbook("book.xlsx", options.rows)
        # The versions take turns. The first turn only compiles.
        times = [
            [
                seconds("init", "book.xlsx", "-p", f"{turn}-{i}.actboost", src=src)
                for i, src in enumerate(sources)
            ]
            for turn in range(options.repeats + 1)
        ]
    now, older = map(statistics.median, zip(*times[1:], strict=True))
    print(f"{options.rows:,} rows: {now:.2f} s, {now / older:.2f} times the other's {older:.2f} s.")


if __name__ == "__main__":
    main()
