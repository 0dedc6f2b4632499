"""Rally's exceptions, by their names and keywords, within our family."""

from pacenote._core.assertions import ScenarioAssertionError
from pacenote.errors import PluginNotFound, RallyException, ResourceError

__all__ = [
    "AuthenticationFailed",
    "ContextSetupFailure",
    "GetResourceErrorStatus",
    "GetResourceFailure",
    "GetResourceNotFound",
    "InvalidAdminException",
    "InvalidArgumentsException",
    "InvalidConfigException",
    "InvalidScenarioArgument",
    "InvalidTaskException",
    "MultiplePluginsFound",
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


class InvalidAdminException(InvalidArgumentsException):
    msg_fmt = "The user %(username)s lacks the admin role."


class MultiplePluginsFound(RallyException):
    msg_fmt = "The name %(name)s is ambiguous: %(plugins)s"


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
