"""No two running iterations hold one row, user or value, and each comes back after its end."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

from pacenote import scenario, testing, types

WITNESS = runpy.run_path(str(Path(__file__).with_name("witness.py")))

MORE_PLUGINS = """
    import asyncio, os, threading, time
    from pacenote import context, scenario, types, users

    def log(text):
        with open("log", "a") as file:
            file.write(text + "\\n")

    @context.configure(name="crowd", order=1)
    class Crowd(context.Context):
        config: dict

        def setup(self):
            ids = self.config.get("ids") or range(self.config["size"])
            users.publish(self.context, [users.Identity(id=n) for n in ids])
            self.context["user_choice_method"] = self.config.get("choice", "exclusive")

    class Seats(types.Lease):
        def release(self, value):
            log(f"release {value}")
            if value == "broken":
                raise OSError("no answer")

    class AsyncSeats(types.Lease):
        async def release(self, value):
            await asyncio.sleep(0.001)
            log(f"release {value}")

    @types.configure(name="seat")
    class Seat(types.ResourceType):
        def pre_process(self, *, resource_spec: list[str], config, output_type):
            return Seats(resource_spec, name="seats")

    @types.configure(name="async_seat")
    class AsyncSeat(types.ResourceType):
        def pre_process(self, *, resource_spec: list[str], config, output_type):
            return AsyncSeats(resource_spec, name="seats")

    @scenario.configure(name="Seat.sit")
    class Sit(scenario.Scenario):
        def run(self, seat, hang: float = 0.5):
            log(f"take {seat}")
            try:
                match self.context["iteration"] % 4:
                    case 2:
                        raise ValueError
                    case 3:
                        time.sleep(hang)
            finally:
                log(f"leave {seat}")

    @scenario.configure(name="Seat.sit_async")
    class SitAsync(scenario.Scenario):
        async def run(self, seat):
            log(f"take {seat}")
            try:
                match self.context["iteration"] % 4:
                    case 2:
                        raise ValueError
                    case 3:
                        await asyncio.sleep(60)
            finally:
                await asyncio.sleep(0.02)
                log(f"leave {seat}")

    @scenario.configure(name="Seat.leave_thread")
    class LeaveThread(scenario.Scenario):
        def run(self, seat):
            log(f"take {seat}")
            threading.Timer(0.05, log, [f"leave {seat}"]).start()

    @scenario.configure(name="Row.check")
    class Check(scenario.Scenario):
        def run(self, name: str, row: dict):
            assert row["name"] == name
            raise ValueError(f"cannot log in with {row['password']}")
