"""Tables of iterations stay narrow when each iteration names its own action."""

import csv
import io
import json


def test_rare_actions_share_a_column_and_none_is_lost(pacenote, files):
    workload = files.workload([1] * 700)
    for number, iteration in enumerate(workload["data"]):
        (pay,) = iteration["atomic_actions"]
        own = {**pay, "name": f"get {number}"}
        iteration["atomic_actions"] = [own, pay] if number >= 690 else [own]
    pacenote("task", "import", files.write(workload))
    uuid = pacenote.last_run().uuid

    exported = pacenote("task", "export", uuid, "--type", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert sum(name.startswith("action:") for name in rows[0]) == 500
    assert rows[-1]["action:pay"] == "0.5"
    for number, row in enumerate(rows):
        name = f"get {number}"
        assert float(row.get(f"action:{name}") or json.loads(row["other_actions"])[name]) == 0.5

    table = pacenote("task", "detailed", uuid, "--iterations-data").stdout
    (last,) = (line for line in table.splitlines() if line.startswith("| 700 "))
    assert last.count("|") == 54
    assert "get 699 0.500000" in last
