"""Runs worked out in virtual time against a made-up service, so that thousands take seconds."""

import heapq

import numpy as np

from pacenote._core.load.request_names import RequestNamer
from pacenote._core.load.request_rows import request_rows
from pacenote._core.records.results import SubtaskInfo, TaskResult, WorkloadResult
from pacenote._core.records.rows import Rows
from pacenote._core.records.task import Workload
from pacenote._core.samples import Batch, Samples, summarize
from pacenote._core.samples.packing import pack
from pacenote._core.sent_requests import SentRequest


class Simulated:
    """A run of one workload, each iteration of which has the actions in ``actions``."""

    def __init__(self, due, took, failed, *, paced, actions=None, requests=()):
        """:param requests: for each iteration, each request's name, seconds and status"""
        count, due = len(took), np.asarray(due) + 1
        start = due + 1e-5 * paced
        times = np.c_[np.arange(count) + 1, due * paced, start, np.zeros(count), start + took]
        calls = {
            (name,): np.c_[np.arange(count), np.zeros((count, 1)), each, np.zeros(count)].tobytes()
            for name, each in (actions or {}).items()
        }
        errors = [(int(row), "Down", "503", "") for row in np.flatnonzero(failed)]
        sent = _request_rows(requests, start.tolist()) if any(requests) else None
        packed = pack([Rows(1.0, times.tobytes(), b"", calls, errors, [], sent)], 0, 1.8e9, {})
        self._samples = Samples(lambda: [Batch(packed, lambda number: "")], count)
        self.task = TaskResult(
            uuid=str(id(self)), status="finished", subtasks=(SubtaskInfo(uuid="s", title=""),)
        )
        self.workloads = [
            WorkloadResult(
                uuid="w",
                subtask=0,
                position=0,
                workload=Workload(scenario="Shop.buy"),
                status="finished",
                summary=summarize(self._samples),
            )
        ]

    def samples(self, workload, *, everything=False):
        return self._samples


def _request_rows(requests, starts):
    sent = [
        SentRequest(name, "GET", "", start, end=start + took, status=status, failed=status >= 400)
        for start, own in zip(starts, requests, strict=True)
        for name, took, status in own
    ]
    return request_rows(list(map(len, requests)), sent, *RequestNamer().number(sent))


# A fault takes how far the run is (0 to 1), the moment and the usual seconds. It gives the seconds
# that the iteration takes, and whether it fails.


def healthy(progress, moment, seconds):
    return seconds, False


def slowdown(first, share, times):
    return lambda at, _, seconds: (seconds * (times if first <= at < first + share else 1), False)


def outage(first, share, times=1):
    def fault(at, moment, seconds):
        down = first <= at < first + share
        return seconds * (times if down else 1), down

    return fault


def drift(times):
    return lambda at, _, seconds: (seconds * (1 + (times - 1) * at), False)


def freeze(start, length):
    """Nothing ends for a while."""

    def fault(at, moment, seconds):
        hit = moment < start + length and moment + seconds > start
        return seconds + hit * (start + length - max(moment, start)), False

    return fault


def cold_start(extra):
    return lambda at, moment, seconds: (seconds + extra * (moment == 0), False)


def lognormal(sigma, median=0.01):
    return lambda rng, count: median * rng.lognormal(0, sigma, count)


def wandering(rng, count):
    """A level that strays by about 10%, and remembers some 50 iterations."""
    level = np.convolve(rng.normal(0, 0.02, count + 299), 0.98 ** np.arange(300), "valid")
    return 0.01 * np.exp(level + rng.normal(0, 0.05, count))


def cached(rng, count):
    """One in ten misses a cache."""
    return lognormal(0.1)(rng, count) * np.where(rng.random(count) < 0.1, 20, 1)


def at_a_rate(rng, noise, fault=healthy, *, count=1000, seconds=20, ramp=False):
    """:param ramp: the rate rises from zero, and the service slows fivefold with it"""
    progress = (np.arange(count) / count) ** (0.5 if ramp else 1)
    usual = noise(rng, count) * (1 + 4 * progress * ramp)
    due = progress * seconds
    took, failed = np.array(list(map(fault, progress, due, usual))).T
    return Simulated(due, took, failed, paced=True)


def on_a_ramp(rng, noise, fault=healthy):
    return at_a_rate(rng, noise, fault, ramp=True)


def closed(rng, noise, fault=healthy, *, count=600, lanes=4, seconds=None):
    """:param seconds: end at this time, and not at ``count``"""
    free, rows = [0.0] * lanes, []
    for number, usual in enumerate(noise(rng, 10 * count if seconds else count).tolist()):
        moment = free[0]
        if seconds and moment >= seconds:
            break
        took, failed = fault(moment / seconds if seconds else number / count, moment, usual)
        heapq.heapreplace(free, moment + took)
        rows.append((moment, took, failed))
    return Simulated(*np.array(rows).T, paced=False)


def for_a_time(rng, noise, fault=healthy):
    return closed(rng, noise, fault, count=2000, lanes=3, seconds=20)
