"""What requests are called, and that the names are few, short and free of secrets."""

import random
import string
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote._core.load.folding import folded
from pacenote._core.load.request_names import RequestNamer
from pacenote._core.records.rows import KeptNames
from pacenote._core.sent_requests import SentRequest
from pacenote.scenario import Scenario

WORDS = """v2.1 v3 v1beta1 2.0 oauth2 s3 ec2tokens os-server-groups OS-EC2 OS-OAUTH1 k8s sha256
    x509 base64 detail @me getUserById ListObjectsV2 index.html jquery.min.js .well-known
    security_group_rules OS%3A%3ANova%3A%3AServer %D0%BA%D0%BD%D0%B8%D0%B3%D0%B8 decade
    application_credentials os-volume_attachments subscriptions strengths""".split()  # noqa: SIM905


def random_name(owner):
    return Scenario({"owner_id": str(owner)}).generate_random_name()


ids = st.one_of(
    st.integers().map(str),
    st.uuids().map(str),
    st.uuids().map(lambda each: each.hex),
    st.uuids().map(lambda each: str(each).upper()),
    st.uuids().map(lambda each: f"AUTH_{each.hex}"),
    st.uuids().map(random_name),
    st.binary(min_size=4, max_size=40).map(bytes.hex),
    st.integers(0).map("user-{}".format),
    st.dates().map(str),
    st.ip_addresses(v=4).map(str),
)
segments = st.one_of(
    st.sampled_from(WORDS).map(lambda word: (word, word)),
    st.tuples(ids, st.sampled_from(["", ".json", ".tar.gz", ".mp4", ":cancel"])).map(
        lambda pair: (pair[0] + pair[1], "{id}" + pair[1])
    ),
    st.sampled_from(["ann@example.org", "a.b%40example.co.uk"]).map(lambda each: (each, "{id}")),
)


def names_of(*urls, namer=None):
    requests = [SentRequest(None, "GET", url, 1.0) for url in urls]
    names, positions = (namer or RequestNamer()).number(requests)
    return [names[position][0] for position in positions]


@given(
    st.lists(st.lists(segments, max_size=4), min_size=1, max_size=5),
    st.sampled_from(["", "?page=2", "?next=/a/1?b", ";jsessionid=A1"]),
)
def test_ids_are_folded_and_words_stay(paths, ending):
    urls = ["http://10.0.0.1:80/" + "/".join(s for s, _ in path) + ending for path in paths]
    assert names_of(*urls) == ["GET /" + "/".join(s for _, s in path) for path in paths]


@given(st.lists(st.text("0123456789abcdefv-./\n", max_size=14), min_size=1, max_size=4))
def test_the_quick_way_never_changes_a_name(parts):
    path = "/" + "/".join(parts)
    assert names_of(f"http://shop{path}") == [f"GET {folded(path)}"]


@pytest.mark.parametrize("extra", ["", "-_"])
@pytest.mark.parametrize("length", [16, 22, 43])
def test_nearly_all_random_ids_are_folded(length, extra):
    choices, alphabet = random.Random(0).choices, string.ascii_letters + string.digits + extra
    urls = ["http://shop/" + "".join(choices(alphabet, k=length)) for _ in range(2000)]
    assert names_of(*urls).count("GET /{id}") > 1970


def test_a_worker_does_not_remember_every_url():
    namer, letters = RequestNamer(), str.maketrans(string.digits, "aeioulmnrs")
    namer.kept = KeptNames(automatic_full=True)

    def memory_after(first):
        names_of(
            *(f"http://shop/{n}".translate(letters) for n in range(first, first + 9000)),
            namer=namer,
        )
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        sizes = [memory_after(first) for first in range(0, 36_000, 9000)]
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 100_000


def test_a_flood_of_names_crowds_out_none_that_matter(visit):
    visited = visit(
        """
        word = str(n).translate(str.maketrans("0123456789", "aeioulmnrs"))
        web.get("/steady")
        web.get(f"/wiki/{word}")
        if n > 380:
            web.get("/", name=f"page {n}")
        if n == 250:
            web.get("/", name="given late")
        if n > 880:
            web.get("/judged?status=500")
            web.get("/", name="judged too")
        """,
        "--workers",
        2,
        runner={"constant": {"times": 900, "concurrency": 2}},
        sla={
            "failure_rate": {"requests": {"GET /judged": {"max": 50}}},
            "max_percentiles": {"requests": {"judged too": {"p50": 60}}},
        },
        code=2,
    )
    counts = visited.counts
    assert len(counts) == 200 + 500 + 2 + 1
    assert sum(counts.values()) == 2 * 900 + 520 + 1 + 40
    kept = ("GET /steady", "given late", "GET /judged", "judged too")
    assert [counts[name] for name in kept] == [900, 1, 20, 20]
    assert "20 of 20 requests 'GET /judged' failed" in visited.details["failure_rate"]
    assert "(other requests) has those whose names came too late" in visited.output
    assert len(visited.output.splitlines()) < 40


def test_names_are_short_and_hold_no_secret(visit, pacenote):
    visited = visit(
        """
        masking.register("open-Se5ame", "Tango/12345678/whiskey-foxtrot", "4711:whiskey")
        web.get("/door/open-Se5ame?key=hush-hush")
        web.get("/", name="try open-Se5ame")
        web.post("/hooks/Tango/12345678/whiskey-foxtrot")
        web.post("/bot/4711:whiskey")
        web.get("/word" * 500)
        web.get("/", name="n" * 500)
        """
    )
    names = list(visited.requests)
    assert names[:4] == ["GET /door/***", "try ***", "POST /hooks/***", "POST /bot/***"]
    assert [len(name) for name in names[4:]] == [200, 200]
    stored = b"".join(each.read_bytes() for each in pacenote.home.glob("results.sqlite*"))
    assert not any(secret in stored for secret in (b"open-Se5ame", b"whiskey", b"hush"))
