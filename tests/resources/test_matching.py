"""Never the wrong resource: the rules that pick one record for a spec."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import types
from pacenote.errors import ResourceError
from pacenote.types import AmbiguousMatch, Candidate, Matcher, NoMatch


def choose(spec, *names, versioned=True, project=""):
    candidates = [
        each if isinstance(each, Candidate) else Candidate(id=f"id{at}", name=each)
        for at, each in enumerate(names)
    ]
    return Matcher(spec, "image", versioned=versioned).choose(candidates, project)


@pytest.mark.parametrize(
    ("spec", "names", "winner", "how"),
    [
        ("cirros", ["cirros-0.6.2", "cirros", None], "cirros", "exact"),
        ("a (b)", ["a (b)", "a b"], "a (b)", "exact"),
        ("c++ [", ["c++ ["], "c++ [", "exact"),
        ("ubuntu:22.04,lts", ["ubuntu:22.04,lts"], "ubuntu:22.04,lts", "exact"),
        ("id1", ["a", "b"], "b", "exact"),
        ({"id": "id0"}, [None, "b"], None, "exact"),
        (
            "Ubuntu",
            ["Windows-not-Ubuntu", "Ubuntu 24.04"],
            "Ubuntu 24.04",
            "first words of the name",
        ),
        ("Fedora 4", ["Fedora 41", "Fedora 4 x"], "Fedora 4 x", "first words of the name"),
        ({"name": "^cirros.*-disk$"}, ["cirros-1-disk", "x"], "cirros-1-disk", "name as a pattern"),
        ({"name": "Ubu.*"}, ["not-Ubuntu", "Ubuntu"], "Ubuntu", "name as a pattern"),
        ({"regex": "ros"}, ["cirros", None, "x"], "cirros", "regex"),
        ({"regex": "c"}, ["c-0.9.0", "c-0.10.0"], "c-0.10.0", "regex, highest of 2 versions"),
        ({"regex": "c"}, ["c10", "c9", "c9.5"], "c10", "regex, highest of 3 versions"),
        (
            {"regex": "c"},
            ["c-1-x86_64", "c-2-x86_64"],
            "c-2-x86_64",
            "regex, highest of 2 versions",
        ),
    ],
)
def test_the_match_and_how_it_is_shown(spec, names, winner, how):
    found, said = choose(spec, *names)
    assert (found.name, said) == (winner, how)


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("Ubuntu", ["Windows-not-Ubuntu"]),
        ("Fedora 4", ["Fedora 41"]),
        ("cirros", ["Cirros"]),
        ("m1.tiny", ["m1xtiny"]),
        ({"name": "id0"}, ["a"]),
        ({"id": "id0", "name": "b"}, ["a", "b"]),
        ({"name": "a", "regex": "z"}, ["a"]),
        ({"regex": "a"}, [Candidate(id="1", name="a", unlisted=True)]),
    ],
)
def test_what_must_not_match(spec, names):
    with pytest.raises(NoMatch):
        choose(spec, *names)


@pytest.mark.parametrize(
    "names",
    [
        ["c-1-disk", "c-2-kernel"],
        ["c-1-i386", "c-1-i686"],
        ["c-1-x86_64", "c-1-x86_32"],
        ["c-arm32", "c-arm64"],
        ["c 32-bit", "c 64-bit"],
        ["c-10G", "c-20G"],
        ["c-22.04", "c-22.4"],
        ["c-2", "c-2", "c-1"],
        ["c-1f3a9c2e", "c-2f3a9c2e"],
    ],
)
def test_names_that_differ_in_more_than_a_version_are_ambiguous(names):
    with pytest.raises(AmbiguousMatch) as error:
        choose("c", *names)
    assert repr(names[0]) in str(error.value)
    assert repr(names[1]) in str(error.value)


def test_accurate_and_unversioned_types_take_no_highest_version():
    with pytest.raises(AmbiguousMatch):
        choose({"regex": "c", "accurate": True}, "c-1", "c-2")
    with pytest.raises(AmbiguousMatch):
        choose({"regex": "c"}, "c-1", "c-2", versioned=False)


def test_a_near_miss_is_suggested_and_not_taken():
    with pytest.raises(NoMatch, match=r"Did you mean 'm1\.tiny'"):
        choose("m1.tin", "m1.tiny", "m1.small", versioned=False)
    with pytest.raises(NoMatch):
        choose("m1", "m1.tiny", versioned=False)


def test_a_projects_own_wins_and_equals_are_listed_with_owners():
    twins = [Candidate(id="1", name="a", owner="p"), Candidate(id="2", name="a", owner="q")]
    assert choose("a", *twins, project="q")[0].id == "2"
    with pytest.raises(AmbiguousMatch, match=r"id 1, owner p.*id 2, owner q"):
        choose("a", *twins, project="r")


def test_text_that_is_one_records_name_and_anothers_id_is_ambiguous():
    with pytest.raises(AmbiguousMatch):
        choose("id0", "a", "id0")


def test_an_unusable_record_is_named_and_never_silently_passed_over():
    queued = Candidate(id="1", name="c-2", owner="p", unusable="queued")
    with pytest.raises(NoMatch, match=r"'c-2' \(id 1, owner p\) is queued"):
        choose("c-2", queued, "c-2.1")
    found, how = choose("c", queued, "c-1")
    assert found.name == "c-1"
    assert how.endswith("is queued")
    assert choose("c-2", queued, "c-2", project="p")[1].endswith("is queued")


@pytest.mark.parametrize(
    ("regex", "said"),
    [
        ("cirros(", "not a valid regex"),
        ("*cirros", r"write \.\* rather"),
        ("((a{1000}){1000}){1000}", "too large"),
        ("(a|aa)+$", "took more than"),
    ],
)
def test_a_bad_regex_gets_a_plain_message(regex, said):
    with pytest.raises(ResourceError, match=said):
        choose({"regex": regex}, "a" * 200 + "!")


@given(st.lists(st.text(min_size=1, max_size=8), min_size=1, max_size=6, unique=True))
def test_an_exact_name_always_wins(names):
    found, how = choose({"name": names[0]}, *reversed(names))
    assert (found.name, how) == (names[0], "exact")


@given(st.lists(st.tuples(*[st.integers(0, 120)] * 3), min_size=2, max_size=6, unique=True))
def test_the_highest_version_wins_in_any_order(versions):
    name = "cirros-{}.{}.{}-x86_64-disk".format
    assert choose("cirros", *(name(*each) for each in versions))[0].name == name(*max(versions))


def test_obj_from_name_and_its_relatives():
    things = [SimpleNamespace(id="1", uuid="u1", name="one"), {"id": "2", "name": "two"}]
    assert types.obj_from_name({"regex": "w"}, things, "thing") is things[1]
    assert types.obj_from_id({"id": "1"}, things, "thing") is things[0]
    assert types._id_from_name({"name": "one"}, things, "thing", id_attr="uuid") == "u1"
    assert types._name_from_id({"id": "2"}, things, "thing") == "two"
    with pytest.raises(ResourceError, match="More than one thing"):
        types.obj_from_name({"regex": "o"}, things, "thing")
    with pytest.raises(ResourceError, match="no 'name' or 'regex'"):
        types.obj_from_name({"id": "1"}, things, "thing")
