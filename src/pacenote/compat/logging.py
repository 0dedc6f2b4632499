"""Rally's logging module, over the standard one."""

import functools
import logging
from collections.abc import Callable, Iterable
from logging import CRITICAL, DEBUG, ERROR, FATAL, INFO, NOTSET, WARN, WARNING
from typing import Any, Self

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "NOTSET",
    "RDEBUG",
    "WARN",
    "WARNING",
    "ExceptionLogger",
    "getLogger",
    "is_debug",
    "log_deprecated",
    "log_deprecated_args",
    "log_deprecated_module",
    "log_task_wrapper",
]

RDEBUG = DEBUG + 1
LOG = logging.getLogger(__name__)

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


class _Logger(logging.LoggerAdapter[logging.Logger]):
    def rdebug(self, msg: object, *args: Any, **kwargs: Any) -> None:
        self.log(RDEBUG, msg, *args, **kwargs)

    def warn(self, msg: object, *args: Any, **kwargs: Any) -> None:
        self.warning(msg, *args, **kwargs)


def getLogger(name: str = "unknown", version: str = "") -> _Logger:
    return _Logger(logging.getLogger(name))


def is_debug() -> bool:
    return LOG.isEnabledFor(DEBUG)


class ExceptionLogger:
    """Logs an error of its block and keeps it in ``exception``, in place of raising it."""

    def __init__(self, logger: Any, warn: str | None = None) -> None:
        self.logger, self.warn = logger, warn
        self.exception: Exception | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception):  # a timeout or an abort must get through
            return False
        self.exception = error
        if self.warn:
            self.logger.warning(self.warn)
        self.logger.debug("The error was:", exc_info=error)
        return True


def log_task_wrapper(log_function: Function, msg: str, **kw: Any) -> Decorator:
    """Log the start and the end of a method whose object has a ``task``."""
    text = msg % kw if kw else msg

    def decorate(method: Function) -> Function:
        @functools.wraps(method)
        def logged(self: Any, *args: Any, **kwargs: Any) -> Any:
            task = f"Task {self.task.get('uuid', '')}"
            log_function(f"{task} | Starting:  {text}")
            result = method(self, *args, **kwargs)
            log_function(f"{task} | Completed: {text}")
            return result

        return logged

    return decorate


def log_deprecated(
    message: str, rally_version: str, log_function: Function | None = None, once: bool = False
) -> Decorator:
    """Warn when the function is called."""
    return _warning(lambda kwargs: "It is", message, log_function, once)


def log_deprecated_args(
    message: str,
    rally_version: str,
    deprecated_args: Iterable[str],
    log_function: Function | None = None,
    once: bool = False,
) -> Decorator:
    """Warn when the function is called with one of those keywords."""
    names = tuple(deprecated_args)

    def subject(kwargs: dict[str, Any]) -> str:
        used = ", ".join(name for name in names if name in kwargs)
        return used and f"The use of {used} is"

    return _warning(subject, message, log_function, once)


def log_deprecated_module(target: str, new_module: str, release: str) -> None:
    LOG.warning("The module %s is deprecated. Import %s.", target, new_module)


def _warning(
    subject_of: Callable[[dict[str, Any]], str], message: str, log: Function | None, once: bool
) -> Decorator:
    def decorate(function: Function) -> Function:
        said: set[str] = set()

        @functools.wraps(function)
        def warning(*args: Any, **kwargs: Any) -> Any:
            if (subject := subject_of(kwargs)) and not (once and subject in said):
                said.add(subject)
                (log or LOG.warning)(f"{function.__name__}(): {subject} deprecated. {message}")
            return function(*args, **kwargs)

        return warning

    return decorate
