"""Run the `python` and `bash` blocks of the README and the manual, page by page and in order.

A `text` block that directly follows one shows what it prints, and is compared with that. In it,
`...` stands for anything, and all white space is alike. If its title says that the figures may
differ, because they depend on the model's rounding, then any number matches any other.
"""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer

ROOT = Path(__file__).parents[2]
RUNNER = Path(__file__).with_name("runner.py")
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
SETUP = re.compile(r"\b(pip|pipx|uv|uvx|venv|pytest|git clone)\b|\.ci/run")
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def examples(page):
    """Return (language, line, code, what the page says it prints) for each block to run."""
    text, blocks = page.read_text(encoding="utf-8"), []
    for match in FENCE.finditer(text):
        if match[2] in ("python", "bash"):
            after = FENCE.search(text, match.end())
            shown = after and after[2] == "text" and not text[match.end() : after.start()].strip()
            line = text.count("\n", 0, match.start()) + 1
            blocks.append((match[2], line, textwrap.dedent(match[3]), after[0] if shown else None))
    if page.name == "README.md":  # It also says how to install, and how to run these tests.
        return [block for block in blocks if block[0] == "python" or not SETUP.search(block[2])]
    return blocks


def matches(block, output):
    fence, *lines, _ = block.splitlines()
    texts = ["\n".join(lines).strip(), output.strip()]
    if "may differ" in fence:
        texts = [re.sub(r"\d([\d,.]*\d)?|■+", "#", text) for text in texts]
    return doctest.OutputChecker().check_output(*texts, LENIENT)


def run_page(page, folder):
    shutil.copytree(ROOT / "docs" / "examples", folder, dirs_exist_ok=True)
    tumours = load_breast_cancer()
    table = pl.DataFrame(tumours.data, schema=tumours.feature_names.tolist())
    table.write_csv(folder / "tumours.csv")
    diagnosis = pl.Series("diagnosis", tumours.target_names[tumours.target])
    table.with_columns(diagnosis).write_csv(folder / "tumours-labelled.csv")

    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-u", RUNNER, json.dumps([str(page), examples(page)])],
        cwd=folder,
        env={**os.environ, "PATH": path, "MPLBACKEND": "agg", "COLUMNS": "100"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout[-4000:]
    outputs = re.split(r"\nRunning line \d+\n", result.stdout)[1:]
    wrong = [
        f"The block on line {line} prints:\n{output}"
        for (_, line, _, shown), output in zip(examples(page), outputs, strict=True)
        if shown and not matches(shown, output)
    ]
    assert not wrong, "\n".join(wrong)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples(page)
]


@pytest.mark.manual
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize(
    "block",
    [
        "```python\nassert x == 2\n```",
        "```bash\nfalse\ntrue\n```",
        "```python\nprint(x, 'row')\n```\n\n```text\n2 ...\n```",
        '```python\nprint(x, "row")\n```\n\n```text title="Figures may differ"\n2 columns\n```',
    ],
)
def test_a_broken_example_fails(block, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\nx = 1\n```\n\n```console\nnot run\n```\n\n{block}\n")
    with pytest.raises(AssertionError, match="line 9"):
        run_page(page, tmp_path)
