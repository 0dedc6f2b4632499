"""A Pacenote platform for a queue service."""
