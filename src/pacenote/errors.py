"""The one exception family, and the record that describes a mistake in a user's input."""

from collections.abc import Iterable
from typing import Any

import msgspec

__all__ = [
    "ContextError",
    "Interrupted",
    "InvalidInput",
    "InvalidTask",
    "InvalidWorkload",
    "KeyPath",
    "NotFound",
    "PacenoteError",
    "PluginError",
    "PluginNotFound",
    "Problem",
    "RallyException",
    "ResourceError",
    "StoreError",
    "UnreadableFile",
    "WorkerError",
    "describe",
    "suggest",
]

KeyPath = tuple[str | int, ...]


class Problem(msgspec.Struct, frozen=True):
    """One mistake in a user's input."""

    message: str
    """What was found and what was expected."""
    path: KeyPath = ()
    """Where it is, relative to the value that was checked."""
    hint: str = ""
    """What to try."""
    where: str = ""
    """The file, line and path, once someone who knows the file has located it."""
    unavailable: bool = False
    """As ``PacenoteError.unavailable``."""

    @classmethod
    def of(cls, error: BaseException) -> "Problem":
        """What a plugin raised, with the ``path`` and the ``hint`` that it may carry."""
        if not isinstance(error, PacenoteError):
            return cls(describe(error))
        # A plugin's own exception may have an __init__ that sets none of these.
        message = getattr(error, "message", "") or str(error)
        path = getattr(error, "path", ())
        path, hint = path if isinstance(path, tuple) else (), getattr(error, "hint", "")
        return cls(message, path, hint, unavailable=error.unavailable)

    def under(self, *parents: str | int) -> "Problem":
        """The same problem, seen from a value that contains the checked one."""
        return msgspec.structs.replace(self, path=(*parents, *self.path))

    def at(self, where: str) -> "Problem":
        return msgspec.structs.replace(self, where=where)

    def __str__(self) -> str:
        where = self.where or format_path(self.path)
        text = f"{where}: {self.message}" if where else self.message
        return f"{text}\n  {self.hint}" if self.hint else text


def format_path(path: KeyPath) -> str:
    """``("nics", 0, "net-id")`` as ``nics[0].net-id``."""
    parts = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return "".join(parts).removeprefix(".")


def suggest(name: str, known: Iterable[str], *, likeness: float = 0.6) -> str:
    """A hint that names the nearest of ``known``, or "" if none is near.

    :param likeness: from 0 to 1, the least that counts as near
    """
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=likeness)
    return f"Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def describe(error: BaseException) -> str:
    """An exception in a line, with its type unless the message was written for users."""
    if isinstance(error, PacenoteError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


class PacenoteError(Exception):
    """An error whose message is meant for the user. The command line prints no traceback."""

    exit_code = 1
    path: KeyPath = ()
    """The keys that lead to what it is about, within the scenario's arguments or the config.

    The error is then located at that line of the task.
    """
    unavailable = False
    """The task may be right, but needs what this installation or this env lacks.

    If the checks before a run raise such an error, ``--skip-unavailable`` skips its workload.
    """

    def __init__(self, message: str = "", *, hint: str = "", path: KeyPath = ()) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        if path:
            self.path = path

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class InvalidInput(PacenoteError):
    """Every mistake that was found in one input."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message

    def __reduce__(self) -> tuple[type["InvalidInput"], tuple[tuple[Problem, ...]]]:
        return type(self), (self.problems,)


# The exit codes from here on are Rally's, which scripts test for.


class UnreadableFile(InvalidInput):
    """A file cannot be read, rendered or parsed."""

    exit_code = 117


class InvalidTask(InvalidInput):
    """A task does not have the structure of either format."""

    exit_code = 113


class InvalidWorkload(InvalidInput):
    """A task names an unknown plugin, or gives one a config or arguments that it refuses."""

    exit_code = 114


class NotFound(PacenoteError):
    """The store has no such task or environment."""

    exit_code = 203


class PluginError(PacenoteError):
    """A plugin is unknown, ambiguous, or declared wrongly."""


class _Keywords(dict[str, Any]):
    def __missing__(self, key: str) -> str:
        return "?"  # a forgotten keyword must not hide the error itself


class RallyException(PacenoteError):
    """What plugins written for Rally raise and catch. Its text is ``msg_fmt``, filled in."""

    msg_fmt = "%(message)s"
    error_code = 100

    def __init__(self, message: Any = None, *, hint: str = "", **kwargs: Any) -> None:
        self.kwargs = kwargs if message is None else {**kwargs, "message": message}
        text = self.msg_fmt % _Keywords(self.kwargs, hint=hint)
        # A message alone is still worth more than a format with nothing in it.
        alone = message is not None and not kwargs and "%(message)" not in self.msg_fmt
        super().__init__(str(message) if alone else text, hint=hint)

    def format_message(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__new__, (type(self), self.message), {**vars(self), "kwargs": {}}


class PluginNotFound(PluginError, RallyException):
    pass


class ResourceError(RallyException):
    """A resource spec names nothing, or more than one thing."""


class ContextError(PacenoteError):
    """A context could not be set up."""


class StoreError(PacenoteError):
    """The store cannot be read or written."""


class WorkerError(PacenoteError):
    """A worker could not start, or was lost."""


class Interrupted(BaseException):
    """Raised inside plugin code that has passed its deadline or been aborted.

    It is no ``Exception``, so that a plugin's own error handling lets it through.
    """
