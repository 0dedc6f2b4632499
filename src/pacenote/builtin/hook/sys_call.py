"""The hook action that runs a command."""

import fcntl
import json
import os
import selectors
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from pacenote import hook, validation
from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

_BYTES_KEPT = 1 << 20
"""Of each of the command's two streams. The rest is read and dropped."""
_GRACE_SECONDS = 1.0


@validation.configure(name="command_line")
class CommandLine(validation.Validator):
    """Require a plugin's config to be a command that can be split into words."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        try:
            words = shlex.split(plugin_cfg) if isinstance(plugin_cfg, str) else [plugin_cfg]
        except ValueError as error:
            self.fail(f"The command cannot be split into words: {str(error).lower()}.")
        if not words:
            self.fail("The command is empty.")


@contextmanager
def _lifeline() -> Iterator[int]:
    """A pipe that ends the process group that owns it, by SIGIO, if this process dies."""
    theirs, ours = os.pipe()
    fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC)
    try:
        yield theirs
    finally:
        fcntl.fcntl(theirs, fcntl.F_SETFL, 0)  # a daemon that the command left may live on
        os.close(theirs)
        os.close(ours)


@validation.add("command_line")
@hook.configure(name="sys_call")
class SysCall(hook.HookAction):
    """Run a command, which fails if it exits with other than 0.

    If it prints a JSON object with the lists ``additive`` or ``complete``, they become charts.
    Any other output is shown as text.
    """

    config: Annotated[
        str,
        Field(
            description="The command. It is split into words as a shell would, but no shell runs."
        ),
    ]

    def __init__(self, task: Any, config: Any, triggered_by: dict[str, Any]) -> None:
        super().__init__(task, config, triggered_by)
        self._starting = threading.Lock()
        self._cancelled = False
        self._process: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        with _lifeline() as lifeline:
            with self._starting:
                if self._cancelled:
                    raise PacenoteError("The task was aborted before the command started.")
                # A session of its own, so that cancelling reaches whatever the command starts.
                process = self._process = subprocess.Popen(
                    shlex.split(self.config),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[lifeline],
                    start_new_session=True,
                )
            with process:
                with suppress(ProcessLookupError):
                    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -process.pid)
                out, err = self._read(process)
        self._process = None
        if code := process.returncode:
            self.set_error("n/a", f"Subprocess returned {code}", err or f"stdout: {out}")
        if not self._add_charts(out):
            lines = [f"RetCode: {code}", f"StdOut: {out or '(empty)'}"]
            self.add_output(
                complete={
                    "title": "System call",
                    "chart_plugin": "TextArea",
                    "description": f"Args: {self.config}",
                    "data": [*lines, f"StdErr: {err or '(empty)'}"],
                }
            )

    def cancel(self) -> None:
        with self._starting:
            process = self._process
            if process is not None:
                with suppress(OSError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGTERM)
                    process.wait(_GRACE_SECONDS)
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            self._cancelled = True

    def _read(self, process: "subprocess.Popen[bytes]") -> list[str]:
        kept = [bytearray(), bytearray()]
        with selectors.DefaultSelector() as selector:
            for stream, buffer in zip((process.stdout, process.stderr), kept, strict=True):
                assert stream is not None
                selector.register(stream, selectors.EVENT_READ, buffer)
            while selector.get_map() and not self._cancelled:
                # A daemon that the command left running may keep the pipes open for good.
                exited = process.poll() is not None
                ready = selector.select(0.1)
                if exited and not any(len(key.data) <= _BYTES_KEPT for key, _ in ready):
                    break
                for key, _ in ready:
                    if not (chunk := os.read(key.fd, 1 << 16)):
                        selector.unregister(key.fileobj)
                    elif len(key.data) <= _BYTES_KEPT:
                        key.data.extend(chunk)
        return [
            buffer[:_BYTES_KEPT].decode(errors="replace")
            + ("\n(cut short at 1 MiB)" if len(buffer) > _BYTES_KEPT else "")
            for buffer in kept
        ]

    def _add_charts(self, out: str) -> bool:
        try:
            printed = json.loads(out)
            kinds = [kind for kind in ("additive", "complete") if kind in printed]
            for kind in kinds:
                for chart in printed[kind]:
                    self.add_output(**{kind: chart})
        except (ValueError, TypeError, RecursionError, PacenoteError):
            return False
        return bool(kinds)
