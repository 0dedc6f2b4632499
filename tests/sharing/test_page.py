"""The example in docs/secrets.md."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "secrets.md"


def test_the_example_prints_what_the_page_shows(pacenote):
    plugin, task, command, shown = re.findall(r"^```\w+\n(.*?)^```", PAGE.read_text(), re.M | re.S)
    for code in (plugin, task):
        pacenote.write(code.split()[1], code)  # its first line names the file
    variable, _, *words = command.split()
    done = pacenote(*words, code=2, env=dict([variable.split("=")]))
    assert shown in done.stdout
