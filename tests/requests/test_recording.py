"""Each request becomes a sample of the iteration that made it, and of no other."""

import os
import signal
import time

import numpy as np
import psutil
import pytest


def names(visited):
    return {n: sorted(each["name"] for each in own) for n, own in visited.by_iteration().items()}


def test_a_sample_has_its_status_times_and_size(visit):
    visited = visit(
        """
        web.get(f"/items/{n}?size={100 * n}&wait=0.02")
        for _ in range(n - 1):
            web.post(f"/pay?status={503 if n == 3 else 201}", name="pay")
        web.get("/gone?status=404").failed = False
        """,
        times=3,
    )
    assert visited.counts == {"GET /items/{id}": 3, "GET /gone": 3, "pay": 3}
    assert visited.requests["GET /items/{id}"].size == 600
    assert visited.requests["GET /gone"].stats.failed == 0
    statuses = [(each.status, each.count, each.failed) for each in visited.requests["pay"].statuses]
    assert statuses == [(503, 2, 2), (201, 1, 0)]

    samples = visited.run.samples(0)
    assert samples.request_names == list(visited.requests)
    items, pay = samples.requests("GET /items/{id}"), samples.requests("pay")
    assert items.size.tolist() == [100, 200, 300]
    assert all(items.first_byte >= 0.02) and all(items.first_byte <= items.duration)
    assert all(items.duration < samples.column("duration"))
    assert samples.column("number")[pay.row].tolist() == [2, 3, 3]
    assert pay.failed.tolist() == [False, True, True]
    assert all(pay.offset >= 0.02)
    assert len(samples.requests("other").status) == 0
    in_order = [each["name"] for each in visited.by_iteration()[2]]
    assert in_order == ["GET /items/{id}", "pay", "GET /gone"]


THREADS = """
    thread = threading.Thread(target=lambda: web.get("/", name=f"a{n}"))
    thread.start()
    with ThreadPoolExecutor(2) as pool:
        pool.submit(web.get, "/", name=f"b{n}").result()
    thread.join()
    web.get("/", name=f"c{n}")
"""
THREAD_POOL = """
    from multiprocessing.pool import ThreadPool

    with ThreadPool(2) as pool:
        pool.map(lambda letter: web.get("/", name=f"{letter}{n}"), "abc")
"""
TASKS = """
    async def nested():
        await asyncio.create_task(aweb.get("/", name=f"a{n}"))

    await asyncio.gather(nested(), asyncio.to_thread(web.get, "/", name=f"b{n}"))
    await aweb.get("/", name=f"c{n}")
"""


@pytest.mark.parametrize("body", [THREADS, THREAD_POOL, TASKS], ids=["threads", "pool", "tasks"])
def test_those_of_its_threads_tasks_and_jobs_are_its_own(visit, body):
    visited = visit(body, "--workers", 2, runner={"constant": {"times": 24, "concurrency": 6}})
    assert names(visited) == {n: [f"a{n}", f"b{n}", f"c{n}"] for n in range(1, 25)}
    samples = visited.run.samples(0)
    assert samples.column("number")[samples.requests("b17").row].tolist() == [17]


def test_a_thread_that_outlives_its_iteration_adds_to_no_other(visit, shop):
    visited = visit(
        """
        def later():
            go.wait()
            with ThreadPoolExecutor(1) as pool:
                pool.submit(web.get, "/late").result()
            web.get("/late")

        if n == 1:
            Visit.go = go = threading.Event()
            Visit.thread = threading.Thread(target=later)
            Visit.thread.start()
        else:
            Visit.go.set()
            Visit.thread.join()
            web.get("/own")
        """,
        times=2,
    )
    assert shop.seen.count("/late") == 2
    assert names(visited) == {1: [], 2: ["GET /own"]}
    assert "2 requests came from no running iteration" in visited.output


def test_a_stream_that_is_never_entered_fails_its_iteration(visit):
    assert "stream() was called but never entered" in visit("web.stream('GET', '/')", code=2).output


@pytest.mark.parametrize("call", ["web.get", "await aweb.get"])
def test_one_that_hangs_until_the_timeout_has_failed(visit, call):
    visited = visit(
        f"{call}('/first'); {call}('/pay', params={{'wait': 60 * (n == 2)}})",
        runner={"serial": {"times": 3, "timeout": 1.5}},
        sla={
            "failure_rate": {"max": 100},
            "max_percentiles": {"requests": {"GET /pay": {"p100": 0.5}}},
        },
        code=2,
    )
    first, hung = visited.by_iteration()[2]
    assert (first["failed"], hung["failed"]) == (False, True)
    assert (hung["status"], hung["first_byte"]) == (0, None)
    assert 0.5 < hung["duration"] <= 1.5
    assert visited.counts == {"GET /first": 3, "GET /pay": 3}
    assert "no answer x1" in visited.output


def test_so_has_one_that_its_iteration_does_not_wait_for(visit):
    visited = visit(
        """
        threading.Thread(target=web.get, args=("/slow?wait=0.6",)).start()
        time.sleep(0.3)
        """
    )
    ((request,),) = visited.by_iteration().values()
    assert (request["failed"], request["status"]) == (True, 0)
    assert request["duration"] <= visited.result.summary.duration.max


def test_so_has_one_that_is_under_way_at_an_abort(pacenote, write_visit, shop):
    task = pacenote.write("task.json", write_visit("web.get('/pay?wait=60')"))
    process = pacenote.spawn("task", "start", task)
    pacenote.wait_until(lambda: shop.seen)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    (request,) = pacenote.last_run().workloads[0].summary.requests
    assert (request.stats.failed, request.first_byte) == (1, None)
    assert request.stats.max > 0.5


def test_ctrl_z_is_not_charged_to_a_request(pacenote, write_visit, shop):
    task = pacenote.write("task.json", write_visit("web.get('/pay?wait=1')", times=2))
    process = pacenote.spawn("task", "start", task, process_group=0)
    pacenote.wait_until(lambda: shop.seen)
    os.killpg(process.pid, signal.SIGTSTP)
    workers = psutil.Process(process.pid).children()
    pacenote.wait_until(lambda: all(w.status() == psutil.STATUS_STOPPED for w in workers))
    time.sleep(3)
    os.killpg(process.pid, signal.SIGCONT)
    assert process.wait(60) == 0
    requests = pacenote.last_run().samples(0).requests("GET /pay")
    assert requests.status.tolist() == [200, 200]
    assert np.all(requests.duration < 3) and np.all(np.abs(requests.offset) < 1)


def test_a_warm_up_is_left_out(visit):
    visited = visit(
        "web.get(f'/?status={500 if n < 3 else 200}')",
        runner={"serial": {"times": 3, "warmup": {"times": 2}}},
        sla={"failure_rate": {"requests": {"GET /": {"max": 0}}}},
    )
    assert visited.counts == {"GET /": 3}
    assert visited.run.samples(0, everything=True).requests("GET /").failed.sum() == 2
