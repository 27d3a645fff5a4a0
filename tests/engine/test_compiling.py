import os
import subprocess
import sys

CODE = """
import numpy as np
from actboost.version_space.ep import shares
print(shares(np.zeros((1, 1))).tolist())
"""


def test_code_compiles_where_no_cache_can_be_written(tmp_path):
    # Permissions do not stop root, so numba is told to try only a folder that cannot be made.
    (tmp_path / "file").touch()
    settings = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
    }
    done = subprocess.run(
        [sys.executable, "-c", CODE], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.stdout.strip() == "[[0.5, 0.5]]"
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1
