"""Which missing names a type from another package refuses before the contexts are set up."""

import pytest

from pacenote import context, testing
from pacenote._core.engine.environment import build_env
from pacenote.errors import InvalidInput
from pacenote.openstack.types import OpenStackLookup, configure

RANDOM = {"regex": "^c_rally_"}


@pytest.fixture(scope="module", autouse=True)
def plugins():
    @configure("stranger", clients_only=True)
    class Stranger(OpenStackLookup):
        def fetch(self, clients, query):
            return []

    @configure("acquaintance", clients_only=True)
    class Acquaintance(Stranger):
        KNOWN_TO_CONTEXTS = True

    @configure("heir", clients_only=True)
    class Heir(Acquaintance): ...

    @context.configure("maker", order=500, platform="openstack")
    class Maker(context.Context):
        PROVIDES, RANDOM_NAMES = ("acquaintance",), True

    @context.configure("namer", order=500, platform="openstack")
    class Namer(context.Context):
        PROVIDES = ("acquaintance",)

    yield
    for each in (Stranger, Acquaintance, Heir, Maker, Namer):
        each.unregister()


@pytest.mark.parametrize(
    ("type", "name", "spec", "refused"),
    [
        ("stranger", "keypair", RANDOM, False),
        ("stranger", "keypair", "laptop", True),
        ("stranger", "keypair", {"regex": "^laptop"}, True),
        ("stranger", "stacks", RANDOM, False),
        ("stranger", "zones", {"regex": "^c-rally-"}, False),
        ("stranger", "network", "laptop", False),
        ("stranger", "namer", "laptop", False),
        ("stranger", "quotas", RANDOM, True),
        ("acquaintance", "keypair", RANDOM, True),
        ("acquaintance", "network", "laptop", True),
        ("acquaintance", "maker", RANDOM, False),
        ("acquaintance", "maker", "laptop", True),
        ("acquaintance", "namer", "laptop", False),
        ("heir", "maker", RANDOM, False),
    ],
    ids=str,
)
def test_a_missing_record_is_refused_unless_the_context_might_create_it(
    fake, type, name, spec, refused
):
    workload = {"env": build_env(fake.env("demo"), "", None).as_context()}
    workload["config"] = {f"{name}@openstack": {}}
    if refused:
        with pytest.raises(InvalidInput, match="No resource matches"):
            testing.preview(type, spec, context=workload)
    else:
        note = testing.preview(type, spec, context=workload).note
        assert note.startswith(("resolved at run time", "to be created"))
