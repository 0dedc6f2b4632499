"""Recorded iterations as NumPy columns, and exact statistics over them."""

from pacenote.samples.batch import ActionCalls, Batch
from pacenote.samples.statistics import percentiles, summarize
from pacenote.samples.table import Samples

__all__ = ["ActionCalls", "Batch", "Samples", "percentiles", "summarize"]
