"""The name pacenote on PyPI is not ours, so nothing may send a user there."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BY_NAME = re.compile(r"pacenote\[\w|(?:pip3?|pipx|uv \w+) install (?:-\S+ )*['\"]?pacenote\b(?! @)")


def test_nothing_says_to_install_it_by_name():
    patterns = ("*.md", "docs/**/*.md", "examples/**/*.md", "src/**/*.py", "src/**/*.md")
    files = [file for pattern in patterns for file in ROOT.glob(pattern)]
    lines = [line for file in files for line in file.read_text().splitlines()]
    assert [line for line in lines if BY_NAME.search(line) and " @ " not in line] == []
    assert len(files) > 100