"""


@pytest.fixture
def server(pacenote):
    pacenote.plugin(WITNESS["PLUGINS"])
    pacenote.plugin(MORE_PLUGINS, "more.py")
    with WITNESS["witness"]() as seen:
        yield seen


def using(pacenote, server, rows, runner, order="exclusive", **args):
    pacenote.write("accounts.csv", "name\n" + "".join(f"a{n}\n" for n in range(rows)))
    row = {"$resource": {"dataset": {"path": "accounts.csv", "column": "name", "order": order}}}
    args = {"port": server.port, "account": row, **args}
    return {"scenario": {"Account.use": args}, "runner": runner}


def log_of(pacenote):
    by_seat = {}
    for line in (pacenote.folder / "log").read_text().splitlines():
        event, seat = line.split()
        by_seat.setdefault(seat, []).append(event)
    return by_seat


def test_no_account_is_held_twice_in_100_000_iterations_with_timeouts(pacenote, server):
    runner = {"constant": {"times": 100_000, "concurrency": 8, "timeout": 0.2}}
    task = using(pacenote, server, 9, runner, every=4000, hang=0.4)
    pacenote.start(task, "--workers", 2, code=2)
    (result,) = pacenote.last_run().workloads
    assert result.summary.iterations == 100_000
    assert [group.type for group in result.summary.errors] == ["Timeout"]
    assert result.summary.failed >= 25
    assert (server.clashes, len(server.last), len(server.workers)) == (0, 9, 2)


def test_the_witness_sees_rows_that_are_not_exclusive(pacenote, server):
    runner = {"constant": {"times": 2000, "concurrency": 8}}
    pacenote.start(using(pacenote, server, 9, runner, "round_robin", every=500, hang=0.1))
    assert server.clashes


def test_workloads_in_parallel_share_the_rows(pacenote, server):
    closed = using(pacenote, server, 5, {"constant": {"times": 300, "concurrency": 3}}, hold=0.002)
    rate = {**closed, "runner": {"rps": {"times": 300, "rps": 2000}}}
    subtask = {"title": "t", "run_in_parallel": True, "workloads": [closed, rate]}
    pacenote.start({"version": 2, "title": "t", "subtasks": [subtask]}, "--workers", 2)
    assert (server.clashes, len(server.last)) == (0, 5)
    subtask["workloads"] = [closed, closed]
    output = pacenote.start({"version": 2, "title": "t", "subtasks": [subtask]}, code=114).output
    assert "6 iterations run at once in parallel workloads" in " ".join(output.split())


def test_a_row_that_the_warm_up_still_holds_is_not_given_out(pacenote, server):
    runner = {"times": 200, "concurrency": 2, "timeout": 0.2, "warmup": {"times": 300}}
    task = using(pacenote, server, 2, {"constant": runner}, every=300, hang=2, hold=0.001)
    pacenote.start(task, "--workers", 2, code=None)
    assert (server.clashes, pacenote.last_run().workloads[0].summary.iterations) == (0, 200)


def test_too_few_rows_are_refused_before_anything_runs(pacenote, server):
    task = using(pacenote, server, 3, {"constant": {"times": 10, "concurrency": 4}})
    said = " ".join(pacenote.start(task, code=114).output.split())
    assert "4 iterations run at once, and each needs one of the rows of accounts.csv" in said
    assert not server.last


@pytest.mark.parametrize("workers", [1, 2])
def test_under_a_rate_a_wait_for_a_row_is_lateness(pacenote, server, workers):
    task = using(pacenote, server, 1, {"rps": {"times": 10, "rps": 1000}}, hold=0.05)
    pacenote.start(task, "--workers", workers)
    (result,) = pacenote.last_run().workloads
    assert server.clashes == 0
    assert result.summary.lateness.max > 0.4 > result.summary.duration.median
    assert "none of the rows of accounts.csv was free" in result.steps[0].bottleneck
    assert not result.steps[0].held_back


def test_arrivals_that_get_no_row_before_the_end_fail(pacenote, server):
    task = using(pacenote, server, 1, {"rps": {"duration": 0.5, "rps": 200}}, hold=0.1)
    pacenote.start(task, code=2)
    (result,) = pacenote.last_run().workloads
    assert result.summary.iterations == 100
    assert "the lack of free rows of accounts.csv" in result.summary.errors[0].messages[0][0]


def test_rows_that_never_come_back_end_the_workload(pacenote, server):
    pacenote.write(pacenote.home / "pacenote.conf", "[DEFAULT]\nresource_timeout = 1.5\n")
    runner = {"constant": {"times": 10, "concurrency": 2, "timeout": 0.1}}
    pacenote.start(using(pacenote, server, 2, runner, every=1, hang=600), "--workers", 2, code=None)
    assert "came free within 1.5 s" in pacenote.last_run().workloads[0].error.message


def test_exclusive_users(pacenote, server):
    task = {
        "scenario": {"Account.use": {"port": server.port, "every": 200, "hang": 0.3}},
        "contexts": {"crowd": {"size": 4}},
        "runner": {"constant": {"times": 1000, "concurrency": 4, "timeout": 0.2}},
    }
    pacenote.start(task, "--workers", 2, code=2)
    assert (server.clashes, len(server.last), len(server.begun)) == (0, 4, 1000)
    for config, answer in [
        ({"size": 3}, "each needs one of the users to itself"),
        ({"size": 4, "choice": "exclusiv"}, "user_choice_method to 'exclusiv'"),
    ]:
        pacenote.start({**task, "contexts": {"crowd": config}}, code=None)
        assert answer in pacenote.last_run().workloads[0].error.message


@pytest.mark.parametrize(
    ("other", "refused"), [([3, 2, 1], False), ([4, 5], False), ([1, 2], True), ([3, 4], True)]
)
def test_parallel_workloads_never_hold_one_user_twice(pacenote, server, other, refused):
    workloads = [
        {
            "scenario": {"Account.use": {"port": server.port, "hold": 0.003}},
            "contexts": {"crowd": {"ids": ids}},
            "runner": {"constant": {"times": 60}},
        }
        for ids in ([1, 2, 3], other)
    ]
    subtask = {"title": "t", "run_in_parallel": True, "workloads": workloads}
    done = pacenote.start({"version": 2, "title": "t", "subtasks": [subtask]}, code=None)
    assert server.clashes == 0
    said = " ".join(done.output.split())
    assert ("have some in common" in said) == bool(done.returncode) == refused


def test_what_is_listed_twice_is_refused(pacenote, server):
    task = {"scenario": {"Seat.sit": {"seat": {"$resource": {"seat": ["a", "b", "a"]}}}}}
    assert "One of the seats is listed twice" in pacenote.start(task, code=2).output
    task = using(pacenote, server, 0, {"serial": {"times": 1}})
    pacenote.write("accounts.csv", "name\nann\nbob\nann\n")
    assert "Rows 1 and 3 of" in pacenote.start(task, code=114).output


@pytest.mark.parametrize("name", ["Seat.sit", "Seat.sit_async", "Seat.leave_thread"])
@pytest.mark.parametrize("kind", ["seat", "async_seat"])
def test_release_follows_each_iteration_once_its_code_has_ended(pacenote, server, name, kind):
    runner = {"constant": {"times": 11, "concurrency": 2, "timeout": 0.3}}
    task = {"scenario": {name: {"seat": {"$resource": {kind: ["a", "b"]}}}}, "runner": runner}
    pacenote.start(task, "--workers", 2, code=None)
    log = log_of(pacenote)
    assert all(each == ["take", "leave", "release"] * (len(each) // 3) for each in log.values())
    assert sum(map(len, log.values())) == 33


def test_release_runs_for_an_iteration_that_had_to_be_killed(pacenote, server):
    args = {"seat": {"$resource": {"seat": ["a"]}}, "hang": 600}
    runner = {"constant": {"times": 3, "timeout": 0.2}}
    pacenote.start({"scenario": {"Seat.sit": args}, "runner": runner}, code=2)
    assert Counter(log_of(pacenote)["a"]) == {"take": 3, "leave": 2, "release": 3}


def test_a_release_that_fails_fails_the_workload(pacenote, server):
    task = {"scenario": {"Seat.sit": {"seat": {"$resource": {"seat": ["broken"]}}}}}
    said = " ".join(pacenote.start(task, code=2).output.split())
    assert "Seats.release() failed: OSError: no answer" in said


def test_arguments_share_the_leased_row_and_its_password_is_masked(pacenote, server):
    pacenote.write("u.csv", "name,password\n" + "".join(f"u{n},hush-{n}-hush\n" for n in range(9)))
    args = {
        "name": {"$resource": {"dataset": {"path": "u.csv", "column": "name"}}},
        "row": {"$resource": {"dataset": {"path": "u.csv", "order": "exclusive"}}},
    }
    runner = {"constant": {"times": 50, "concurrency": 4}}
    output = pacenote.start({"scenario": {"Row.check": args}, "runner": runner}, code=2).output
    (errors,) = pacenote.last_run().workloads[0].summary.errors
    assert (errors.type, errors.count) == ("ValueError", 50)
    assert "hush" not in output + repr(errors)


def test_a_trial_releases_even_after_an_error(tmp_path):
    class Desks(types.Lease):
        def release(self, value):
            (tmp_path / value["name"]).touch()

    @types.configure(name="leased_desk")
    class Desk(types.ResourceType):
        def pre_process(self, *, resource_spec, config, output_type):
            return Desks([{"name": "one"}, {"name": "two"}])

    class Work(scenario.Scenario):
        def run(self, desk):
            raise KeyError(desk.pop("name"))

    with pytest.raises(KeyError, match="two"):
        testing.run_iteration(Work, {"desk": {"$resource": {"leased_desk": None}}}, iteration=2)
    assert [each.name for each in tmp_path.iterdir()] == ["two"]
