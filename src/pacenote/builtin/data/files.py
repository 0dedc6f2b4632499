"""Resource types for files and paths."""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, TypedDict, Union, get_args, get_origin

from pacenote import types
from pacenote.errors import PluginError, ResourceError
from pacenote.platform import Platform
from pacenote.typeutils import Field

LARGEST_FILE = 2**30
"""In bytes. What is read is held in memory by every worker."""

FileName = Annotated[str, Field(min_length=1)]


_FileAs = TypedDict("_FileAs", {"as": Literal["text", "bytes"]}, total=False)


class FileSpec(_FileAs):
    """
    :param path: looked for in the working directory, then beside the task file
    :param encoding: such as ``latin-1``, if the text is not UTF-8
    :param as: what to give; by default bytes where the place takes them, and text elsewhere
    """

    path: FileName
    encoding: NotRequired[str]


class FileOptions(types.ConvertConfig, total=False):
    encoding: str


class UrlOptions(types.ConvertConfig, total=False):
    timeout: Annotated[float, Field(gt=0)]


def read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            too_large = os.fstat(file.fileno()).st_size > LARGEST_FILE
            content = b"" if too_large else file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ResourceError(f"Cannot read {path}: {error.strerror}.") from error
    if too_large or len(content) > LARGEST_FILE:
        raise ResourceError(f"{path} is larger than the limit of {LARGEST_FILE // 2**30} GiB.")
    return content


