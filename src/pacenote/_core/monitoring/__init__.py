"""A running task's figures, served to Prometheus."""
