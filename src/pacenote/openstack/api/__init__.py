"""What the APIs of all services share."""
