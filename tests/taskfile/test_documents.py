import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pacenote._core.taskfile import read_document, template_args
from pacenote.errors import UnreadableFile


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("documents") / "späc e.yaml"

    def read(text):
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_document(file)

    return read


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1e-05, "😀 //"]}',
        '\ufeff{\r\n\t"a": [1e-05,\r\n\t"\\ud83d\\ude00 //"]\r\n}\r\n',
        '// remark\n{\t"a": [1e-05, /* " */ "\\ud83d\\ude00 //",],}',
        '{a: [1e-05, "\\ud83d\\ude00 //"], # remark\n}',
        "\ufeff---\r\na:\r\n- 1e-05\r\n- 😀 //\r\n---\r\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text):
    assert read(text).value == {"a": [0.00001, "😀 //"]}


def test_keys_dates_and_what_json_lacks_stay_text(read):
    document = read("on: 2024-01-31\n007: .inf\n1.10: !!str 5\nnull: no\n")
    assert document.value == {"on": "2024-01-31", "007": ".inf", "1.10": "5", "null": False}
    assert (document.spelling(("null",)), document.spelling(("1.10",))) == ("no", None)


def test_merges_keep_their_places_and_aliases_share_nothing(read):
    document = read("a: &a\n  x: [1]\n  y: 1\nb: &b {y: 2, z: 2}\nc:\n  z: 3\n  <<: [*a, *b]\n")
    assert document.value["c"] == {"x": [1], "y": 1, "z": 3}
    assert document.value["c"]["x"] is not document.value["a"]["x"]
    assert document.locate(("c", "y")).endswith(":3: c.y")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1,\n"a": 2}', ":2: the key 'a' is given twice"),
        ("a: 1\na: 2\nb: 1\nb: 2", "(?s):2: the key 'a'.*:4: the key 'b'"),
        ('{"a": 1\n"b": 2}', ":2: not valid JSON"),
        ("a:\n\tb: 1", ":2: the line is indented with a tab"),
        ('a: 1\npassword: "hunter2\nb: 2\n', "(?s):2: .*Close the quote"),
        ("password: *hunter2", "names no anchor"),
        ("password: !hunter2", "YAML tag"),
        ("a: !!python/name:os.getcwd", "YAML tag"),
        ("a: &a [*a]", "names no anchor"),
        ("a: 1\n---\nb: 1", ":2: a second YAML document"),
        ("a:\n\u00a0\u00a0b: 1", ":2: the key starts with a no-break space"),
        ("a: 1\nb: é".encode("cp1252"), ":2: the file is not UTF-8"),
        ("```yaml\na: 1\n```", ":1: the line is a Markdown code fence"),
        ("a:\u00a01\nb: 2", ":1: a no-break space"),
        ("a: 1".encode("utf-16"), "not UTF-8"),
        ("a: 1".encode("utf-16-le"), "UTF-8"),
        ('{"a": "\\ud800"}', ":1: a: .*surrogate"),
    ],
)
def test_a_broken_file_gets_its_cause_and_line(read, text, message):
    with pytest.raises(UnreadableFile, match=message) as caught:
        read(text)
    assert "hunter2" not in str(caught.value)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "task.yaml").touch()
    with pytest.raises(UnreadableFile, match=r"Did you mean 'task\.yaml'"):
        read_document(tmp_path / "task.yml")


CAPPED = """
import resource, sys
from pacenote import errors
from pacenote._core import taskfile
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    taskfile.load(sys.argv[1])
except errors.UnreadableFile as error:
    print(error)
"""
EXCESSES = {
    "size": lambda: "#" * 2**25,
    "json depth": lambda: "[" * 10**5,
    "yaml depth": lambda: "a: " + "[" * 10**5,
    "depth by aliases": lambda: "- &0 x\n" + "".join(f"- &{n + 1} [*{n}]\n" for n in range(200)),
    "values": lambda: "[" + "[]," * 5_000_000 + "]",
    "aliases": lambda: "- &0 x\n" + "".join(f"- &{n + 1} [{f'*{n},' * 9}]\n" for n in range(20)),
    "aliased text": lambda: f"- &a {'x' * 10**6}\n" + "- *a\n" * 10**4,
    "merges": lambda: (
        "- &a\n" + "".join(f"  k{n}: 1\n" for n in range(10**4)) + "- <<: *a\n" * 10**4
    ),
}


@pytest.mark.parametrize("excess", EXCESSES)
def test_input_past_a_limit_is_refused_within_capped_memory_and_time(tmp_path, excess):
    file = tmp_path / "task.yaml"
    file.write_text(EXCESSES[excess]())
    command = [sys.executable, "-c", CAPPED, file]
    assert (
        "the limit of" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": 1, "b": null}', {"a": 1, "b": None}),
        ("{a: 1, b: x}", {"a": 1, "b": "x"}),
        ("a: x=1", {"a": "x=1"}),
        ("a=1, b=x,y,c=http://h/?q=1", {"a": "1", "b": "x,y", "c": "http://h/?q=1"}),
        (str({"a": None, "b": (True, "it's\\")}), {"a": None, "b": [True, "it's\\"]}),
        (r"{'a': '^\d', 'b': true}", {"a": r"^\d", "b": True}),
        ("{'a': 'it''s'}", {"a": "it's"}),
        (" ", {}),
    ],
)
def test_arguments_in_each_notation(text, expected):
    assert template_args(text, None) == expected


def test_inline_arguments_replace_the_files_by_name(tmp_path):
    (tmp_path / "args.yaml").write_text("a: {x: 1}\nb: 2\n")
    assert template_args("a: {y: 1}", str(tmp_path / "args.yaml")) == {"a": {"y": 1}, "b": 2}


@pytest.mark.parametrize("text", ["word", "[1]", "{a", "a: \udcff"])
def test_bad_arguments_name_the_option(text):
    with pytest.raises(UnreadableFile, match="--task-args"):
        template_args(text, None)


DATA = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, database=None)
@given(DATA, st.booleans())
def test_data_survives_both_notations_and_keeps_its_line(read, data, escaped):
    whole = {"data": data, "last": 1}
    for text in (json.dumps(whole, indent="\t", ensure_ascii=escaped), yaml.safe_dump(whole)):
        document = read(text)
        assert document.value == whole
        line = text.count("\n", 0, text.rindex("last")) + 1
        assert document.locate(("last",)).endswith(f":{line}: last")


PIECES = [
    *"{}[],:-?#|>'\"\\ \t\n\r\0é\x85\ufeff",
    *(": ", "- ", "\n  ", '"a"', "a", "1", "0x", "1e9999", "1:2", "&a ", "*a", "<<: ", "---\n"),
    *("!!int ", "!!bool ", "!!float ", "!!map ", "//", "/*", "*/", "\\ud83d", "\\ude00", "null"),
]


@settings(derandomize=True, deadline=None, max_examples=600, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_plain_data_or_a_located_refusal(read, text):
    try:
        document = read(text)
    except UnreadableFile as error:
        assert all("späc e.yaml" in problem.where for problem in error.problems)
    else:
        encoded = json.dumps(document.value, allow_nan=False, ensure_ascii=False).encode()
        assert json.loads(encoded) == document.value
        assert "späc e.yaml:" in document.locate(("a", 0))
