"""Words about a workload's HTTP requests that the terminal and the report share."""

from pacenote._core.records.results import RequestStats, StatusCount, Summary
from pacenote._core.records.rows import MOST_AUTOMATIC_NAMES, MOST_GIVEN_NAMES, OTHER_REQUESTS


def status_name(status: int) -> str:
    return str(status or "no answer")


def status_text(each: StatusCount, request: RequestStats) -> str:
    """Such as "503 x12". A status that all of the requests had needs no count."""
    name = status_name(each.status)
    return f"{name} x{each.count:,}" if len(request.statuses) > 1 else name


def overflow(summary: Summary) -> str:
    if all(each.name != OTHER_REQUESTS for each in summary.requests):
        return ""
    return (
        f"{OTHER_REQUESTS} has those whose names came too late: a workload keeps "
        f"{MOST_AUTOMATIC_NAMES} names made from paths, and {MOST_GIVEN_NAMES} given ones. "
        "Give like requests one name, with name=."
    )
