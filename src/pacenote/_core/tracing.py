"""The id that ties an iteration's requests together in a tracing system."""

import os

from pacenote._core.branches import current

enabled = False
"""Whether the requests of iterations carry it. A worker sets this for each job."""


def trace_id() -> str:
    """The current iteration's trace id, as 32 hex digits; "" outside an iteration.

    Once it has been asked for, the iteration's story shows it.
    """
    if (branch := current.branch) is None:
        return ""
    iteration = branch.its_iteration()
    if not iteration.trace_id:
        new = os.urandom(16).hex()  # another of its threads may get ahead meanwhile
        iteration.trace_id = iteration.trace_id or new
    return iteration.trace_id


def trace_headers() -> dict[str, str]:
    """What ``--trace`` adds to a request of the current iteration. Empty without that option."""
    if not enabled or not (trace := trace_id()):
        return {}
    return {"traceparent": f"00-{trace}-{os.urandom(8).hex()}-01"}
