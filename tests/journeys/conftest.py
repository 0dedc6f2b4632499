import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from pacenote import testing

_MODULE = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("notes_service.py"))))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "users.csv").write_text(_MODULE.ACCOUNTS)


@pytest.fixture
def service():
    """It also has the usual steps, and ``workload(...)`` to run them as its users."""
    with _MODULE.serving() as service:
        service.create, service.read = _MODULE.CREATE, _MODULE.READ
        service.workload = lambda *args, **more: _MODULE.notes(service, *args, **more)
        yield service


@pytest.fixture
def other_service():
    with _MODULE.serving() as service:
        yield service


@pytest.fixture
def journey(service):
    """Takes steps once, in this process and without users."""

    def take(*steps, **args):
        return testing.run_iteration(
            "Http.journey", {"base_url": service.url, "steps": list(steps), **args}
        )

    return take
