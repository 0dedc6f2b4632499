"""Naming a built-in plugin imports its own module, and not all the others."""

import subprocess
import sys
from pathlib import Path

from pacenote._core.scanning import scan
from pacenote.plugin import Plugin


def test_every_built_in_name_can_be_read_from_its_source():
    ours = [
        cls for cls in Plugin.get_all(allow_hidden=True) if cls.__module__.startswith("pacenote.")
    ]
    sources = {
        module: scan(module, Path(sys.modules[module].__file__))
        for module in {cls.__module__ for cls in ours}
    }
    assert len(ours) > 300
    assert [cls for cls in ours if cls.get_name() not in sources[cls.__module__].names] == []


def test_naming_the_services_imports_few_scenarios():
    code = (
        "import sys; from pacenote.openstack.connection import catalog\n"
        "print(*catalog.registered(), *sys.modules)"
    )
    seen = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"gnocchi", "nova"} <= set(seen)
    assert not {"pacenote.openstack.scenario.gnocchi_metrics", "paramiko"} & set(seen)
