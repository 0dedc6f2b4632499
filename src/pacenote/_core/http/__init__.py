"""The HTTP client, whose public names are in ``pacenote.http``."""
