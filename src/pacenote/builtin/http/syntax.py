"""What a task may write for a step."""

from typing import Annotated, Any, Literal, Required

from typing_extensions import TypedDict

from pacenote.builtin.http.options import ClientOptions, Fields, RequestOptions, Seconds, Status
from pacenote.typeutils import Field

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")

Pause = Annotated[float, Field(ge=0)]


class Defaults(ClientOptions, total=False):
    """
    :param base_url: what the path of a step is appended to
    :param params: fields for the query of each request
    :param allow_redirects: follow redirects; true by default
    :param keep_alive: false opens a new connection for each request
    """

    base_url: str
    params: Fields | str | None
    allow_redirects: bool
    keep_alive: bool


class Expect(TypedDict, total=False):
    """
    :param status: the status, or a list of those that will do; by default any below 400
    :param headers: the value of each header, or null if it must be absent
    :param json: for each JSONPath, the value that it must find
    :param text: what the body must contain
    :param regex: what must match somewhere in the body
    """

    status: Status | Annotated[list[Status], Field(min_length=1)]
    headers: dict[str, str | None]
    json: dict[str, Any]
    text: str
    regex: str


class Until(Expect, total=False):
    """What ends the repeats. If it names nothing, they end when ``expect`` holds.

    :param deadline: the seconds after which the step fails
    :param interval: the seconds between two requests; by default they begin at 0.09, and grow
    """

    deadline: Required[Seconds]
    interval: Seconds


class FromHeader(TypedDict):
    header: str


class FromCookie(TypedDict):
    cookie: str


class FromLink(TypedDict):
    """:param link: the relation of a link in the Link header, such as ``next``"""

    link: str


class FromText(TypedDict):
    """:param regex: its first group is saved, or all of the match if it has none"""

    regex: str


# "token: $.access_token" says where a secret is, and is none itself.
Source = Annotated[str | FromHeader | FromCookie | FromLink | FromText, Field(secret=False)]


class Request(RequestOptions, total=False):
    """
    :param get: a path below ``base_url``, or a whole URL
    :param post: as ``get``
    :param put: as ``get``
    :param patch: as ``get``
    :param delete: as ``get``
    :param head: as ``get``
    :param options: as ``get``
    :param method: one that has no key of its own
    :param url: as ``get``, beside ``method``
    :param link: the address is one ``${name}`` that holds a link. With ``anywhere``, it may lead
        to a server that the task does not name
    :param expect: what the answer must be like
    :param until: repeat the request until its answer is like this
    """

    get: str
    post: str
    put: str
    patch: str
    delete: str
    head: str
    options: str
    method: str
    url: str
    link: bool | Literal["anywhere"]
    expect: Expect
    until: Until


class SavingRequest(Request, total=False):
    """:param save: names for later steps: each a JSONPath, a header, a cookie, a link or a regex"""

    save: dict[str, Source]


class Cleanup(Request, total=False):
    """:param find: a request that saves the same names, for a create that got no answer"""

    find: SavingRequest


class Step(SavingRequest, total=False):
    """A request, or a pause.

    :param think: pause for so many seconds, or for a random time within [least, most]
    :param cleanup: the request that deletes what this step creates
    """

    think: Pause | tuple[Pause, Pause]
    cleanup: Cleanup
