"""What the ledger takes, and which entry it drops. The kind here notes what it is to delete."""

import ipaddress
import math
import time
import uuid
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import ledger, masking, scenario, testing
from pacenote._core.engine.control import Control
from pacenote._core.engine.open_ledger import OpenLedger
from pacenote._core.records.results import TaskResult
from pacenote._core.store import Store
from pacenote.errors import PacenoteError

deleted = []


@ledger.configure(name="noted")
class Noted(ledger.ResourceKind):
    SETTLE_SECONDS = 0

    def find(self, entry):
        return entry.data.get("found", [f"found {entry.name}"])

    def delete(self, entry):
        deleted.append(entry)


def swept(body):
    """What is deleted after an iteration that does this to its ledger."""

    class Once(scenario.Scenario):
        def run(self):
            body(self.ledger)

    deleted.clear()
    testing.run_iteration(Once)
    return deleted


@pytest.mark.parametrize("missing", [None, "", " ", "None"])
def test_a_resource_whose_answer_had_no_id_is_found_by_name(missing):
    def body(book):
        book.confirm(book.intend("noted", "a"), missing)
        book.intend("noted", "b", id=missing)
        book.confirm(book.intend("noted", "c", id="chosen"), missing)
        book.forget_id("noted", missing)

    assert sorted(entry.id for entry in swept(body)) == ["chosen", "found a", "found b"]


def test_an_entry_that_is_confirmed_twice_keeps_both_ids():
    def body(book):
        entry = book.intend("noted", "a")
        for id_ in ("first", "second", "second"):
            book.confirm(entry, id_)

    assert sorted(entry.id for entry in swept(body)) == ["first", "second"]


@ledger.configure(name="landing")
class Landing(Noted):
    SETTLE_SECONDS = 1.5

    def find(self, entry):
        return ["early", "late"] if time.time() > entry.created_at + 1 else ["early"]


def test_what_was_made_under_the_same_name_does_not_end_the_wait_for_a_create():
    def body(book):
        book.confirm(book.intend("landing", "same"), "early")
        book.intend("landing", "same")

    assert {entry.id for entry in swept(body)} == {"early", "late"}


@pytest.mark.parametrize(
    "id_", [0, 7, np.int64(7), uuid.UUID(int=1), Path("/a"), ipaddress.ip_address("127.0.0.1")]
)
def test_an_id_may_be_a_number_or_spell_itself(id_):
    (entry,) = swept(lambda book: book.confirm(book.intend("noted", 12), id_))
    assert (entry.name, entry.id) == ("12", str(id_))


@pytest.mark.parametrize("id_", [{"id": 1}, [1], b"1", 1.0, np.float64(1), True, object()])
def test_what_is_no_id_is_refused_and_the_resource_found_by_name(id_):
    with pytest.raises(PacenoteError, match="entry's id"):
        swept(lambda book: book.confirm(book.intend("noted", "a"), id_))
    assert [entry.id for entry in deleted] == ["found a"]


@pytest.mark.parametrize("found", [None, "abc", [None], ["a", ""], [{"id": 1}]])
def test_a_find_that_gives_no_list_of_ids_deletes_nothing_and_keeps_the_entry(found):
    with pytest.raises(PacenoteError, match=r"left behind.*find\(\)"):
        swept(lambda book: book.intend("noted", "a", found=found))
    assert deleted == []


@pytest.mark.parametrize("value", [{1: "a"}, math.nan, b"a", "\udcff", 10**400, object()], ids=type)
def test_data_that_would_not_come_back_as_given_is_refused_before_the_create(value):
    with pytest.raises(PacenoteError, match="not plain JSON: parent"):
        swept(lambda book: book.intend("noted", "a", parent=value))
    assert deleted == []


