"""Secrets that a schema, a dataset or the HTTP client declares, and the run that they belong to."""

import json
import logging
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from typing import Annotated, TypedDict

import pytest

from pacenote import api, context, http, ledger, scenario
from pacenote._core import masking
from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

Secret = Annotated[str, Field(secret=True)]
Plain = Annotated[str, Field(secret=False)]


def messages(run):
    return [text for each in run.workloads[0].summary.errors for text, _ in each.messages]


def iteration_errors(run):
    return [each["error"][1] for each in run.samples(0).iterations() if each["error"]]


def dataset(path, **spec):
    return {"$resource": {"dataset": {"path": str(path), **spec}}}


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        issued = {"refreshToken": "hushandissued", "token": {"id": "hush-issued-2", "by": "admin"}}
        issued["errors"] = {"password": ["required", "This is too short."]}
        body = json.dumps({**issued, "scope": "catalogue-1"}).encode()
        self.send_response(200)
        self.send_header("Set-Cookie", "sid=hush-cookie-1; Path=/catalogue-1")
        self.send_header("Set-Cookie", "lang=en")
        for cookie in ("region=eu-west-1", "user=customer42", "old_session=deleted"):
            self.send_header("Set-Cookie", cookie)
        self.send_header("X-Subject-Token", "hush-subject-1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def shop(serve_http):
    return f"{serve_http(Shop).url}/"


@scenario.configure(name="Secrets.say")
class Say(scenario.Scenario):
    def run(self, words: list[str] = (), **others):
        # Backwards in the task, so that storing the task does not reveal or register them.
        raise RuntimeError(" ".join(word[::-1] for word in words))


def say(text, **others):
    return {"scenario": {"Secrets.say": {"words": [w[::-1] for w in text.split()], **others}}}


class Account(TypedDict):
    name: str
    pin: Secret
    token: Plain


@scenario.configure(name="Secrets.declared")
class Declared(scenario.Scenario):
    def run(
        self,
        code: Annotated[str, Field(secret=True, max_length=20)] | None = None,
        token: Plain = "",
        account: Account | None = None,
        extras: Annotated[dict | None, Field(secret=True)] = None,
    ):
        said = [code, token, *(account or {}).values(), *(extras or {}).values()]
        raise RuntimeError(" ".join(str(each) for each in said if each))


def test_a_field_settles_it_either_way(run_task):
    account = {"name": "ann", "pin": "4711", "token": "noun"}
    args = {"code": "tulip", "token": "verb-12345", "account": account, "extras": {"a": 98765}}
    run = run_task({"scenario": {"Secrets.declared": args}})
    assert messages(run) == ["*** verb-12345 ann *** noun ***"]
    masked = {"code": "***", "account": {**account, "pin": "***"}, "extras": {"a": "***"}}
    assert run.workloads[0].workload.args == {**args, **masked}


def test_a_field_also_settles_what_a_resource_gives(run_task, tmp_path):
    (tmp_path / "a.csv").write_text("name,pin,token\nann,4711,noun\n")
    (tmp_path / "code.txt").write_text("tulip")
    args = {
        "code": {"$resource": {"file": str(tmp_path / "code.txt")}},
        "token": dataset(tmp_path / "a.csv", column="token"),
        "account": dataset(tmp_path / "a.csv"),
        "extras": {"a": dataset(tmp_path / "a.csv", column="pin")},
    }
    run = run_task({"scenario": {"Secrets.declared": args}})
    assert messages(run) == ["*** noun ann *** noun ***"]
    assert run.workloads[0].workload.args == args


def test_a_value_that_is_a_secret_elsewhere_stays_one(run_task):
    args = {"token": "verb-12345", "code": "verb-12345"}
    run = run_task({"scenario": {"Secrets.declared": args}})
    assert messages(run) == ["*** ***"]
    assert run.workloads[0].workload.args == {"token": "***", "code": "***"}


def test_a_refusal_does_not_quote_a_declared_secret(run_task):
    with pytest.raises(PacenoteError, match=r"found text \(not shown\)") as raised:
        run_task({"scenario": {"Secrets.declared": {"code": "tulips from far away fields"}}})
    assert "tulip" not in str(raised.value)


@context.configure(name="secrets_locker", order=1)
class Locker(context.Context):
    CONFIG_SCHEMA = {"type": "object", "properties": {"combination": {"x-secret": True}}}

    def setup(self):
        pass


def test_a_json_schema_can_declare_one(run_task):
    run = run_task({**say("open tulip"), "contexts": {"secrets_locker": {"combination": "tulip"}}})
    assert messages(run) == ["open ***"]
    assert run.workloads[0].workload.contexts == {"secrets_locker": {"combination": "***"}}


def test_ordinary_words_are_kept_and_the_task_restarts(pacenote):
    pacenote.plugin(
        """
        from pacenote import scenario

        @scenario.configure(name="Model.ask")
        class Ask(scenario.Scenario):
            def run(self, **args):
                raise RuntimeError("the length of billing-db is 4096")
        """
    )
    args = {"stop_tokens": ["the", "of"], "max_tokens": "4096", "secret_name": "billing-db"}
    pacenote.start({"scenario": {"Model.ask": args}}, code=2)
    assert "the length of billing-db is 4096" in pacenote("task", "restart", code=2).output
    assert pacenote.last_run().workloads[0].workload.args == args


@scenario.configure(name="Secrets.login")
class Login(scenario.Scenario):
    def run(self, row: dict):
        password = row["login"].pop("password") if "login" in row else row.pop("password")
        if self.context["iteration"] == 1:
            time.sleep(1.5)  # meanwhile the other lane deals thousands of rows
        if self.context["iteration"] % 1000 == 1:
            raise RuntimeError(f"refused {f'user{chr(10)}{password}x'.encode()!r}")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_any_number_of_dataset_passwords_are_masked(run_task, tmp_path, name):
    row = "u,hush{:06}é\n" if name == "a.csv" else '{{"login": {{"password": "hush{:06}é"}}}}\n'
    rows = "".join(map(row.format, range(30_000)))
    (tmp_path / name).write_text("name,password\n" * (name == "a.csv") + rows)
    runner = {"constant": {"times": 30_000, "concurrency": 2}}
    workload = {"scenario": {"Secrets.login": {"row": dataset(tmp_path / name)}}, "runner": runner}
    assert iteration_errors(run_task(workload, workers=1)) == ["refused b'user\\n***x'"] * 30


@scenario.configure(name="Secrets.request")
class Request(scenario.Scenario):
    def run(self, url: str):
        sent = [f"hush-sent-{number}" for number in range(7)]
        sent[5] = "hushword"
        http.post(
            f"{url}?api_key={sent[0]}",
            headers={"Ocp-Apim-Subscription-Key": sent[1], "Idempotency-Key": "order-12345"},
            cookies={"session": sent[2], "theme": "dark"},
            auth=("ann", sent[3]),
            json={"user": {"name": "ann", "password": sent[4]}},
        )
        bearer = {"Authorization": f"Bearer {sent[5]}"}
        answer = http.post(url, headers=bearer, data={"client_secret": sent[6]})
        issued = answer.json()
        got = [issued["refreshToken"], issued["token"]["id"], answer.headers["x-subject-token"]]
        ordinary = "ann admin en dark order-12345 catalogue-1"
        raise RuntimeError(" ".join([*sent, *got, answer.cookies["sid"], ordinary]))


def test_the_client_declares_what_it_sent_and_was_issued(run_task, shop):
    run = run_task({"scenario": {"Secrets.request": {"url": shop}}})
    assert messages(run) == ["*** " * 11 + "ann admin en dark order-12345 catalogue-1"]


ORDINARY = "required: This is too short. deleted in eu-west-1 for customer42"


@scenario.configure(name="Secrets.upload")
class Upload(scenario.Scenario):
    def run(self, url: str):
        sent = [f"hush-part-{number}" for number in range(2)]
        http.post(url, data={"password": sent[0]}, files={"photo": b"x" * 100_000})
        http.post(url, files={"pw": (None, sent[1])}, cookies={"old_session": "deleted"})
        raise RuntimeError(" ".join([*sent, ORDINARY]))


def test_a_multipart_form_has_secrets_and_a_servers_wording_has_none(run_task, shop):
    run = run_task({"scenario": {"Secrets.upload": {"url": shop}}})
    assert messages(run) == [f"*** *** {ORDINARY}"]


CART, SESSION = "a8f3c9d2e1b74f60", "hush-session-1"
DELETED = []


@ledger.configure(name="secrets_cart")
class Cart(ledger.ResourceKind):
    def delete(self, entry):
        DELETED.append((entry.id, entry.data))


@scenario.configure(name="Secrets.cart")
class FillCart(scenario.Scenario):
    def run(self, url: str, page: str):
        http.post(url, cookies={"cart_id": CART, "tenant": "customer42", "sid": SESSION})
        entry = self.ledger.intend("secrets_cart", cart=CART, tenant="customer42", page=page)
        self.ledger.confirm(entry, CART)
        self.ledger.intend("secrets_cart", parent=SESSION)


def test_the_ledger_refuses_no_guess(run_task, shop):
    page = "/cache?key=0b1c2d3e4f504a6b"
    (said,) = messages(run_task({"scenario": {"Secrets.cart": {"url": shop, "page": page}}}))
    assert "'parent' holds a secret: it repeats a value" in said
    assert [(CART, {"cart": CART, "tenant": "customer42", "page": page})] == DELETED


@context.configure(name="secrets_login", order=1)
class LoggedIn(context.Context):
    CONFIG_SCHEMA = {"type": "string"}

    def setup(self):
        self.context["ticket"] = http.post(self.config).json()["refreshToken"]


def test_workers_learn_what_a_context_was_issued(run_task, shop):
    run = run_task({**say("sent hushandissued"), "contexts": {"secrets_login": shop}})
    assert messages(run) == ["sent ***"]


@scenario.configure(name="Secrets.fresh")
class Fresh(scenario.Scenario):
    def run(self):
        number = self.context["iteration"]
        masking.register(token := os.urandom(100).hex())
        if number % 1000 == 0:
            time.sleep(0.02)  # so that a batch of results is a small part of the run
        if number % 20_000 == 0:
            raise RuntimeError(f"{token} {sys.getallocatedblocks()}")


def test_a_fresh_token_in_each_iteration_is_masked_and_not_kept_for_good(run_task):
    workload = {"scenario": {"Secrets.fresh": {}}, "runner": {"serial": {"times": 200_000}}}
    errors = [each.split() for each in iteration_errors(run_task(workload))]
    assert [token for token, _ in errors] == ["***"] * 10
    objects = [int(count) for _, count in errors]
    assert min(objects[-3:]) - objects[1] < 60_000  # 120,000 tokens came in between


def slowly(secret):
    time.sleep(0.5)
    return [secret]


@scenario.configure(name="Secrets.talk")
class Talk(scenario.Scenario):
    def run(self):
        masking.note(slowly, "hush-printed-1")
        print("said hush-printed-1")
        masking.note(slowly, "hush-logged-1")
        logging.getLogger(__name__).warning("said hush-logged-1")


def test_masking_a_print_or_a_log_is_not_timed(run_task, capfd, caplog):
    run = run_task({"scenario": {"Secrets.talk": {}}})
    assert "said ***" in capfd.readouterr().out
    assert "said ***" in caplog.messages
    assert run.workloads[0].summary.duration.max < 0.5


def test_a_later_run_knows_nothing_of_an_earlier_ones_secrets(run_task):
    assert messages(run_task(say("a red tulip", password="tulip"))) == ["a red ***"]
    assert messages(run_task(say("a red tulip"))) == ["a red tulip"]
    assert masking.mask("a red tulip") == "a red tulip"


BOTH_RUNNING = threading.Barrier(2)


@context.configure(name="secrets_on_thread", order=1)
class OnThread(context.Context):
    CONFIG_SCHEMA = {"type": "string"}

    def setup(self):
        BOTH_RUNNING.wait(60)
        thread = threading.Thread(target=masking.register, args=[self.config[::-1]])
        thread.start()
        thread.join()


def test_two_runs_on_two_threads_are_both_safe():
    def run(password, token):
        workload = say(f"tulip daisy {token}", password=password)
        subtask = {"title": "a", **workload, "contexts": {"secrets_on_thread": token[::-1]}}
        done = api.run_task({"version": 2, "title": "a", "subtasks": [subtask]})
        with done.store:
            return messages(done)

    with ThreadPoolExecutor(2) as threads:
        said = list(threads.map(run, ["tulip", "daisy"], ["hush-one-1", "hush-two-2"]))
    assert said == [["*** daisy ***"], ["tulip *** ***"]]


def test_what_a_module_or_a_script_registers_holds_for_every_run(run_task, pacenote):
    pacenote.plugin("from pacenote import masking\nmasking.register('at-import-' + '4711')\n")
    masking.register("by-script-4711")
    for _ in range(2):
        run = run_task({**say("by-script-4711"), "description": "at-import-4711"})
        assert (messages(run), run.task.subtasks[0].description) == (["***"], "***")


@scenario.configure(name="Secrets.threaded")
class Threaded(scenario.Scenario):
    def run(self):
        thread = threading.Thread(target=masking.register, args=["hush-" + str(4711)])
        thread.start()
        thread.join()
        raise RuntimeError("sent hush-" + str(4711))


def test_a_scenarios_own_thread_can_register(run_task):
    assert messages(run_task({"scenario": {"Secrets.threaded": {}}})) == ["sent ***"]
