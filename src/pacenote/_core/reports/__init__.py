"""Turns results into pages, files and comparisons."""
