"""docs/python-api.md: its examples run as one program, and it names all that the API offers."""

import re
import subprocess
import sys
from pathlib import Path

from pacenote import api

PAGE = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def test_the_examples_run(pacenote):
    pacenote.write("task.yaml", *blocks("yaml"))
    program = pacenote.write("program.py", "\n".join(blocks("python")))
    done = subprocess.run(
        [sys.executable, program], cwd=pacenote.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("True 100 0.0")
    for expected in ("Dummy.dummy passed", "## Comparison", "READY {}", "['sleep'", "600.0"):
        assert expected in done.stdout
    assert [task.tags for task in api.list_tasks()] == [("after",), ("before", "history"), ()]


def test_every_function_is_on_the_page_and_every_name_exists():
    names = [name for name in api.__all__ if callable(getattr(api, name))]
    assert names == api.__all__
    assert [name for name in names if name.islower() and f"`{name}(" not in PAGE] == []


def test_importing_it_leaves_the_slow_parts_for_later():
    code = "import sys, pacenote.api; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pacenote.api" in imported
    assert {"numpy", "jinja2", "yaml", "click", "pacenote.scenario"}.isdisjoint(imported)
