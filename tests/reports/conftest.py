"""Runs made from given numbers, and a real browser to open pages in."""

import base64
import itertools
import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from pacenote.compat.reports.reading import read_runs

EPOCH = 1_800_000_000.0


def workload_of(durations, *, name="Shop.buy", failed=(), outputs=None, sla=True, **keys):
    """A workload as format 1.2 has it, with one iteration after another and one action in each."""
    data, clock = [], EPOCH
    for place, seconds in enumerate(map(float, durations)):
        action = {"name": "pay", "started_at": clock, "finished_at": clock + seconds / 2}
        data.append(
            {
                "timestamp": clock,
                "duration": seconds,
                "idle_duration": 0.0,
                "error": ["KeyError", "'gone'", "Traceback\n"] if place in failed else [],
                "output": outputs(place) if outputs else {"additive": [], "complete": []},
                "atomic_actions": [{**action, "children": []}],
            }
        )
        clock += seconds
    return {
        "scenario": {name: {}},
        "runner": {"serial": {}},
        "data": data,
        "sla_results": {"sla": [{"criterion": "failure_rate", "success": sla, "detail": "judged"}]},
        **keys,
    }


class Files:
    workload = staticmethod(workload_of)

    def __init__(self, folder):
        self._paths = (folder / f"run-{number}.json" for number in itertools.count())

    def write(self, *workloads, **task):
        """A JSON report of one task. A list of durations stands for a workload."""
        shaped = [each if isinstance(each, dict) else workload_of(each) for each in workloads]
        own = {str(n): each["pacenote"] for n, each in enumerate(shaped) if "pacenote" in each}
        subtasks = [{"workloads": [{"uuid": str(n), **each}]} for n, each in enumerate(shaped)]
        tasks = [{"status": "finished", "subtasks": subtasks, **task}]
        path = next(self._paths)
        path.write_text(json.dumps({"info": {"pacenote": own}, "tasks": tasks}))
        return path

    def run(self, *workloads, **task):
        return read_runs(str(self.write(*workloads, **task)))[0]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


class Browser:
    """Headless Chromium, driven through its DevTools pipe."""

    def __init__(self, program, profile):
        flags = [
            *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update"),
            *("--remote-debugging-pipe", f"--user-data-dir={profile}"),
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._unread, self._ids, self._session, self.events = b"", itertools.count(1), {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=20)  # it leaves when its pipe closes
        self._process.kill()

    def call(self, method, **params):
        message = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._next()).get("id") != message["id"]:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def open(self, path, width=1240, height=900, scheme="light", touch=False, fragment=""):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": touch}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setTouchEmulationEnabled", enabled=touch)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self._until("Page.loadEventFired", "Page.navigate", url=path.as_uri() + fragment)

    def reload(self):
        self._until("Page.loadEventFired", "Page.reload")

    def go(self, steps):
        """Back or forward, within the page."""
        self.value(f"new Promise(done => {{ onhashchange = () => done(); history.go({steps}) }})")

    def value(self, expression):
        """Once the page has drawn what the last step led to."""
        frames = "new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))"
        answer = self.call(
            "Runtime.evaluate",
            expression=f"{frames}.then(() => {expression})",
            awaitPromise=True,
            returnByValue=True,
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open_everything(self):
        self.value("document.querySelectorAll('details').forEach(each => each.open = true)")
        return self.value("document.body.innerText")

    def press(self, key, code):
        for kind in ("keyDown", "keyUp"):
            text = "\r" if key == "Enter" else ""
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text
            )

    def point(self, selector, across=0.5):
        """A place on the screen within an element, to which the page is scrolled."""
        node = f"document.querySelector({selector!r})"
        self.value(f"{node}.scrollIntoView({{block: 'nearest'}})")
        box = self.value(f"{node}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}

    def click(self, start, *path, count=1):
        """With a path, a drag."""
        held = [("mousePressed", start), *(("mouseMoved", each) for each in path)]
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **start)
        for kind, at in (*held, ("mouseReleased", held[-1][1])):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=count, **at)

    def touch(self, start, *path):
        """A tap, or with a path a swipe."""
        for kind, at in (("touchStart", start), *(("touchMove", each) for each in path)):
            self.call("Input.dispatchTouchEvent", type=kind, touchPoints=[at])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def printed(self):
        """The text that reaches sheets of A4."""
        if not shutil.which("pdftotext"):
            pytest.skip("needs pdftotext on PATH")
        pdf = self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
        command = ["pdftotext", "-raw", "-", "-"]
        return subprocess.check_output(command, input=base64.b64decode(pdf)).decode()

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    @property
    def complaints(self):
        """Exceptions, malformed drawings, and whatever the page's policy had to block."""
        kinds = ("Runtime.exceptionThrown", "Log.entryAdded")
        return [each for each in self.events if each.get("method") in kinds]

    def _until(self, event, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not any(each.get("method") == event for each in self.events):
            self._next()

    def _next(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has gone"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on PATH")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()
