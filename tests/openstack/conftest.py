"""Tests of the OpenStack code that need no lab."""

import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from fake_cloud import FakeCloud

from pacenote import settings


@pytest.fixture(autouse=True)
def no_other_cloud(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OS_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def fake():
    with FakeCloud() as cloud:
        yield cloud


@pytest.fixture
def configure(tmp_path):
    """``configure(name=value)`` sets options of the section [openstack] in this process."""
    before = settings.values()

    def write(**values):
        lines = (f"{name} = {value}" for name, value in values.items())
        (tmp_path / "settings.conf").write_text("\n".join(("[openstack]", *lines)))
        settings.load([tmp_path / "settings.conf"])

    yield write
    settings.use(before)


@pytest.fixture
def nova(fake):
    """The servers of a Nova in which they boot at once, with an image and a flavor to boot."""
    root = fake.service("compute", "/nova/v2.1")
    fake.collection(f"{root}/flavors", owner="").add(id="1", name="tiny", ram=512, disk=1)
    images = fake.collection(fake.service("image", "/glance/v2") + "/images", one="", owner="")
    images.add(id="cirros-id", name="cirros", status="active", visibility="public")
    return fake.collection(f"{root}/servers", owner="tenant_id", status="ACTIVE", locked=False)
