"""What is kept on disk: results and the ledger in one SQLite file, and envs apart from them."""

from pacenote.store.envs import Envs
from pacenote.store.runs import Run, Store

__all__ = ["Envs", "Run", "Store"]
