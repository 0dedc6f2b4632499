"""Start nova-compute with a fake hypervisor that has an uptime, and uploads its snapshots."""

from nova.cmd import compute  # first: it patches the standard library

# isort: split

import io
from typing import Any

from nova.compute import task_states
from nova.image import glance
from nova.virt import fake


def snapshot(self: Any, context: Any, instance: Any, image_id: str, update_task_state: Any) -> None:
    update_task_state(task_state=task_states.IMAGE_PENDING_UPLOAD)
    update_task_state(
        task_state=task_states.IMAGE_UPLOADING, expected_state=task_states.IMAGE_PENDING_UPLOAD
    )
    formats = {"disk_format": "raw", "container_format": "bare"}
    glance.API().update(context, image_id, formats, io.BytesIO(bytes(1024)))


if __name__ == "__main__":
    fake.FakeDriver.snapshot = snapshot
    fake.FakeDriver.get_host_uptime = lambda self: " 12:00:00 up 1 day,  0 users"
    fake.FakeDriver.capabilities["supports_extend_volume"] = True
    compute.main()
