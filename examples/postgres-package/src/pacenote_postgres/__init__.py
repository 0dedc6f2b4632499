"""Pacenote plugins that benchmark PostgreSQL."""
