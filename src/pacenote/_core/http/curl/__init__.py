"""The transport: all that knows of libcurl. It sends a ``Request`` and gives a ``Response``."""
