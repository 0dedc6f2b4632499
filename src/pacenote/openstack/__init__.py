"""OpenStack: its platform, clients, scenarios, contexts and resource types."""
