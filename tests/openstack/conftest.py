"""Tests of the OpenStack code that need no lab."""

import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from fake_cloud import FakeCloud


@pytest.fixture(autouse=True)
def no_other_cloud(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OS_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def fake():
    with FakeCloud() as cloud:
        yield cloud
