"""Plugins that test an HTTP service without Python."""
