"""Rows of a file, one for each iteration."""

import csv
import gzip
import io
import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacenote import scenario, testing, types
from pacenote._core import masking, resources
from pacenote.errors import InvalidInput, ResourceError

ROWS = [{"id": "007", "name": "Zoë, 😀"}, {"id": "1.50", "name": "no"}]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Use(scenario.Scenario):
    def run(self, size: int = 0, **columns: Annotated[object, types.Convert("dataset")]): ...


def deal(args, times, **context):
    """The arguments of the first iterations."""
    values = resources.Resolver(context, Use).resolve(Use, args).value
    return [
        {key: it.resolve(SimpleNamespace(context={"iteration": n})) for key, it in values.items()}
        for n in range(1, times + 1)
    ]


def rows_of(name, text, **spec):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    values = resources.Resolver({}, Use).resolve(Use, {"x": {"path": name, **spec}}).value
    return list(values["x"].possible_values())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,name\n007,"Zoë, 😀"\n1.50,no'),
        ("a.csv", '\ufeff\r\n id , name \r\n007, "Zoë, 😀"\r\n,\r\n  \r\n1.50, no\r\n\r\n'),
        ("a.csv", "id;name;;\r007;Zoë, 😀;;\r1.50;no;;\r"),
        ("a.csv", "sep=;\r\nid;name\r\n007;Zoë, 😀\r\n1.50;no"),
        ("a.txt", "id\tname\n007\tZoë, 😀\n1.50\tno\n"),
        ("a.json", json.dumps(ROWS)),
        ("a.JSON", "\ufeff" + json.dumps(ROWS, indent="\t").replace('"\n', '",\n')[:-2] + ",]"),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl", json.dumps(ROWS)),
        ("a", json.dumps(ROWS, indent=1)),
    ],
)
def test_files_as_people_save_them(name, text):
    assert rows_of(name, text) == ROWS


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", "Users\nid,name\n1,a\n", "title"),
        ("a.csv", "Users\nid;name\n1;a\n", "title"),
        ("a.csv", "Users,\nid,name\n1,a\n", "title"),
        ("a.csv", "id,id\n1,2\n", "a.csv:1: 2 columns are named 'id'"),
        ("a.csv", "id,,name\n1,2,3\n", "column 2 has no name"),
        ("a.csv", "id,name\n1,a\n\n2\n", "a.csv:4: the row has 1 value, but"),
        ("a.csv", "id,name\n1,a\nid,name\n", "a.csv:3: the header is repeated"),
        ("a.csv", 'id,name\n1,"a\n2,b\n', "quote"),
        ("a.csv", "a,b;c\n1,2;3\n", "could be separated"),
        ("a.csv", "id,name\n", "no rows"),
        ("a.csv", "", "no rows"),
        ("a.csv", "id,name,size\n1,a,2\nTotal,,2\n", "looks like a total"),
        ("a.csv", "id,size\n,(GB)\n1,2\n", "looks like units"),
        ("a.jsonl", '{"a": NaN}\n{"a": 1}\n', "a.jsonl:1: .*JSON has no NAN"),
        ("a.csv", "id\né".encode("cp1252"), "a.csv:2: this is not UTF-8"),
        ("a.csv", "id\n1".encode("utf-16-le"), "not UTF-8"),
        ("a.json", '{"rows": [1]}', "not a list of rows"),
        ("a.json", '[\n{"a": 1},\n{"a" 2}\n]', "a.json:3: this is not valid JSON"),
        ("a.jsonl", '{"a": 1}\n\n{"a": }\n', "a.jsonl:3: this is not valid JSON"),
        ("a.json", '[{"a": 1, "a": 2}]', "the key 'a' 2 times"),
        ("a.json", "[" * 100_000 + "]" * 100_000, "nested too deeply"),
        ("a.json", "", "no rows"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_ambiguous_or_broken_is_named(name, text, said):
    with pytest.raises(InvalidInput, match=said):
        rows_of(name, text)


def test_a_delimiter_and_an_encoding_settle_it():
    text = "a,b;c\né,2;3\n".encode("cp1252")
    assert rows_of("a.csv", text, delimiter=";", encoding="cp1252") == [{"a,b": "é,2", "c": "3"}]


CELL = st.text(st.sampled_from('a0 ,;\t"\n|é'), max_size=5).map("x".__add__)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("a", "b"), *rows])
    assert rows_of("a.csv", text.getvalue()) == [{"a": a, "b": b} for a, b in rows]


