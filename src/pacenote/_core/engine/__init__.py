"""Takes a task through its phases: checks, contexts, resources, load, cleanup and verdict."""