def decode(content: bytes, path: str, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError as error:
        raise ResourceError(f"There is no text encoding named {encoding!r}.") from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ResourceError(
            f"{path}:{line}: this is not {encoding or 'UTF-8'} text.",
            hint="Save it as UTF-8, or give its encoding: {path: ..., encoding: cp1252}.",
        ) from error


def members_of(hint: Any) -> list[Any]:
    """The types that an annotation allows."""
    if get_origin(hint) is Annotated:
        return members_of(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [each for member in get_args(hint) for each in members_of(member)]
    return [hint]


def describe_file(path: str, sha256: str) -> types.Match:
    return types.Match(name=str(path), checksum=f"sha256:{sha256}")


class FileReader(types.ResourceType):
    """A type that reads a file. As a pipe can be read only once, its preview leaves one unread."""

    LOCAL = True

    def preview_unless_piped(self, *, resource_spec: Any, **rest: Any) -> Any:
        if self._names_pipe(resource_spec):
            return None
        return self.pre_process(resource_spec=resource_spec, **rest)

    def _names_pipe(self, spec: Any) -> bool:
        written = spec if isinstance(spec, str) else spec.get("path", spec.get("file"))
        if written is None or os.path.isfile(types.find_file(written, self._context)):
            return False
        self.report(note="read at run time")
        return True


class _Contents(FileReader):
    def _contents(self, spec: str | FileSpec, config: FileOptions, takes: list[Any]) -> str | bytes:
        given: FileSpec = {"path": spec} if isinstance(spec, str) else spec
        form = given.get("as", "bytes" if bytes in takes else "text")
        wanted, other = (bytes, str) if form == "bytes" else (str, bytes)
        if other in takes and wanted not in takes:
            raise ResourceError(f"This place does not take {form}.", hint="Leave 'as' out.")
        path = types.find_file(given["path"], self._context)
        content = read_bytes(path)
        self.report(describe_file(path, hashlib.sha256(content).hexdigest()))
        if form == "bytes":
            return content
        try:
            text = decode(content, path, given.get("encoding", config.get("encoding")))
        except ResourceError as error:
            if error.hint and str not in takes:
                error.hint += " If it is not text, add 'as: bytes'."
            raise
        return text.replace("\r\n", "\n")


@types.configure(name="file")
class File(_Contents):
    """The contents of a file: its bytes where the place takes bytes, and otherwise its text."""

    def pre_process(
        self, *, resource_spec: FileName | FileSpec, config: FileOptions, output_type: Any
    ) -> str | bytes:
        return self._contents(resource_spec, config, members_of(output_type))

    preview = FileReader.preview_unless_piped


@types.configure(name="file_dict")
class FileDict(_Contents):
    """The contents of several files, by their paths as written but with ``~`` expanded."""

    def pre_process(
        self, *, resource_spec: list[FileName | FileSpec], config: FileOptions, output_type: Any
    ) -> dict[str, str | bytes]:
        values = [each for member in members_of(output_type) for each in get_args(member)[1:]]
        takes = [each for value in values for each in members_of(value)]
        contents, errors = {}, []
        for spec in resource_spec:
            written = spec if isinstance(spec, str) else spec["path"]
            try:
                contents[os.path.expanduser(written)] = self._contents(spec, config, takes)
            except ResourceError as error:
                errors.append(error)
        if len(errors) > 1:
            errors[0].message, errors[0].hint = "\n".join(map(str, errors)), ""
        if errors:
            raise errors[0]
        return contents

    def preview(self, *, resource_spec: Any, **rest: Any) -> dict[str, str | bytes] | None:
        with contextlib.suppress(ResourceError):  # raised again below, with the other files'
            if any(map(self._names_pipe, resource_spec)):
                return None
        return self.pre_process(resource_spec=resource_spec, **rest)


@types.configure(name="expand_user_path")
class ExpandUserPath(types.ResourceType):
    """A path with ``~`` expanded. It need not exist; a file that does is given by its full path."""

    LOCAL = True

    def pre_process(
        self, *, resource_spec: str, config: types.ConvertConfig, output_type: Any
    ) -> str:
        try:
            path: str = types.find_file(resource_spec, self._context)
        except ResourceError:
            path = os.path.expanduser(resource_spec)
        self.report(types.Match(name=str(path)))
        return path

    preview = pre_process


@types.configure(name="path_or_url")
class PathOrUrl(types.ResourceType):
    """The path of a file that exists, or an HTTP or HTTPS URL that answers."""

    LOCAL = True

    def pre_process(self, *, resource_spec: FileName, config: UrlOptions, output_type: Any) -> str:
        return self._locate(resource_spec, config, checksum=True)

    def preview(self, *, resource_spec: str, config: UrlOptions, output_type: Any) -> str:
        return self._locate(resource_spec, config, checksum=False)

    def _locate(self, spec: str, config: UrlOptions, *, checksum: bool) -> str:
        if spec.lower().startswith(("http://", "https://")):
            if spec not in self._cache:
                env = self._context.get("env", {})
                self._cache[spec] = _reach(spec, config.get("timeout", 30.0), env)
            self.report(types.Match(name=self._cache[spec]))
            return spec
        if "://" in spec:
            raise ResourceError(f"Only http and https URLs work, not {spec.partition(':')[0]}.")
        path = types.find_file(spec, self._context)
        if not os.access(path, os.R_OK):
            raise ResourceError(f"Cannot read {path}: Permission denied.")
        if checksum and os.path.isfile(path):
            with open(path, "rb") as file:
                self.report(describe_file(path, hashlib.file_digest(file, "sha256").hexdigest()))
        else:
            self.report(types.Match(name=str(path)))
        return path


def _reach(url: str, timeout: float, env: Mapping[str, Any]) -> str:
    """Where the URL leads, without its query, which may hold a signature."""
    from pacenote import http

    def answer(tls: Any) -> http.Response:
        client = http.Client(timeout=timeout, allow_redirects=True, keep_alive=False, **tls)
        try:
            return client.head(url).raise_for_status()
        except http.TLSError:
            raise
        except (http.StatusError, http.ConnectionFailed):
            pass  # some servers refuse HEAD, or hang up on it
        with client.stream("GET", url) as download:
            return download.raise_for_status()

    *earlier, last = _tls_options(env, url)
    try:
        for tls in earlier:
            with contextlib.suppress(http.TLSError):
                return answer(tls).url.partition("?")[0]
        return answer(last).url.partition("?")[0]
    except (http.InvalidRequest, http.TLSError):
        raise
    except http.HttpError as error:
        raise types.Missing(error.message, hint=error.hint) from error


def _tls_options(env: Mapping[str, Any], url: str) -> list[Mapping[str, Any]]:
    """What the env's platforms offer, and the machine's own authorities."""
    offered: list[Mapping[str, Any]] = []
    for name in env.get("spec", ()):
        try:
            cls = Platform.get(name)
        except PluginError:
            continue  # a task need not load the platforms that it does not use
        offered += cls.tls_options(env["platforms"][cls.get_platform()], url)
    return offered if {} in offered else [*offered, {}]
