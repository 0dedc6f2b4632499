"""The criteria that a workload can be held to."""
