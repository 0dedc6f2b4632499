"""JUnit cases are told apart by their names alone."""

import json
from xml.etree import ElementTree

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacenote._core.reports.junit import junit
from pacenote.compat.reports.reading import read_runs


def titled(files, titles, **task):
    path = files.write(*[[1]] * len(titles), **task)
    report = json.loads(path.read_text())
    for subtask, title in zip(report["tasks"][0]["subtasks"], titles, strict=True):
        subtask["title"] = title
    path.write_text(json.dumps(report))
    return read_runs(str(path))[0]


def names(runs, tag="testcase"):
    return [each.get("name") for each in ElementTree.fromstring("".join(junit(runs))).iter(tag)]


def test_names_come_from_titles_and_repeats_are_numbered(files):
    run = titled(files, ["small", "large", "small", "", "Shop.buy"])
    assert names([run]) == ["buy (small)", "buy (large)", "buy (small) #2", "buy", "buy #2"]


def test_several_runs_in_one_file(files):
    runs = [titled(files, ["a"], title="Nightly", status="crashed") for _ in range(2)]
    assert names(runs) == ["buy (a)", "status", "buy (a) #2", "status #2"]
    assert names(runs, "testsuite") == ["Nightly", "Nightly #2"]


def test_a_number_is_not_one_that_a_name_has_already(files):
    run = files.run(*(files.workload([1], name=f"Shop.{each}") for each in ("a", "a #2", "a")))
    assert names([run]) == ["a", "a #2", "a #3"]


def test_titles_that_masking_makes_alike(files):
    run = titled(files, ["at https://ann:first-one@shop", "at https://ann:second-one@shop"])
    assert names([run]) == ["buy (at https://***@shop)", "buy (at https://***@shop) #2"]


@settings(
    derandomize=True, deadline=None, database=None, max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)  # fmt: skip
@given(st.lists(st.sampled_from(["\0", "\\x00", "a b", "a\tb", "a\n b", "<", "&lt;"]), max_size=8))
def test_titles_that_xml_makes_alike(files, titles):
    found = {" ".join(name.split()) for name in names([titled(files, ["a b", *titles])])}
    assert len(found) == len(titles) + 1
