"""Finding and deleting what a run has made, from its ledger."""
