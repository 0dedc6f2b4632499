"""The program that renders one template: a JSON request on stdin, a JSON reply on stdout.

Jinja's sandbox keeps a template away from Python's objects, but not from ``9 ** 9 ** 9`` or a
string that doubles in a loop. A process of its own lets the kernel hold the limits on time and
memory. It imports nothing of Pacenote's, so that it starts quickly.
"""

import contextlib
import json
import math
import re
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import jinja2
import jinja2.ext
from jinja2.lexer import Token, TokenStream
from jinja2.sandbox import SandboxedEnvironment

# Unicode reserves these two characters for a program's internal use.
_MARK = "\ufdd0{}:{}\ufdd1"
_MARKED = r"\ufdd0([^\ufdd1]*):(\d+)\ufdd1"
_MAIN = "<template>"
_MOST_FAULTS = 100

Fault = tuple[str, int, str, str]
"""The included file or "", the line or 0, the message, and the variable to supply or ""."""

_files = {_MAIN: ""}
_faults: dict[Fault, None] = {}
_tested: dict[str, None] = {}
_lost_spellings: set[str] = set()


class _StopRendering(BaseException):
    """No ``Exception``, because Jinja ignores those while it folds constants."""


class _Missing(jinja2.ChainableUndefined):
    """False in a condition. Printing or looping over it is a fault, and rendering goes on, so
    that all missing variables are reported together."""

    __slots__ = ()

    def _false(self, *other: object) -> bool:
        _tested[str(self._undefined_name)] = None
        return False

    __bool__ = __contains__ = __lt__ = __le__ = __gt__ = __ge__ = _false  # type: ignore[assignment]

    def __str__(self) -> str:
        variable = self._undefined_obj is jinja2.utils.missing and not self._undefined_hint
        name = str(self._undefined_name) if variable else ""
        message = f"the variable {name!r} has no value" if name else self._undefined_message
        _faults[(*_running_line(), message, name)] = None
        if len(_faults) >= _MOST_FAULTS:
            raise _StopRendering("there may be more mistakes after this")
        return ""

    __repr__ = __str__

    def __iter__(self) -> Iterator[Any]:
        return iter(str(self))

    def __len__(self) -> int:
        return len(str(self))


class _Spelled:
    """A number that prints as it was typed in the arguments."""

    text: str

    def __repr__(self) -> str:
        return self.text

    __str__ = __repr__


class _Int(_Spelled, int):
    pass


class _Float(_Spelled, float):
    pass


class _Bool(_Spelled, int):
    """``yes``, ``no``, ``on`` or ``off``. Python's bool cannot be subclassed."""


def _spell(args: Any, path: list[Any], text: str) -> None:
    with contextlib.suppress(LookupError, TypeError):
        for key in path[:-1]:
            args = args[key]
        value = args[path[-1]]
        args[path[-1]] = {int: _Int, float: _Float, bool: _Bool}[type(value)](value)
        args[path[-1]].text = text


def _unspelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unspelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unspelled(item) for item in value]
    if isinstance(value, _Spelled):
        _lost_spellings.add(value.text)
    return bool(value) if isinstance(value, _Bool) else value


def _json(value: Any, **options: Any) -> str:
    return json.dumps(_unspelled(value), ensure_ascii=False, default=str, **options)


