"""Rally's exceptions, by their names and keywords, within our family."""

from typing import Any

from pacenote.assertions import ScenarioAssertionError
from pacenote.errors import PacenoteError, PluginNotFound, ResourceError

__all__ = [
    "AuthenticationFailed",
    "ContextSetupFailure",
    "GetResourceErrorStatus",
    "GetResourceFailure",
    "GetResourceNotFound",
    "InvalidArgumentsException",
    "InvalidConfigException",
    "InvalidScenarioArgument",
    "InvalidTaskException",
    "NotFoundException",
    "PluginNotFound",
    "RallyAssertionError",
    "RallyException",
    "SSHError",
    "SSHTimeout",
    "ScriptError",
    "ThreadTimeoutException",
    "TimeoutException",
    "ValidationError",
]

# The same classes, so that ``except`` catches what our own matching and assertions raise.
InvalidScenarioArgument = ResourceError
RallyAssertionError = ScenarioAssertionError


class _Keywords(dict[str, Any]):
    def __missing__(self, key: str) -> str:
        return "?"  # a forgotten keyword must not hide the error itself


class RallyException(PacenoteError):
    """Its text is ``msg_fmt``, filled in from the keywords."""

    msg_fmt = "%(message)s"
    error_code = 100

    def __init__(self, message: Any = None, **kwargs: Any) -> None:
        self.kwargs = kwargs if message is None else {**kwargs, "message": message}
        text = self.msg_fmt % _Keywords(self.kwargs)
        # A message alone is still worth more than a format with nothing in it.
        alone = message is not None and not kwargs and "%(message)" not in self.msg_fmt
        super().__init__(str(message) if alone else text)

    def format_message(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__new__, (type(self), self.message), {**vars(self), "kwargs": {}}


class ValidationError(RallyException):
    msg_fmt = "Not valid: %(message)s"


class InvalidArgumentsException(RallyException):
    msg_fmt = "Wrong arguments: %(message)s"


class InvalidConfigException(RallyException):
    msg_fmt = "Wrong config: %(message)s"


class InvalidTaskException(InvalidConfigException):
    msg_fmt = "Wrong task: %(message)s"


class AuthenticationFailed(InvalidArgumentsException):
    msg_fmt = "%(url)s refused the user %(username)s of project %(project)s: %(etype)s: %(error)s"


class NotFoundException(RallyException):
    msg_fmt = "Not found: %(message)s"


class GetResourceFailure(RallyException):
    msg_fmt = "Cannot read %(resource)s: %(err)s"


class GetResourceNotFound(GetResourceFailure):
    msg_fmt = "%(resource)s does not exist."


class GetResourceErrorStatus(GetResourceFailure):
    msg_fmt = "%(resource)s is in the state %(status)s: %(fault)s"


class ContextSetupFailure(RallyException):
    msg_fmt = "The context %(ctx_name)s could not be set up: %(msg)s"


class TimeoutException(RallyException):
    msg_fmt = (
        "After %(timeout)s s, the %(resource_type)s %(resource_name)s (%(resource_id)s) "
        "is %(resource_status)s and not yet %(desired_status)s."
    )


class ThreadTimeoutException(RallyException):
    msg_fmt = "The iteration ran out of time."


class SSHTimeout(RallyException):
    pass


class SSHError(RallyException):
    pass


class ScriptError(RallyException):
    msg_fmt = "The script failed: %(message)s"
