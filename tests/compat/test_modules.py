import importlib
import pickle
import re
from types import SimpleNamespace

import pytest

from pacenote.compat import common_utils, exceptions, imports, logging, waiting
from pacenote.errors import Interrupted, PacenoteError

imports.install()


@pytest.mark.parametrize(("rallys", "ours"), imports.MODULES.items())
def test_each_path_leads_to_our_module_and_leaves_it_alone(rallys, ours):
    alias, module = importlib.import_module(rallys), importlib.import_module(ours)
    assert alias.__all__
    assert all(getattr(alias, name) is getattr(module, name) for name in alias.__all__)
    assert module.__name__ == module.__spec__.name == ours


@pytest.mark.parametrize(
    "statement",
    [
        "from rally.task.types import ResourceType, DeferredResource, Convert, ConvertConfig",
        "from rally.task.types import convert, preprocess, obj_from_name, obj_from_id",
        "from rally.task.types import _id_from_name, _name_from_id",
        "from rally.utils.typeutils import Field, ArgsOf, hint_to_schema, arguments_schema",
        "from rally.task.exporter import TaskExporter",
        "from rally_openstack.task.scenario import OpenStackScenario, configure",
        "from rally_openstack.task.types import OpenStackResourceType",
        "from rally_openstack.task.context import OpenStackContext",
        "from rally_openstack import scenario, types",
    ],
)
def test_documented_names(statement):
    names = {}
    exec(statement, names)
    assert statement.rpartition(" ")[2] in names


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("from rally.task import senario", "rally.task.senario. Did you mean 'scenario'?"),
        ("from rally.task.utils import ActionBuilder", "'pip install rally' where"),
        ("from rally.task.runner import no_such", "even where Rally is installed, so change"),
        ("import rally.plugins.common", "'pip install rally' where"),
        ("import rally.common.db.api", "Rally's own engine and database"),
        ("from rally_openstack.common import osclients", "pip install rally rally-openstack"),
        ("from rally.common import utils; utils.RAMInt", "rally.common.utils.RAMInt"),
    ],
)
def test_missing_names(statement, message):
    with pytest.raises((ImportError, AttributeError), match=re.escape(message)):
        exec(statement, {})


class OutOfStock(exceptions.RallyException):
    msg_fmt = "Only %(count)d left of %(item)s"


def test_an_exception_formats_its_keywords_and_pickles():
    error = pickle.loads(pickle.dumps(OutOfStock(count=2, item="100% wool")))
    assert isinstance(error, PacenoteError)
    assert (type(error), error.format_message()) == (OutOfStock, "Only 2 left of 100% wool")
    assert str(exceptions.RallyException("5% off")) == "5% off"


class Gone(Exception):
    code = 404


def server(*states):
    """An object as novaclient returns it, which goes through ``states`` and then vanishes."""
    coming = list(states)

    def get(id):
        if not coming:
            raise Gone
        return SimpleNamespace(id=id, name="web", status=coming.pop(0), manager=manager)

    manager = SimpleNamespace(get=get)
    return SimpleNamespace(id="42", manager=manager)


def test_waiting():
    polling = {"update_resource": waiting.get_from_manager(), "check_interval": 0}

    def wait(*states, **more):
        return waiting.wait_for_status(server(*states), ["active"], **polling, **more)

    assert wait("BUILD", "ACTIVE").status == "ACTIVE"
    assert wait("BUILD", check_deletion=True) is None
    with pytest.raises(exceptions.GetResourceNotFound):
        wait("BUILD", "DELETED")
    with pytest.raises(exceptions.GetResourceErrorStatus):
        wait("BUILD", "ERROR")
    with pytest.raises(exceptions.GetResourceErrorStatus):
        wait("SHUTOFF", failure_statuses=["shutoff"])
    with pytest.raises(
        exceptions.TimeoutException, match=r"web \(42\) is BUILD and not yet ACTIVE"
    ):
        wait("BUILD", "ACTIVE", timeout=0)
    with pytest.raises(exceptions.TimeoutException):
        waiting.wait_for_delete(server("ACTIVE"), **polling, timeout=0)
    waiting.wait_for_delete(server("ACTIVE"), **polling)
    assert waiting.wait_for(server("A", "B"), waiting.resource_is("b"), **polling).status == "B"


def test_retry_and_tenants():
    divisors = iter([0, 0, 0, 4])
    with pytest.raises(ZeroDivisionError):
        common_utils.retry(2, lambda: 1 / next(divisors))
    assert common_utils.retry(2, lambda: 1 / next(divisors)) == 0.25
    users = [{"tenant_id": tenant, "n": n} for n, tenant in enumerate("aab")]
    assert list(common_utils.iterate_per_tenants(users)) == [(users[0], "a"), (users[2], "b")]


def test_logging():
    said = []

    @logging.log_deprecated_args("Use size.", "1", ["length"], said.append, once=True)
    def make(**kwargs):
        return kwargs

    assert [make(size=1), make(length=2), make(length=3)][1] == {"length": 2}
    assert said == ["make(): The use of length is deprecated. Use size."]
    with pytest.raises(Interrupted), logging.ExceptionLogger(logging.getLogger("test")):
        raise Interrupted
