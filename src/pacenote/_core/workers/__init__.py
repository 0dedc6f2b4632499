"""Places workers, and carries messages between them and the coordinator."""
