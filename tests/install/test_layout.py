"""What is public, who may import what, and how modules are named."""

import ast
import graphlib
import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

import pacenote

SOURCE = Path(pacenote.__file__).parent
ROOT = Path(__file__).parents[2]
PROMISED = {
    module: names.split()
    for line in Path(__file__).with_name("public_names.txt").read_text().splitlines()
    for module, _, names in [line.partition(": ")]
}
NOT_FOR_IMPORT = {"__init__", "__main__", "_core", "builtin", "cli", "compat", "openstack"}


def module_of(path):
    parts = path.relative_to(SOURCE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


FILES = {module_of(path): path for path in SOURCE.rglob("*.py")}


def imports_in(path, package):
    """Each imported module, with the name that is taken from it, wherever the import stands."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                whole = f"{module}.{alias.name}"
                local = alias.asname or alias.name
                yield (whole, None, local) if whole in FILES else (module, alias.name, None)


def package_of(module):
    return module if FILES[module].stem == "__init__" else module.rpartition(".")[0]


def test_the_root_holds_only_public_modules():
    at_root = {module.split(".")[1] for module in FILES if "." in module} - {"starter"}
    assert {f"pacenote.{name}" for name in at_root - NOT_FOR_IMPORT} == {
        module for module in PROMISED if module.count(".") == 1
    }


@pytest.mark.parametrize("module", PROMISED)
def test_a_public_module_offers_exactly_what_is_promised(module):
    found = importlib.import_module(module)
    assert sorted(found.__all__) == sorted(PROMISED[module])
    for name in found.__all__:
        getattr(found, name)


def test_the_manual_lists_the_public_modules():
    page = (ROOT / "docs/writing-plugins.md").read_text()
    listed = page.partition("## Stable modules")[2].partition("\n## ")[0]
    assert [each for each in PROMISED if f"`{each.partition('.')[2]}`" not in listed] == []


@pytest.mark.parametrize("folder", ["builtin", "openstack", "starter", "../../examples"])
def test_plugins_that_ship_with_pacenote_use_only_public_names(folder):
    own, used = f"pacenote.{folder}", set()
    base = SOURCE / folder if folder.isalpha() else ROOT / "examples"
    for path in base.rglob("*.py"):
        package = package_of(module_of(path)) if folder.isalpha() else "example.deep.enough"
        modules = {}
        for module, name, local in imports_in(path, package):
            if module.split(".")[0] == "pacenote" and not f"{module}.".startswith(f"{own}."):
                used.add((module, name))
                modules[local] = module
        used |= {
            (modules[node.value.id], node.attr)
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in modules
            # A parameter may be named like a module, as "context" often is.
            if hasattr(importlib.import_module(modules[node.value.id]), node.attr)
        }
    public = {(module, name) for module, names in PROMISED.items() for name in (None, *names)}
    assert used
    assert used - public - {("pacenote", "__version__")} == set()


def test_no_import_leads_in_a_circle():
    graph = {
        module: {each for each, _, _ in imports_in(path, package_of(module)) if each in FILES}
        for module, path in FILES.items()
    }
    graphlib.TopologicalSorter(graph).prepare()


def test_no_two_modules_differ_by_an_s():
    names = {module.rpartition(".")[2] for module in FILES}
    assert {name for name in names if f"{name}s" in names} == set()


def test_a_run_imports_numpy_without_letting_its_threads_spin():
    code = """
import os, sys
def note(event, args):
    if event == "import" and args[0].startswith("numpy"):
        print(os.environ.get("OPENBLAS_THREAD_TIMEOUT"), flush=True)
        os._exit(0)
sys.addaudithook(note)
import pacenote._core.engine.task
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env={}) == "4\n"
