"""From a failed boot and from a slow one, the report alone leads into Nova's logs."""

import html
import json
import re

import pytest

REQUEST_ID = r"req-[0-9a-f-]{36}"


@pytest.fixture
def report(pacenote, admin_env, footprint):
    """Runs one workload, and gives the text of each story in its report."""

    def run(workload, code):
        pacenote("env", "create", "--name", "lab", "--spec", pacenote.write("env.json", admin_env))
        pacenote.start(workload, code=code)
        pacenote("task", "report", "--out", "report.html")
        page = (pacenote.folder / "report.html").read_text()
        stories = page.split('<details class="story"')[1:]
        return [" ".join(html.unescape(re.sub("<[^>]*>", " ", each)).split()) for each in stories]

    return run


def logged(lab, service, request_id):
    texts = (log.read_text() for log in (lab / "log").glob(f"{service}*.log"))
    return "\n".join(line for text in texts for line in text.splitlines() if request_id in line)


def boot(**arguments):
    return {"NovaServers.boot_and_delete_server": {"image": "cirros", **arguments}}


def test_a_failed_boot_leads_to_the_schedulers_reason(report, lab):
    contexts = {"flavors": [{"name": "vast", "ram": 64, "disk": 1, "vcpus": 2_000_000}]}
    contexts["quotas"] = {"nova": {"cores": -1}}
    (story,) = report({"scenario": boot(flavor="vast"), "contexts": contexts}, code=2)

    found = re.search(rf"No valid host was found\. It was created by request ({REQUEST_ID})", story)
    assert re.search(rf"POST \S+/servers 202 {found[1]}", story)
    assert re.search(r"ResourceFailed at task\.json:\d", story)
    assert "Got no allocation candidates" in logged(lab, "nova-scheduler", found[1])


def test_a_slow_boot_shows_the_slow_state_and_leads_to_its_host(report, lab, pacenote):
    # Nova makes a server's new volumes one after another, and polls each.
    volume = {"source_type": "blank", "destination_type": "volume", "volume_size": 1}
    rows = [{"disks": []}, {"disks": []}, {"disks": [volume] * 4}]
    pacenote.write("disks.jsonl", "\n".join(map(json.dumps, rows)))
    disks = {"$resource": {"dataset": {"path": "disks.jsonl", "column": "disks"}}}
    scenario = boot(flavor="m1.tiny", block_device_mapping_v2=disks)
    slowest, *_ = report({"scenario": scenario, "runner": {"serial": {"times": 3}}}, code=0)

    assert "Iteration 3 " in slowest and "source_type: blank" in slowest
    assert re.search(r"User c_rally_\w+ Project c_rally_", slowest)
    assert re.search(r"BUILD \(block_device_mapping\) [\d.]+ s", slowest)
    request_id = re.search(rf"POST \S+/servers 202 ({REQUEST_ID})", slowest)[1]
    lines = logged(lab, "nova-compute", request_id)
    assert lines.count("Booting with blank volume") == 4 and "seconds to build instance" in lines
