#!/bin/sh
# The documented Rally workflow, with the parsing that its users' scripts do. It calls whichever
# `rally` is on the path, in the current folder, and prints what it read.
set -eu

column() { grep '^|' | cut -d'|' -f"$1" | sed 's/^ *//; s/ *$//' | paste -sd, -; }

cat > task.yaml <<'TASK'
Dummy.dummy:
  - args: {sleep: 0.01}
    runner: {type: constant, times: {{ times }}, concurrency: 2}
Dummy.dummy_exception:
  - runner: {type: serial, times: 1}
TASK

rally db recreate > /dev/null
rally deployment create --fromenv --name existing > /dev/null
rally deployment check > /dev/null
echo "deployments: $(rally deployment list | column 4-6 | tr -d ' ')"

code=0
rally task start --task task.yaml --task-args '{"times": 4}' --tag nightly smoke > start.log || code=$?
echo "start: $code"
uuid=$(grep -oE 'Task [0-9a-f-]{36}' start.log | head -n 1 | cut -d' ' -f2)
test "$uuid" = "$(grep 'rally task report [a-z0-9-]* --out' start.log | awk '{print $4}')"
test "$uuid" = "$(grep 'rally task report [a-z0-9-]* --json' start.log | cut -d' ' -f4)"
test "$uuid" = "$(rally task list --tag nightly --uuids-only)"

echo "status: $(rally task status "$uuid" | awk '{print $NF}')"
rally task list > list.txt
test "UUID,$uuid" = "$(column 2 < list.txt)"
echo "list: $(column 3 < list.txt); $(column 6 < list.txt); $(column 7 < list.txt)"

rally task report "$uuid" --html-static --out report.html > /dev/null
grep -qi '<html' report.html
rally task report --uuid "$uuid" --json --out report.json > /dev/null
rally task results "$uuid" > results.json
python3 - <<'PYTHON'
import json

for task in json.load(open("report.json"))["tasks"]:
    workloads = [each for subtask in task["subtasks"] for each in subtask["workloads"]]
    errors = [sum(bool(row["error"]) for row in each["data"]) for each in workloads]
    assert all(each["full_duration"] > 0 for each in workloads)
    print("report:", task["status"], task["pass_sla"], errors)
for each in json.load(open("results.json")):
    rows = each["result"]
    assert each["full_duration"] > 0 and all(row["timestamp"] > 0 for row in rows)
    times, held = each["key"]["kw"]["runner"]["times"], [sla["success"] for sla in each["sla"]]
    print("results:", each["key"]["name"], times, len(rows), list(rows[0]["atomic_actions"]), held)
PYTHON

code=0
rally task sla-check --uuid "$uuid" > sla.txt || code=$?
echo "sla-check: $code; $(column 2 < sla.txt); $(column 4 < sla.txt); $(column 5 < sla.txt)"

rally deployment destroy --deployment existing
echo "deployments: $(rally deployment list | grep -c existing || true)"
