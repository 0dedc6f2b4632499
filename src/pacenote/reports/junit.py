"""JUnit XML, which CI servers show as test results."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from pacenote.exporter import Results
from pacenote.records.results import WorkloadResult
from pacenote.reports.figures import writable
from pacenote.reports.rally_shapes import full_duration, timestamp


def junit(runs: Sequence[Results]) -> Iterator[str]:
    root = ElementTree.Element("testsuites")
    root.extend([_suite(run) for run in runs])
    ElementTree.indent(root)
    yield writable(ElementTree.tostring(root, encoding="unicode")) + "\n"


def _suite(run: Results) -> ElementTree.Element:
    task = run.task
    cases = [_case(result, task.created_at) for result in run.workloads]
    if not task.passed and all(result.passed for result in run.workloads):
        # Such as a crash after the last workload, which must not read as a pass.
        cases.append(ElementTree.Element("testcase", classname="task", name="status", time="0.00"))
        ElementTree.SubElement(cases[-1], "failure").text = f"The task is {task.status}."
    suite = ElementTree.Element(
        "testsuite",
        errors="0",
        failures=str(sum(case.find("failure") is not None for case in cases)),
        id=task.uuid,
        name=task.title or task.uuid,
        skipped="0",
        tests=str(len(cases)),
        time=f"{task.updated_at - task.created_at:.2f}",
        timestamp=timestamp(task.created_at),
    )
    suite.extend(cases)
    return suite


def _case(result: WorkloadResult, task_created_at: float) -> ElementTree.Element:
    group, _, name = result.workload.scenario.partition(".")
    case = ElementTree.Element(
        "testcase",
        classname=group,
        id=result.uuid,
        name=name or group,
        time=f"{full_duration(result):.2f}",
        timestamp=timestamp(result.started_at or task_created_at),
    )
    if not result.passed:
        details = [each.detail for each in result.criteria if not each.success]
        details = details or [f"The workload is {result.status}."]
        ElementTree.SubElement(case, "failure", message=details[0]).text = "\n".join(details)
    return case
