import threading
import uuid
from pathlib import Path

import pytest
from pacenote_queues.service import Service

from pacenote import api, testing
from pacenote.errors import PacenoteError

SCENARIO = "Queues.create_and_forward"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PACENOTE_HOME", str(tmp_path))


@pytest.fixture
def service():
    with Service("example-key-4711") as service:
        threading.Thread(target=service.serve_forever, args=[0.01]).start()
        yield service
        service.shutdown()


@pytest.fixture
def env(service):
    return {"queues": {"url": service.url, "api_key": service.api_key}}


def add_queue(service, name, **labels):
    return service.answer("POST", "/queues", {"name": name, "labels": labels})[1]["id"]


def task_for(target):
    return {SCENARIO: [{"args": {"target": target}, "context": {"queues": ["orders"]}}]}


def test_a_message_reaches_the_named_queue(service, env):
    with testing.contexts({"queues": ["orders", "invoices"]}, env=env) as ready:
        orders = service.queues[testing.resolve("queue", "orders", context=ready)]
        testing.run_iteration(SCENARIO, {"target": "orders", "text": "Hi"}, context=ready)
        assert (orders["name"], orders["messages"]) == ("orders", ["Hi"])
    assert not service.queues


def test_a_misspelt_name_is_refused_before_the_set_up(env):
    api.check_task(task_for("orders"), env=env)
    with pytest.raises(PacenoteError, match="ordres"):
        api.check_task(task_for("ordres"), env=env)


def test_a_wrong_key_is_refused(env):
    env["queues"]["api_key"] = "another-key-0815"
    with pytest.raises(PacenoteError, match="401"):
        api.run_task(task_for("orders"), env=env)


def test_a_failed_create_is_cleaned_up_and_a_namesake_stays(service, env, monkeypatch):
    theirs, answer = add_queue(service, "orders"), service.answer

    def create_and_fail(method, path, body):
        status, content = answer(method, path, body)
        return 500 if method == "POST" else status, content

    monkeypatch.setattr(service, "answer", create_and_fail)
    with (
        pytest.raises(PacenoteError, match="500"),
        testing.contexts({"queues": ["orders"]}, env=env),
    ):
        pass
    assert list(service.queues) == [theirs]


def test_a_sweep_deletes_only_what_the_task_left(service, env):
    task = str(uuid.uuid4())
    add_queue(service, "lost", task=task)
    theirs = add_queue(service, "orders")
    api.create_env("queues", env)
    api.sweep(task=task, env="queues", delete=True)
    assert list(service.queues) == [theirs]


def test_the_task_passes_and_leaves_nothing(service, monkeypatch):
    monkeypatch.setenv("QUEUES_URL", service.url)
    monkeypatch.setenv("QUEUES_API_KEY", service.api_key)
    assert api.run_task(Path(__file__).parents[1] / "task.yaml").passed
    assert not service.queues
