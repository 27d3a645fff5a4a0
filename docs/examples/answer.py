"""Stand in for a person: fill in a batch's `label` column with each package's true section."""

import sys

import polars as pl

truth = pl.read_csv("packages-labelled.csv")["section"]
batch = pl.read_csv(sys.argv[1])
batch.with_columns(label=truth.gather(batch["row_id"] - 1)).write_csv(sys.argv[1])
