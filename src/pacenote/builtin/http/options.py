"""The options of an HTTP request, as a task file states them.

What is text on the wire is annotated ``str``, so that ``0123`` or ``NO`` arrives as it was written.
"""

from typing import Annotated, Any, Literal

from typing_extensions import TypedDict  # that of LookupSpec, or the two cannot be combined

from pacenote.typeutils import Field

_USE_JSON = Field(hint="Only text can be sent here. Nested data goes in a body, under 'json'.")

Text = Annotated[str | None, _USE_JSON]
FieldValue = Annotated[str | list[Text] | None, _USE_JSON]
Fields = dict[str, FieldValue] | list[tuple[str, FieldValue]]
Status = Annotated[int, Field(ge=100, le=599)]
Seconds = Annotated[float, Field(gt=0)]
Content = str | bytes
Part = Content | tuple[str | None, Content] | tuple[str | None, Content, str | None]
PassPhrase = Annotated[str, Field(secret=True)]


class ClientOptions(TypedDict, total=False):
    """How a server is reached, and who asks.

    :param headers: request headers; null leaves out one that is sent by default
    :param auth: [user name, password], for basic authentication
    :param cookies: cookies to send
    :param timeout: seconds to wait for the connection and then through any silence, or the two
        as [connect, read]; 60 by default, and null for no limit
    :param verify: the CAs to trust, as a file, a folder or PEM text; or false to accept any
        certificate
    :param cert: a client certificate with its key, [certificate, key], or
        [certificate, key or null, pass phrase]; a certificate or a key is a file or PEM text
    :param proxies: the proxy's URL for "http", "https" or "all"
    :param resolve: for a host's name, the address to connect to
    :param http2: true speaks HTTP/2, with a connection for each concurrent user; "shared" lets
        them share one
    """

    headers: dict[str, Text] | None
    auth: tuple[str, str] | None
    cookies: dict[str, Text] | None
    timeout: Seconds | tuple[Seconds | None, Seconds | None] | None
    verify: bool | str | None
    cert: str | tuple[str, str] | tuple[str, str | None, PassPhrase] | None
    proxies: dict[str, str | None] | None
    resolve: dict[str, str] | None
    http2: bool | Literal["shared"]


class RequestOptions(ClientOptions, total=False):
    """The keywords of the ``requests`` library that a task file can state, and a few more.

    :param params: the query, as fields or as text
    :param data: the body, as text, a file's bytes or form fields
    :param json: a value to send as a JSON body
    :param files: parts of a multipart form, each its content or [file name, content, type]
    :param allow_redirects: follow redirects; true by default
    :param keep_alive: false opens a new connection for each iteration
    :param name: what the results call the request; by default its method and path
    :param stream: has no effect: the body is always read to its end and dropped
    """

    params: Fields | str | None
    data: Fields | Content | None
    json: Any
    files: dict[str, Part] | None
    allow_redirects: bool
    keep_alive: bool
    name: str
    stream: bool | None
