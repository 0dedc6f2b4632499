"""A real Prometheus follows a run, reads its file through node_exporter, and runs the dashboard."""

import json
import math
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from pacenote import api, http

ROOT = Path(__file__).parents[2]
DASHBOARD = json.loads((ROOT / "examples/monitoring/grafana-dashboard.json").read_text())
PAGE = (ROOT / "docs/monitoring.md").read_text()
VARIABLES = {
    "$env": "lab",
    "$instance": ".*",
    "$workload": "1",
    "$__rate_interval": "2s",
    "$__range": "30m",
}

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("prometheus", "promtool", "prometheus-node-exporter"))),
    reason="Prometheus or node_exporter is not installed",
)


def example(name):
    return re.search(rf"^```\w+\n(# {name}\n.*?)^```", PAGE, re.M | re.S)[1]


class Prometheus:
    def __init__(self, pacenote, target):
        def start(*words):
            with socket.create_server(("127.0.0.1", 0)) as spare:
                address = f"127.0.0.1:{spare.getsockname()[1]}"
            command = [*words, f"--web.listen-address={address}", "--log.level=warn"]
            pacenote.processes.append(subprocess.Popen(command, cwd=pacenote.folder))
            return address

        (pacenote.folder / "textfile").mkdir()
        node = start(
            *("prometheus-node-exporter", "--collector.disable-defaults"),
            *("--collector.textfile", "--collector.textfile.directory=textfile"),
        )
        config = example("prometheus.yml").replace("5s", "250ms")
        pacenote.write("prometheus.yml", config.replace("127.0.0.1:9464", f"{target}, {node}"))
        pacenote.write("alerts.yml", example("alerts.yml"))
        self.address = start(
            "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"
        )

    def ask(self, path, **params):
        with http.Client() as client:
            answer = client.get(f"http://{self.address}/api/v1/{path}", params=params)
        answer.raise_for_status()
        return answer.json()["data"]

    def values(self, query, by="job"):
        """Each series' value by one of its labels. There are none while Prometheus starts."""
        with suppress(http.HttpError):
            found = self.ask("query", query=query)["result"]
            return {each["metric"].get(by): float(each["value"][1]) for each in found}
        return {}


def test_prometheus_has_the_runs_figures_and_the_dashboard_finds_them(pacenote, visits):
    api.create_env("lab", {})
    gates = [pacenote.write(f"gate-{number}", "") for number in range(1, 41)]
    options = ("--metrics", "127.0.0.1:0", "--env", "lab", "--label", "probe=shop")
    began = time.time()
    process = pacenote.spawn("task", "start", visits, *options)
    url = process.stdout.readline().split()[-1]
    prometheus = Prometheus(pacenote, url.split("/")[2])

    def last(name, by="job"):
        series = f'pacenote_live_{name}{{env="lab",probe="shop"}}'
        return prometheus.values(f"last_over_time({series}[1h])", by)

    pacenote.wait_until(lambda: last("iterations_in_flight") == {"pacenote": 40})
    for gate in gates[:-1]:
        gate.unlink()
        time.sleep(0.02)
    pacenote.wait_until(lambda: last("iterations_total") == {"pacenote": 39})
    assert last("iterations_in_flight") == last("workload_running") == {"pacenote": 1}
    assert prometheus.values('{__name__=~"pacenote.*(passed|end_seconds)"}') == {}
    with http.Client() as client:
        served = client.get(url).content
    subprocess.run(["promtool", "check", "metrics"], input=served, check=True)
    gates[-1].unlink()
    assert process.wait(60) == 2

    pacenote.wait_until(lambda: last("task_passed") == {"pacenote": 0})
    [result] = pacenote.last_run().workloads
    summary, entries = result.summary, {name: it.summary for name, it in result.entries.items()}
    assert last("failed_iterations_total") == {"pacenote": summary.failed} != {"pacenote": 0}
    assert last("iterations_in_flight") == {"pacenote": 0}
    assert last("requests_total", "status") == {"200": 40 - summary.failed, "503": summary.failed}
    assert last("failed_actions_total", "action") == {'say "hi" \\ é': summary.failed}
    assert last("entry_iterations_total", "entry") == {n: s.iterations for n, s in entries.items()}
    assert last("entry_failed_iterations_total", "entry") == {"browse": 0, "buy": summary.failed}
    assert last("latency_seconds_sum")["pacenote"] == pytest.approx(summary.latency.mean * 40)

    pacenote("task", "export", "--type", "openmetrics", "--to", "textfile/shop.prom")
    pacenote.wait_until(lambda: prometheus.values("pacenote_task_passed", "probe") == {"shop": 0})
    assert prometheus.values("node_textfile_scrape_error") == {"pacenote": 0}
    p95 = prometheus.values('pacenote_entry_latency_seconds{quantile="0.95"}', "entry")
    assert p95 == {name: each.latency.p95 for name, each in entries.items()}
    failed, stopped = re.findall(r"expr: (.*)", example("alerts.yml"))
    assert prometheus.values(failed)
    assert not prometheus.values(stopped)
    assert prometheus.ask("query", query=stopped.replace("time()", "time() + 3600"))["result"]

    span = {"start": began, "end": time.time() + 0.25, "step": 0.25}
    targets = [each for panel in DASHBOARD["panels"] for each in panel.get("targets", ())]
    assert len(targets) > 20
    for target in targets:
        query = re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], target["expr"])
        found = prometheus.ask("query_range", query=query, **span)["result"]
        assert any(math.isfinite(float(v)) for each in found for _, v in each["values"]), query
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(found[0]["metric"])
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert prometheus.ask(f"label/{label}/values", **{"match[]": series})
