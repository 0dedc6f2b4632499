"""Recorded iterations as NumPy columns, as SLAs, exporters and ``api.Run`` give them."""

from pacenote._core.samples import ActionCalls, Batch, Requests, Samples, percentiles

__all__ = ["ActionCalls", "Batch", "Requests", "Samples", "percentiles"]
