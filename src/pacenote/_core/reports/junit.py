"""JUnit XML, which CI servers show as test results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from pacenote._core.records.results import Skipped, TaskResult, WorkloadResult
from pacenote._core.reports.figures import moment, writable
from pacenote._core.reports.workload_facts import full_duration
from pacenote.exporter import Results


def junit(runs: Sequence[Results]) -> Iterator[str]:
    root = ElementTree.Element("testsuites")
    root.extend([_suite(run) for run in runs])
    _number_repeats(root)
    _number_repeats(root.iter("testcase"))
    ElementTree.indent(root)
    yield writable(ElementTree.tostring(root, encoding="unicode")) + "\n"


def _suite(run: Results) -> ElementTree.Element:
    task = run.task
    cases = []
    for result in run.workloads:
        judged = (each for each in result.entries.values() if each.criteria)
        cases += [_case(each, task) for each in (result, *judged)]
    cases += [_skipped_case(each, task) for each in task.skipped]
    if not task.passed and all(result.passed for result in run.workloads):
        # Such as a crash after the last workload, which must not read as a pass.
        reason = task.error.message if task.error else f"The task is {task.status}."
        cases.append(ElementTree.Element("testcase", classname="task", name="status", time="0.00"))
        ElementTree.SubElement(cases[-1], "failure").text = reason
    suite = ElementTree.Element(
        "testsuite",
        errors="0",
        failures=str(sum(case.find("failure") is not None for case in cases)),
        id=task.uuid,
        name=task.title or task.uuid,
        skipped=str(len(task.skipped)),
        tests=str(len(cases)),
        time=f"{task.updated_at - task.created_at:.2f}",
        timestamp=moment(task.created_at, "T"),
    )
    suite.extend(cases)
    return suite


def _case(result: WorkloadResult, task: TaskResult) -> ElementTree.Element:
    group, _, name = result.workload.scenario.partition(".")
    name, title = name or group, task.subtasks[result.subtask].title
    if result.entry:
        title = f"{title}: {result.entry}".removeprefix(": ")
    case = ElementTree.Element(
        "testcase",
        classname=group,
        id=f"{result.uuid}/{result.entry}" if result.entry else result.uuid,
        name=name if title in ("", result.workload.scenario) else f"{name} ({title})",
        time=f"{0 if result.entry else full_duration(result):.2f}",  # servers add the times up
        timestamp=moment(result.started_at or task.created_at, "T"),
    )
    if not result.passed:
        details = [
            f"{each.entry}: {each.detail}" if each.entry != result.entry else each.detail
            for each in result.criteria
            if not each.success
        ]
        details = details or [f"The workload is {result.status}."]
        ElementTree.SubElement(case, "failure", message=details[0]).text = "\n".join(details)
    return case


def _skipped_case(skipped: Skipped, task: TaskResult) -> ElementTree.Element:
    """It has the name that it would have had, so that a CI server keeps its history."""
    empty = WorkloadResult(
        uuid=f"{task.uuid}/{skipped.subtask}.{skipped.position}",
        subtask=skipped.subtask,
        position=skipped.position,
        workload=skipped.workload,
        status="finished",
    )
    case = _case(empty, task)
    ElementTree.SubElement(case, "skipped", message=skipped.reason)
    return case


def _number_repeats(elements: Iterable[ElementTree.Element]) -> None:
    """Number the repeats of a name as it will be read, since CI servers keep only one of them."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for element in elements:
        prefix = _as_read(element.get("classname", "")) + "_"  # as GitLab joins the two
        name = written = _as_read(element.get("name", ""))
        while prefix + name in taken:
            repeats[prefix + written] += 1
            name = f"{written} #{repeats[prefix + written] + 1}"
        taken.add(prefix + name)
        element.set("name", name)


def _as_read(text: str) -> str:
    return " ".join(writable(text).split())
