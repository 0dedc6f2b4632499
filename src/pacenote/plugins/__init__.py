"""The registry of plugins, and the discovery that fills it."""
