"""Reaching a cloud: credentials, sessions, the catalog, and sending one request."""
