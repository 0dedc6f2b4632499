"""Which iterations keep their story, and what it holds."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote import api
from pacenote._core.records.stories import thinned

JOURNEY = """
    with atomic.ActionTimer(self, "order"):
        {a}{web}.post("/orders", params={{"wait": 0.4 if n == 7 else 0}})
        states = iter(["queued", "queued", "packing", "done"])
        {kind} look():
            {a}{web}.get("/orders/1")
            return {{"status": next(states) if n == 7 else "done"}}
        {a}waiting.until{s}(look, lambda it: it["status"] == "done", limit=30, goal="it")
    {a}self.sleep_between{s}(0.6 if n == 2 else 0.001)
"""
SYNC = {"a": "", "web": "web", "kind": "def", "s": ""}
ASYNC = {"a": "await ", "web": "aweb", "kind": "async def", "s": "_async"}


@pytest.mark.parametrize("way", [SYNC, ASYNC], ids=["sync", "async"])
def test_the_slowest_of_all_workers_keep_their_course(visit, shop, pacenote, way):
    runner = {"constant": {"times": 40, "concurrency": 4}}
    stories = visit(JOURNEY.format(**way), "--workers", "2", runner=runner)

    samples = pacenote.last_run().samples(0)
    durations = dict(zip(samples.column("number"), samples.column("duration"), strict=True))
    assert [each.iteration for each in stories] == sorted(durations, key=durations.get)[:-6:-1]
    story = stories[0]
    assert story.iteration == 7 and story.duration == pytest.approx(durations[7])
    starts = dict(zip(samples.column("number"), samples.column("start"), strict=True))
    assert story.started_at == pytest.approx(starts[7], abs=1e-3)
    post, *looks = story.requests
    assert shop.seen[post.request_id][0] == "/orders?wait=0.4"
    assert (post.status, len(looks)) == (200, 4)
    assert post.start + 0.4 <= post.first_byte <= post.end <= looks[0].start
    (action,), (wait, pause) = story.actions, story.waits
    assert action.start <= post.start and wait.end <= action.end + 1e-6 <= pause.start + 2e-6
    assert [each.name for each in wait.states] == ["queued", "packing", "done"]
    assert looks[2].end <= wait.states[0].end == wait.states[1].start <= looks[3].start
    assert pause.kind == "pause" and not any(each.body for each in story.requests)


def test_a_request_is_not_shown_below_an_action_that_only_ran_beside_it(visit, pacenote):
    body = """
        async def step(name, wait):
            with atomic.ActionTimer(self, name):
                await asyncio.sleep(0.01)
                await aweb.get(f"/{name}", params={"wait": wait})
        await asyncio.gather(step("quick", 0), step("slow", 0.1))
        await step("alone", 0)
    """
    visit(body)
    rows = re.findall(r"s ( +)GET \S+/(\w+)\?\.\.\.", pacenote("task", "detailed").stdout)
    assert {name: len(indent) for indent, name in rows} == {"quick": 1, "slow": 1, "alone": 3}


def test_a_journeys_wait_shows_the_word_that_it_watches(pacenote, shop):
    shop.bodies["job"] = b'{"job": {"phase": "queued"}}'
    until = {"json": {"$.job.phase": "done"}, "deadline": 0.2}
    steps = [{"get": f"{shop.url}/?body=job", "until": until}]
    pacenote.start({"scenario": {"Http.journey": {"steps": steps}}}, code=2)
    (story,) = pacenote.last_run().stories(0)
    assert [each.name for each in story.waits[0].states] == ["queued"] and story.waits[0].failed


def test_a_common_failure_leaves_room_for_rare_ones(visit):
    body = """
        if n == 398:
            raise KeyError(n)
        web.get(f"/items/{n}", params={"status": 404 if n == 399 else 503}).raise_for_status()
    """
    stories = visit(
        body, "--workers", "2", code=2, runner={"constant": {"times": 400, "concurrency": 2}}
    )
    assert {398, 399} <= {each.iteration for each in stories}
    assert len(stories) <= 5 + 3 + 2


def test_failures_that_all_differ_are_bounded(visit, everything):
    body = """
        word = "".join(chr(97 + int(digit)) for digit in str(n))
        raise type(f"Error{n % 300}", (Exception,), {})(word * 500)
    """
    stories = visit(body, times=600, code=2)
    assert 50 <= len(stories) <= 55
    assert max(len(each.error) for each in stories) <= 2000


def test_a_long_iteration_keeps_its_ends_its_slowest_and_its_failure(visit, shop):
    body = """
        special = {700: {"wait": 0.3}, 900: {"status": 500, "body": "why"}}
        for at in range(1500):
            web.get(f"/{at}", params=special.get(at))
            with atomic.ActionTimer(self, "step"):
                waiting.until(lambda: True, limit=1)
        raise ValueError
    """
    shop.bodies["why"] = b"out of stock"
    (story,) = visit(body, code=2)
    kept = {int(each.url.split("/")[-1].split("?")[0]): each for each in story.requests}
    assert {0, 700, 900, 1499} <= kept.keys() and kept[900].body == "out of stock"
    assert all(each.request_id == f"req-{at + 1}" for at, each in kept.items())
    for name in ("requests", "actions", "waits"):
        assert len(getattr(story, name)) <= 200
        assert len(getattr(story, name)) + story.omitted[name] == 1500


@pytest.mark.parametrize("call", ["web", "await aweb"])
def test_an_iteration_that_times_out_shows_what_it_was_waiting_for(visit, call):
    body = f"""
        {call}.get("/first")
        with atomic.ActionTimer(self, "stuck"):
            {call}.get("/second", params={{"wait": 30}})
    """
    runner = {"constant": {"times": 1, "timeout": 0.6}}
    args = {"item": {"$resource": {"generate": "uuid"}}}
    (story,) = visit(body, code=2, runner=runner, parameters="item", args=args)
    assert (story.error_type, len(story.values["item"])) == ("Timeout", 36)
    first, second = story.requests
    assert (first.request_id, second.status, second.end) == ("req-1", 0, pytest.approx(0.6))
    assert story.actions[0].failed and story.where == f"plugins.py:{visit.line_of('/second')}"


def test_an_aborted_run_keeps_its_stories(visit):
    body = """
        import os, signal
        web.get("/first")
        if n == 2:
            os.kill(os.getppid(), signal.SIGTERM)
            waiting.until(lambda: "pending", lambda state: False, limit=60)
    """
    cut, whole = visit(body, times=5, code=143)
    assert (cut.error_type, cut.requests[0].request_id, whole.failed) == ("Aborted", "req-2", False)
    assert [(each.name, each.end) for each in cut.waits[0].states] == [("pending", cut.end)]


def test_a_run_that_is_killed_has_the_stories_of_its_failures(pacenote):
    runner = {"rps": {"rps": 20, "duration": 60}}
    task = {"scenario": {"Dummy.dummy_exception": {}}, "runner": runner}
    process = pacenote.spawn("task", "start", pacenote.write("task.json", task))
    assert any("started" in line for line in process.stdout)
    pacenote.wait_until(lambda: pacenote.last_run().stories(0))
    process.kill()
    process.wait()
    assert "DummyScenarioException at task.json:1" in pacenote("task", "detailed").output


def test_a_warm_up_and_the_steps_of_a_search_keep_a_few(visit, pacenote, everything):
    search = {"start": 20, "max_rps": 80, "duration": 0.3, "warmup": {"times": 10}}
    body = "web.get('/', params={'status': 500 if n <= 10 else 200}).raise_for_status()"
    stories = visit(body, runner={"find_limit": search}, sla={"max_avg_duration": 5})
    steps = pacenote.last_run().workloads[0].steps
    counts = Counter(each.step for each in stories)
    assert steps[stories[0].step].counted and counts.pop(stories[0].step) == 5
    assert len(counts) == len(steps) - 1 and max(counts.values()) <= 2
    assert all(each.failed == (each.step == 0) for each in stories)
    assert all("in the warm-up" in text for text in everything()[:2])


def test_each_entry_of_a_mix_keeps_its_slowest(pacenote):
    mix = [
        {"name": "slow", "weight": 1, "scenario": {"Dummy.dummy": {"sleep": 0.02}}},
        {"name": "quick", "weight": 1, "scenario": {"Dummy.dummy": {}}},
    ]
    subtask = {"title": "mix", "mix": mix, "runner": {"serial": {"times": 20}}}
    pacenote.start({"version": 2, "title": "mix", "subtasks": [subtask]})
    run = pacenote.last_run()
    assert [each.entry for each in run.stories(0)] == ["slow"] * 5 + ["quick"]
    assert run.stories(run.workloads[0].entries["quick"]) == run.stories(0)[5:]


def test_the_user_and_the_values_are_those_that_the_iteration_got(pacenote):
    pacenote("init", ".")
    pacenote("--plugin-paths", "library.py", "task", "start", "task.yaml")
    run = pacenote.last_run()
    (resolution,) = run.workloads[0].resolutions
    ids = {match.projects[0]: match.id for match in resolution.matches}
    assert len(run.stories(0)) == 5
    for story in run.stories(0):
        assert story.user == f"{story.project}-reader"
        assert story.values == {"document": ids[story.project]}


def test_stories_reach_the_terminal_the_page_and_another_store(
    visit, shop, pacenote, everything, monkeypatch
):
    shop.bodies["why"] = b"<script>alert(1)</script>\x1b[2J sold out"
    body = (
        "web.get('/<b>', params={'status': 200 + 300 * (n > 8), 'body': 'why'}).raise_for_status()"
    )
    stories = visit(body, times=10, code=2)
    detailed, page, _ = everything()
    for story in stories:
        assert f"  {story.requests[0].request_id}\n" in detailed
        assert f">{story.requests[0].request_id}<" in page
    assert "sold out" in detailed and "\x1b" not in detailed + page
    assert "sold out" in page and "<script>alert" not in page
    shown = json.loads(pacenote("task", "detailed", "--json").stdout)["workloads"][0]["stories"]
    assert [each["iteration"] for each in shown] == [each.iteration for each in stories]

    monkeypatch.setenv("PACENOTE_HOME", str(pacenote.folder / "other"))
    (imported,) = api.import_tasks(str(pacenote.folder / "report.json"))
    run = api.load_run(imported.uuid)
    assert run.stories(0) == stories
    run.close()

    exported = json.loads((pacenote.folder / "report.json").read_text())
    (own,) = (each for each in exported["info"]["pacenote"].values() if "stories" in each)
    own["stories"][0]["requests"][0]["body"] = "password=tulip"
    pacenote("task", "report", pacenote.write("edited.json", exported), "--out", "edited.html")
    assert "password=***" in (pacenote.folder / "edited.html").read_text()
    own["stories"][0]["end"] = "soon"
    refused = pacenote("task", "import", pacenote.write("edited.json", exported), code=1)
    assert "does not hold results" in refused.stderr and "end" in refused.stderr


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 9)), max_size=80), st.integers(5, 40))
def test_thinning_keeps_the_order_the_ends_the_slowest_and_the_first_failure(weights, most):
    places = range(len(weights))
    kept = list(thinned(places, most, weights.__getitem__))
    assert kept == sorted(set(kept)) and len(kept) == min(most, len(weights))
    failed = [place for place in places if weights[place][0]]
    assert {*places[:1], *places[-1:], *failed[:1]} <= set(kept)
    assert max([0, *(weights[it][1] for it in kept)]) == max([0, *(time for _, time in weights)])


def test_rare_answers_are_kept_also_if_a_cleanup_follows_them(visit, shop):
    shop.bodies = {"common": b"quota exceeded", "rare": b'{"disk": "full", "secret": "Tr0ub4dor3"}'}
    body = """
        asked = {20: {"status": 409}, 21: {"body": "rare"}}.get(n, {})
        try:
            assert web.get("/", params={"status": 500, "body": "common"} | asked).ok
        finally:
            web.get("/cleanup")
    """
    first = {each.iteration: each.requests[0] for each in visit(body, times=25, code=2)}
    assert (first[20].status, first[21].body) == (409, '{"disk": "full", "secret": "***"}')
