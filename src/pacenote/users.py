"""The users that iterations act as, on any platform, and their sessions."""

from pacenote._core.identities import Identity, identities, publish
from pacenote._core.sessions import Session

__all__ = ["Identity", "Session", "identities", "publish"]