def _flow(value: Any, **ignored: Any) -> str:
    """JSON, but with the spellings kept."""
    if isinstance(value, dict):
        pairs = (f"{_json(str(key))}: {_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    return str(value) if isinstance(value, _Spelled) else _json(value)


def _printed(value: Any) -> Any:
    """What ``{{ value }}`` prints: something that reads back as the same value."""
    if isinstance(value, list) and all(isinstance(item, str | int | float) for item in value):
        # Templates put such lists inside double quotes, which Python's single quotes allow.
        if "\\" not in repr(value):
            return f"[{', '.join(_json(it) if type(it) is bool else repr(it) for it in value)}]"
    elif not (value is None or isinstance(value, bool | dict | list | tuple)):
        return value
    return _flow(value)


class _Includes(jinja2.FileSystemLoader):
    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        try:
            source = super().get_source(environment, template)
        except UnicodeDecodeError:
            raise _StopRendering(f"the included file {template!r} is not UTF-8 text") from None
        _files[source[1]] = template
        return source


class _LineMarks(jinja2.ext.Extension):
    """Puts a file name and line number before each line of text and each printed expression."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        name = stream.name or ""
        for token in stream:
            if token.type == "variable_begin":
                yield Token(token.lineno, "data", _MARK.format(name, token.lineno))
            if token.type != "data":
                yield token
                continue
            lines = []
            for number, line in enumerate(token.value.split("\n"), token.lineno):
                text = line.lstrip()
                mark = _MARK.format(name, number) if text else ""
                lines.append(line[: len(line) - len(text)] + mark + text)
            yield Token(token.lineno, "data", "\n".join(lines))


def _unmarked(output: str) -> dict[str, Any]:
    """The text, and for each line the source of its first visible character."""
    lines, origins = [], []
    current: tuple[str, int] | None = None
    for line in output.split("\n"):
        parts = re.split(_MARKED, line)
        origin = current if parts[0].strip() else None
        for name, number, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            current = name, int(number)
            origin = origin or (current if text.strip() else None)
        lines.append("".join(parts[::3]))
        origins.append(origin or current)
    return {"text": "\n".join(lines), "origins": origins}


def _for_templates(function: Callable[..., Any]) -> Callable[..., Any]:
    """``min(1, missing)`` must fail, though a comparison with what is missing is merely false."""

    def call(*args: Any) -> Any:
        for arg in args:
            if isinstance(arg, jinja2.Undefined):
                arg._fail_with_undefined_error()
        return function(*args)

    return call


def _environment(request: dict[str, Any]) -> jinja2.Environment:
    environment = SandboxedEnvironment(
        loader=_Includes(request["folder"], encoding="utf-8-sig"),
        undefined=_Missing,
        finalize=_printed,
        extensions=[_LineMarks] if request["trace"] else [],
        auto_reload=False,
    )
    for function in (min, max, math.ceil, round):
        environment.globals[function.__name__] = _for_templates(function)
    environment.policies["json.dumps_function"] = _flow if request["as_typed"] else _json
    for name in ("true", "false", "boolean", "sameas"):
        test: Any = environment.tests[name]
        environment.tests[name] = lambda value, *args, test=test: test(
            bool(value) if isinstance(value, _Bool) else value, *args
        )
    return environment


def _render(request: dict[str, Any]) -> dict[str, Any]:
    for path, text in request["spellings"]:
        _spell(request["args"], path, text)
    template = _environment(request).from_string(request["text"])
    chunks, room = [], request["output_bytes"] * (4 if request["trace"] else 1)
    for chunk in template.generate(request["args"]):
        room -= len(chunk.encode())
        if room < 0:
            limit = request["output_bytes"] // 2**20
            raise _StopRendering(f"the template's output is larger than the limit of {limit} MiB")
        chunks.append(chunk)
    output = "".join(chunks)
    return _unmarked(output) if request["trace"] else {"text": output}


def _running_line() -> tuple[str, int]:
    """The line of the template that is being rendered now."""
    frame: Any = sys._getframe()
    while frame and "__jinja_template__" not in frame.f_globals:
        frame = frame.f_back
    if not frame:
        # Jinja is folding a constant. It will leave the expression for run time instead.
        raise LookupError("no template is running")
    return _template_line(frame, frame.f_lineno)


def _template_line(frame: Any, line: int) -> tuple[str, int]:
    # Jinja rewrites most tracebacks to the template's own lines, but not a BaseException's.
    if template := frame.f_globals.get("__jinja_template__"):
        line = template.get_corresponding_lineno(line)
    return _files.get(frame.f_code.co_filename, ""), line


def _fault(error: BaseException, request: dict[str, Any]) -> Fault:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return error.name or "", error.lineno, f"template syntax: {error.message}", ""
    place, trace = ("", 0), error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename in _files:
            place = _template_line(trace.tb_frame, trace.tb_lineno)
        trace = trace.tb_next
    message = str(error)[:300]
    if isinstance(error, jinja2.UndefinedError) and (
        match := re.fullmatch(r"'(\w+)' is undefined", message)
    ):
        return *place, f"the variable {match[1]!r} has no value", match[1]
    if isinstance(error, jinja2.TemplateNotFound):
        message = f"cannot include {error.name!r}: no such file in or below {request['folder']}"
    elif isinstance(error, MemoryError):
        limit = request["memory_bytes"] // 2**20
        message = f"the template needs more than the limit of {limit} MiB of memory"
    elif isinstance(error, RecursionError):
        message = "the template nests too deeply, or includes or calls itself without end"
    elif not isinstance(error, _StopRendering | jinja2.TemplateError):
        message = f"the template failed with {type(error).__name__}: {message}"
    return *place, message, ""


def _confine(seconds: int, memory: int) -> None:
    def out_of_time(*_: object) -> NoReturn:
        raise _StopRendering(f"the template ran longer than the limit of {seconds} s")

    # The signal at the soft limit finds the line. A second later the kernel ends the process.
    signal.signal(signal.SIGXCPU, out_of_time)
    for kind, bounds in (
        (resource.RLIMIT_CPU, (seconds, seconds + 1)),
        (resource.RLIMIT_AS, (memory, memory)),
    ):
        # A limit that is already lower cannot be raised, and need not be.
        with contextlib.suppress(ValueError):
            resource.setrlimit(kind, bounds)


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    _confine(request["cpu_seconds"], request["memory_bytes"])
    reply = {}
    try:
        reply = _render(request)
    except (Exception, _StopRendering) as error:
        _faults[_fault(error, request)] = None
    reply |= {"faults": list(_faults), "undefined": list(_tested)}
    sys.stdout.write(json.dumps(reply | {"lost_spellings": bool(_lost_spellings)}))


if __name__ == "__main__":
    main()
