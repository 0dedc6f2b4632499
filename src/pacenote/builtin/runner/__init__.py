"""The shapes of load."""
