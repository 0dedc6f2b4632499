"""Running totals of what a worker does beside its iterations. Each step reports their growth."""

from collections import defaultdict
from typing import Literal

Name = Literal[
    "repeated_requests",
    "unrecorded_requests",
    "copying_seconds",
    "blocked_seconds",
    "blocking_steps",
    "lease_wait_seconds",
]

totals: defaultdict[Name, float] = defaultdict(float)