@pytest.fixture
def ten():
    Path("ten.csv").write_text("n,square\n" + "".join(f"{n},{n * n}\n" for n in range(10)))
    return "ten.csv"


def test_round_robin_is_the_default(ten):
    dealt = deal({"n": {"path": ten, "column": "N"}}, 12)
    assert [each["n"] for each in dealt] == list("012345678901")


def test_random_is_seeded_even_and_the_same_row_for_all_arguments(ten):
    args = {"row": f"./{ten}", "n": {"path": ten, "column": "n", "order": "random"}}
    dealt = deal(args, 2000, seed=1)
    assert dealt == deal(args, 2000, seed=1) != deal(args, 2000, seed=2)
    assert all(each["row"]["n"] == each["n"] for each in dealt)
    counts = Counter(each["n"] for each in dealt)
    assert len(counts) == 10
    assert all(140 < count < 260 for count in counts.values())


def test_two_orders_for_one_file_are_refused(ten):
    with pytest.raises(InvalidInput, match="give them one order"):
        deal({"a": {"path": ten, "order": "random"}, "b": {"path": ten, "order": "unique"}}, 1)


def test_unique_checks_the_supply_before_the_load_or_else_fails_the_iteration(ten):
    spec = {"path": ten, "order": "unique"}
    assert len(deal({"x": spec}, 10, planned_iterations=10)) == 10
    with pytest.raises(InvalidInput, match="11 iterations each need a row"):
        testing.preview("dataset", spec, context={"planned_iterations": 11})
    with pytest.raises(ResourceError, match="All 10 rows"):
        deal({"x": spec}, 11)


def test_a_column_follows_the_arguments_annotation():
    Path("a.csv").write_text("a,b\n007,Yes\n")
    Path("a.json").write_text('[{"a": 1.50}]')

    def value(path, column, hint):
        return testing.resolve("dataset", {"path": path, "column": column}, output_type=hint)

    assert [value("a.csv", "a", hint) for hint in (str, int, float)] == ["007", 7, 7.0]
    assert value("a.csv", "b", bool) is True
    assert [value("a.json", "a", hint) for hint in (str, float)] == ["1.50", 1.5]
    with pytest.raises(InvalidInput, match=r"Row 1 .* annotated int, which 'Yes' is not"):
        value("a.csv", "b", int)


def test_every_row_is_checked_before_the_load():
    Path("a.jsonl").write_text('{"size": 1}\n{"size": [2], "more": 1}\n{"size": 3}\n')
    for column, said in [("size", "does not fit size"), ("sise", "Did you mean 'size'")]:
        with pytest.raises(InvalidInput, match=said):
            deal({"size": {"$resource": {"dataset": {"path": "a.jsonl", "column": column}}}}, 0)
    with pytest.raises(InvalidInput, match=r"Row 2 .* has no 'a'"):
        rows_of("b.json", '[{"a": 1}, {"b": 1}]', column="a")


def test_each_iteration_gets_a_fresh_row():
    Path("a.json").write_text('[{"tags": []}]')
    first, second = deal({"x": "a.json"}, 2)
    first["x"]["tags"].append(1)
    assert second == {"x": {"tags": []}}


def test_a_password_column_is_masked():
    Path("a.csv").write_text("user,password\nann,quebec-41\nbob,romeo-42\n")
    assert testing.resolve("dataset", "a.csv")["password"] == "quebec-41"
    testing.resolve("dataset", {"path": "a.csv", "column": "password"}, iteration=2)
    assert masking.mask("ann, quebec-41, romeo-42") == "ann, ***, ***"


def test_a_million_rows():
    Path("big.csv").write_text("n,name\n" + "".join(f"{n},u{n}\n" for n in range(1_000_000)))
    row = testing.resolve("dataset", {"path": "big.csv", "order": "unique"}, iteration=1_000_000)
    assert row == {"n": "999999", "name": "u999999"}


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_columns_name_those_of_a_file_without_a_header(delimiter):
    Path("a.csv").write_text("ann,007\nann,007\nbob,008\n".replace(",", delimiter))
    pin, row = {"path": "a.csv", "column": "pin"}, {"path": "a.csv", "columns": ["name", "pin"]}
    assert deal({"pin": pin, "row": row}, 3)[1:] == [
        {"pin": "007", "row": {"name": "ann", "pin": "007"}},
        {"pin": "008", "row": {"name": "bob", "pin": "008"}},
    ]


