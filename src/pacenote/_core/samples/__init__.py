"""Recorded iterations as NumPy columns, and exact statistics over them."""

import importlib
import os

# When NumPy is imported, OpenBLAS's threads spin on every core for a while, just as the load
# begins. This variable shortens that. It is removed again, or workers and hooks would inherit it.
if "OPENBLAS_THREAD_TIMEOUT" not in os.environ:
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
    try:
        importlib.import_module("numpy")
    finally:
        del os.environ["OPENBLAS_THREAD_TIMEOUT"]

from pacenote._core.samples.batch import ActionCalls, Batch
from pacenote._core.samples.request_columns import Requests
from pacenote._core.samples.statistics import percentiles, summarize, summarized
from pacenote._core.samples.table import Samples

__all__ = ["ActionCalls", "Batch", "Requests", "Samples", "percentiles", "summarize", "summarized"]
