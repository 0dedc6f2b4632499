"""Checks of a workload that runs a command inside a server."""

import importlib.util
import shutil
from typing import Any

from pacenote import validation

_WORK = ("script_file", "script_inline", "remote_path", "command_args")


@validation.configure(name="can_reach_servers", platform="openstack")
class CanReachServers(validation.Validator):
    """This machine has Paramiko, and ping unless ``wait_for_ping`` is false."""

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        if not importlib.util.find_spec("paramiko"):
            self.fail(
                "SSH needs the extra 'ssh'.",
                hint="Install it with: pip install paramiko",
                unavailable=True,
            )
        if plugin_cfg.get("wait_for_ping", True) and not shutil.which("ping"):
            hint = "Install it, or set wait_for_ping to false."
            self.fail("This machine has no program called ping.", hint=hint, unavailable=True)


@validation.configure(name="valid_command", platform="openstack")
class ValidCommand(validation.Validator):
    """The argument names a program, at most one script, and a place for any upload."""

    def __init__(self, param_name: str, required: bool = True) -> None:
        self.name, self.required = param_name, required

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        command = plugin_cfg.get(self.name)
        if command is None and not self.required:
            return
        has, path = (command or {}).get, (self.name,)
        if not (has("interpreter") or has("remote_path")):
            hint = "For example: {interpreter: /bin/sh, script_inline: uname -a}"
            self.fail("The command needs an interpreter or a remote_path.", hint=hint, path=path)
        if has("script_file") and has("script_inline"):
            self.fail("Give script_file or script_inline, not both.", path=path)
        if has("local_path") and not has("remote_path"):
            self.fail("An upload needs a remote_path.", path=(*path, "local_path"))
        if has("interpreter") and not any(map(has, _WORK)):
            hint = f"Give one of {', '.join(_WORK)}."
            self.fail("The interpreter has nothing to run.", hint=hint, path=path)
