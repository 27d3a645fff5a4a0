import os

# Parallel workers already fill the cores. They inherit this, before they import NumPy.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def papers():
    """Makes titles and abstracts. Those of class "yes" mention zebras, and share a few words."""

    def make(size, n_wanted, length=30):
        rng = np.random.default_rng(size)
        vocabulary = np.array(["".join(rng.choice(list("abcdefghij"), 6)) for _ in range(400)])
        words = rng.choice(vocabulary, (size, 5 + length))
        truth = rng.choice(["no", "unsure"], size).astype(object)
        for row in rng.choice(size, n_wanted, replace=False):
            truth[row], words[row, 5:9] = "yes", ["zebra", *rng.choice(vocabulary[:5], 3)]
        parts = {"title": words[:, :5], "abstract": words[:, 5:]}
        return pl.DataFrame({k: [" ".join(row) for row in v] for k, v in parts.items()}), truth

    return make
