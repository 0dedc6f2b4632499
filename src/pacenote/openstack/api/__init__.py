"""One module for each service: its kinds of resource, and its calls."""
