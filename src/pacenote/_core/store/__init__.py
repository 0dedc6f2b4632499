"""What is kept on disk: results and the ledger in one SQLite file, and envs apart from them."""

from pacenote._core.store.env_files import Envs
from pacenote._core.store.results import Run, Store

__all__ = ["Envs", "Run", "Store"]
