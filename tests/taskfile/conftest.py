import pytest

from pacenote._core import taskfile


@pytest.fixture
def load_text(tmp_path, monkeypatch):
    """Loads a text or bytes as task.yaml in the working directory."""
    monkeypatch.chdir(tmp_path)

    def load(text, args=None):
        (tmp_path / "task.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return taskfile.load("task.yaml", args)

    return load
