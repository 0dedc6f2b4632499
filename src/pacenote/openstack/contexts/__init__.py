"""The contexts."""