@pytest.mark.parametrize(
    "fields",
    [
        {"password": "hush-ledger-7Qx1"},
        {"headers": {"X-Auth-Token": "hush-ledger-7Qx2"}},
        {"place": "https://admin:hush-ledger-7Qx3@db.test"},
        {"id": "hush-ledger-7Qx4"},
    ],
)
def test_a_secret_is_refused_before_the_create(fields):
    masking.register("hush-ledger-7Qx4")
    with pytest.raises(PacenoteError, match="holds a secret") as refusal:
        swept(lambda book: book.intend("noted", "a", **fields))
    assert "hush" not in str(refusal.value)
    assert deleted == []


def test_a_secret_is_refused_as_a_confirmed_id_and_the_resource_found_by_name():
    masking.register("hush-ledger-7Qx6")
    with pytest.raises(PacenoteError, match="holds a secret"):
        swept(lambda book: book.confirm(book.intend("noted", "a"), "hush-ledger-7Qx6"))
    assert [entry.id for entry in deleted] == ["found a"]


def test_an_id_is_kept_though_the_data_beside_it_is_refused():
    with pytest.raises(PacenoteError, match="holds a secret"):
        swept(lambda book: book.confirm(book.intend("noted"), "7", password="hush-ledger-7Qx5"))
    assert [(entry.id, entry.data) for entry in deleted] == [("7", {})]


def test_the_name_of_a_secret_is_stored_as_given(pacenote):
    pacenote.plugin("""
        import os
        from pathlib import Path
        from pacenote import ledger, scenario

        @ledger.configure(name="version")
        class Version(ledger.ResourceKind):
            def delete(self, entry):
                assert "REFUSE" not in os.environ
                Path(entry.data["secret"] + entry.id).unlink(missing_ok=True)

        @scenario.configure(name="Vault.add")
        class Add(scenario.Scenario):
            def run(self):
                entry = self.ledger.intend("version", secret="orders-db")
                Path("orders-db1").touch()
                self.ledger.confirm(entry, 1)
    """)
    pacenote.start({"scenario": {"Vault.add": {}}}, env={"REFUSE": "1"}, code=2)
    assert (pacenote.folder / "orders-db1").exists()
    pacenote("task", "cleanup")
    assert not (pacenote.folder / "orders-db1").exists()


@pytest.mark.parametrize(("told", "kept"), [({}, ["a", "b"]), ({"parent": "a"}, ["b"])])
def test_of_two_entries_with_one_id_only_one_that_is_named_is_dropped(told, kept):
    def body(book):
        for parent in "ab":
            book.intend("noted", id=1, parent=parent)
        book.intend("noted", id=2, parent="alone")
        book.forget_id("noted", 1, **told)
        book.forget_id("noted", 2)

    assert sorted(entry.data["parent"] for entry in swept(body)) == kept


steps = st.tuples(
    st.sampled_from(["create", "delete", "delete and name the parent"]),
    *(st.integers(1, 3), st.sampled_from("ab"), st.integers(1, 2)),
)


@given(steps=st.lists(steps, max_size=12))
def test_whatever_exists_is_in_the_ledger_however_ids_repeat(tmp_path_factory, steps):
    existing, made = set(), set()
    with Store(tmp_path_factory.getbasetemp() / "repeats") as store:
        store.add_task(task := TaskResult(uuid=str(uuid.uuid4())), [])
        with ledger.opened("w", OpenLedger(store.ledger, {"platforms": {}}, Control(), print)):
            for action, iteration, parent, id_ in steps:
                context = {"task": {"uuid": task.uuid}, "owner_id": "w", "iteration": iteration}
                book = scenario.Scenario(context).ledger
                other = (iteration, "b" if parent == "a" else "a", id_)
                if action == "create":
                    book.intend("noted", id=id_, parent=parent)
                    existing.add((parent, str(id_)))
                    made.add((iteration, parent, id_))
                elif action != "delete":
                    existing.discard((parent, str(id_)))
                    book.forget_id("noted", id_, parent=parent)
                elif other not in made:  # an iteration that names no parent means its own
                    existing.discard((parent, str(id_)))
                    book.forget_id("noted", id_)
        assert existing <= {(e.data["parent"], e.id) for e in store.ledger.of_task(task.uuid)}
