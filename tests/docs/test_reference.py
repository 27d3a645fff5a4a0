"""The reference covers today's commands and API."""

import re
import runpy
from pathlib import Path

import pytest

import actboost

REFERENCE = Path(__file__).parents[2] / "docs/reference"


@pytest.mark.parametrize("name", ["commands", "api"])
def test_a_generated_page_is_up_to_date(name):
    expected = runpy.run_path(str(REFERENCE / f"{name}.py"))["page"]()
    found = (REFERENCE / f"{name}.md").read_text(encoding="utf-8")
    is_current = found == expected  # A diff of the whole page would take long.
    assert is_current, f"Run: python docs/reference/{name}.py"


def test_every_public_name_is_in_the_api_page():
    text = (REFERENCE / "api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^### `actboost\.(\w+)`$", text, re.MULTILINE)) == set(actboost.__all__)