def test_one_column_without_a_header_is_not_split():
    Path("a.txt").write_text("[a]; b\nc; d\n")
    assert testing.resolve("dataset", {"path": "a.txt", "columns": ["x"]}) == {"x": "[a]; b"}


def test_a_file_has_one_set_of_columns():
    Path("a.csv").write_text("1\n2\n")
    with pytest.raises(InvalidInput, match="other columns"):
        deal({key: {"path": "a.csv", "columns": [key]} for key in "ab"}, 1)


@pytest.mark.parametrize(
    ("cell", "read_as", "value"),
    [
        ("007", "int", 7),
        ("5.00", "int", 5),
        ("5", "float", 5.0),
        ("No", "bool", False),
        ("[1,2]", "json", [1, 2]),
    ],
)
def test_as_converts_a_column(cell, read_as, value):
    Path("a.csv").write_text(f'x\n"{cell}"\n')
    Path("a.json").write_text(json.dumps([{"x": cell}, {"x": value}]))
    for path, number in (("a.csv", 1), ("a.json", 1), ("a.json", 2)):
        spec = {"path": path, "column": "x", "as": read_as}
        found = testing.resolve("dataset", spec, iteration=number)
        assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(("name", "text"), [("a.csv.gz", "x\n1\n"), ("a.JSONL.GZ", '{"x": "1"}')])
def test_a_packed_file_is_read(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()))
    assert testing.resolve("dataset", name) == {"x": "1"}


def test_a_file_that_unpacks_past_the_limit_is_refused():
    Path("a.csv.gz").write_bytes(gzip.compress(b"1\n" * 2**19) * 1025)
    with pytest.raises(InvalidInput, match="unpacks to more than the limit of 1 GiB"):
        testing.resolve("dataset", "a.csv.gz")


@pytest.mark.parametrize(
    ("name", "content", "spec", "message"),
    [
        ("a.csv", b"A,b\n1,2\n", {"columns": ["a", "b"]}, "first row is a header"),
        ("a.csv", b"1,2\n3\n", {"columns": ["a", "b"]}, "a.csv:2: .*'columns' names 2"),
        ("a.csv", b"1,2\n", {"columns": ["a", "a"]}, "2 columns are named 'a'"),
        ("a.json", b"[1]", {"columns": ["a"]}, "is for CSV"),
        ("a.csv", b"a\n1\n", {"as": "int"}, "Give 'column'"),
        ("a.csv", b"a\n1\n1.5\n", {"column": "a", "as": "int"}, "Row 2 .*'1.5' cannot be read"),
        ("a.json", b'[{"a": 1.5}]', {"column": "a", "as": "int"}, "'1.5' cannot be read"),
        ("a.csv", b"a\nnan\n", {"column": "a", "as": "float"}, "cannot be read as float"),
        ("a.csv", b"a\n[1\n", {"column": "a", "as": "json"}, "cannot be read as json"),
        ("a.csv", b"password\nx\n", {"column": "password", "as": "int"}, "its value cannot"),
        ("a.csv.gz", b"a\n1\n", {}, "cannot be unpacked"),
        ("a.csv.gz", gzip.compress(b"a\n1\n", mtime=0)[:-9], {}, "cannot be unpacked"),
    ],
)
def test_mistakes_in_columns_as_and_packed_files(name, content, spec, message):
    Path(name).write_bytes(content)
    with pytest.raises(InvalidInput, match=message):
        testing.resolve("dataset", {"path": name, **spec})


@pytest.mark.parametrize(("cell", "column"), [("Tr0ub4dor-x9", "name"), ("swordfish", "password")])
def test_a_row_that_was_taken_for_the_header_is_not_quoted(cell, column):
    Path("users.csv").write_text(f"ann,{cell}\nbob,other\n")
    with pytest.raises(InvalidInput, match="give the names in 'columns'") as caught:
        testing.resolve("dataset", {"path": "users.csv", "column": column})
    assert cell not in str(caught.value)


def test_a_column_is_converted_for_the_one_scalar_of_a_union():
    Path("t.csv").write_text("seconds\n1.5\n")
    spec = {"path": "t.csv", "column": "seconds"}
    assert testing.resolve("dataset", spec, output_type=float | tuple[float, float]) == 1.5
    assert testing.resolve("dataset", spec, output_type=float | str) == "1.5"
