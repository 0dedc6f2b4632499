"""A fresh value for each iteration."""

import json
import uuid
from collections import Counter
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import api, scenario, testing
from pacenote.errors import InvalidInput
from pacenote.typeutils import Field


def values(spec, count, **options):
    return [testing.resolve("generate", spec, iteration=n + 1, **options) for n in range(count)]


def generate(spec):
    return {"$resource": {"generate": spec}}


@scenario.configure(name="Generated.note")
class Note(scenario.Scenario):
    def run(self, log: str, size: Annotated[int, Field(le=5)] = 0, **given):
        with open(log, "a") as file:
            file.write(json.dumps(given) + "\n")
        given.get("choice", []).append("changed")


def test_each_kind():
    for each in values("uuid", 20):
        assert str(uuid.UUID(each, version=4)) == each
    assert values("sequence", 3) == [1, 2, 3]
    assert values({"sequence": {"start": 0, "step": 10}}, 3, output_type=str) == ["0", "10", "20"]
    counts = Counter(values({"int": [-1, 1]}, 150))
    assert counts.keys() == {-1, 0, 1}
    assert min(counts.values()) > 30
    assert set(values({"choice": ["a", None, 3]}, 30)) == {"a", None, 3}
    texts = set(values({"text": 12}, 20))
    assert [(len(each), each.isalnum(), each.isascii()) for each in texts] == [
        (12, True, True)
    ] * 20
    assert [(type(each), len(each)) for each in set(values({"bytes": 9}, 5))] == [(bytes, 9)] * 5


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2), st.integers(1, 10**12))
def test_a_float_is_within_its_range(ends, number):
    low, high = sorted(ends)
    assert low <= testing.resolve("generate", {"float": [low, high]}, iteration=number) <= high


def test_a_seed_repeats_all_on_any_number_of_workers(run_task, tmp_path):
    args = {
        "one": generate("uuid"),
        "two": generate("uuid"),
        "number": generate("sequence"),
        "choice": generate({"choice": [["a"], ["b"]]}),
    }
    runners = [
        {"constant": {"times": 40, "concurrency": 4, "warmup": {"times": 5}}},
        {"rps": {"times": 40, "rps": 400, "warmup": {"times": 5}}},
    ]

    def rows(seed, workers):
        logs = [tmp_path / f"{seed}-{workers}-{at}" for at in range(2)]
        subtasks = [
            {"title": "t", "scenario": {"Generated.note": {"log": str(log), **args}}, "runner": it}
            for log, it in zip(logs, runners, strict=True)
        ]
        run_task({"version": 2, "title": "t", "subtasks": subtasks}, seed=seed, workers=workers)
        parsed = (map(json.loads, log.read_text().splitlines()) for log in logs)
        return [row for each in parsed for row in sorted(each, key=lambda row: row["number"])]

    first, other = rows(7, 1), rows(8, 1)
    assert rows(7, 2) == first
    assert [row["number"] for row in first] == [*range(1, 46)] * 2
    assert len({row[key] for row in first + other for key in ("one", "two")}) == 360
    assert {tuple(row["choice"]) for row in first} == {("a",), ("b",)}


@pytest.mark.parametrize("spec", [{"int": [1, 6]}, {"float": [1, 2]}, "sequence", "uuid"])
def test_what_may_not_fit_its_place_is_refused_before_the_load(spec):
    args = {"log": "unused", "size": generate(spec)}
    with pytest.raises(InvalidInput, match="does not fit size"):
        api.check_task(
            {"Generated.note": [{"args": args, "runner": {"type": "serial", "times": 6}}]}
        )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("uid", "uuid"),
        ({}, "one kind"),
        ({"int": [1, 2], "text": 3}, "one kind"),
        ({"int": [2, 1]}, "2 is above 1"),
        ({"float": [-1e308, 1e308]}, "finite"),
        ({"choice": []}, "choice"),
        ({"bytes": 2**30}, "bytes"),
        ({"sequence": {"step": 0}}, "step"),
    ],
)
def test_mistakes(spec, message):
    with pytest.raises(InvalidInput, match=message):
        testing.resolve("generate", spec)


def test_a_file_among_the_choices_is_read_for_the_argument(tmp_path):
    class Send(scenario.Scenario):
        def run(this, body: str | bytes):
            this.body = body

    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfa\r\n")
    choice = generate({"choice": [{"$resource": {"file": str(tmp_path / "a")}}]})
    assert testing.run_iteration(Send, {"body": choice}).body == b"\xef\xbb\xbfa\r\n"
