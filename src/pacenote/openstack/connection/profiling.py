"""Asks the services to trace an iteration with OSProfiler, if the env has the key for that."""

import base64
import hmac
import json
import shlex

from pacenote import http
from pacenote.scenario import Scenario
from pacenote.settings import Setting

from .credentials import Credential

ENABLED = Setting(
    "openstack", "enable_profiler", True, "Trace iterations, if the env has a profiler_hmac_key."
)


def headers(credential: Credential) -> dict[str, str]:
    if not (trace := _trace_id(credential)):
        return {}
    info = base64.urlsafe_b64encode(json.dumps({"base_id": trace, "parent_id": trace}).encode())
    # Newer services also accept SHA-256, but older ones know only this.
    signature = hmac.new(str(credential.profiler_hmac_key).encode(), info, "sha1")
    return {"X-Trace-Info": info.decode(), "X-Trace-HMAC": signature.hexdigest()}


def add_output(scenario: Scenario, credential: Credential) -> None:
    """Every iteration has a trace, and so shows its id, whether or not its story is kept."""
    if trace := _trace_id(credential):
        command = f"osprofiler trace show --html {trace}"
        if credential.profiler_conn_str:
            command += f" --connection-string {shlex.quote(credential.profiler_conn_str)}"
        chart = {"title": "OSProfiler Trace-ID", "chart_plugin": "TextArea"}
        scenario.add_output(complete={**chart, "data": [trace, command]})


def _trace_id(credential: Credential) -> str:
    return http.trace_id() if credential.profiler_hmac_key and ENABLED.get() else ""
