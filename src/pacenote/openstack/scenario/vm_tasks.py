"""Scenarios that run a command inside a new server."""

import contextlib
import importlib.resources
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Required, Unpack

from typing_extensions import TypedDict

from pacenote import atomic, validation, waiting
from pacenote.errors import PacenoteError
from pacenote.types import Convert
from pacenote.typeutils import Field

from ..arguments import Count
from ..guest import Finished, Guest, GuestError
from ..service import Record, untimed
from ..service.nova_boot import BootOptions
from .clients_only import configure
from .nova_networking import Pool
from .nova_servers import BootScenario, Force, NewServer

Words = str | list[str]
Content = Annotated[bytes, Convert("file")]
Script = Annotated[bytes, Field(min_length=1), Convert("file")]  # an empty one would always pass


class Command(TypedDict, total=False, closed=True):
    interpreter: Annotated[Words | None, Field(description="The program that reads the script.")]
    script_file: Annotated[Script | None, Field(description="A script, for standard input.")]
    script_inline: Annotated[str | None, Field(description="The script's text, in its place.")]
    remote_path: Annotated[Words | None, Field(description="A program in the server.")]
    local_path: Annotated[Content | None, Field(description="A file to upload to remote_path.")]
    command_args: Annotated[list[str] | None, Field(description="More arguments.")]


class VolumeSize(TypedDict, total=False, extra_items=Any):  # type: ignore[call-arg]
    size: Required[Annotated[Count, Field(description="In GiB.")]]


class Visit(NewServer, total=False):
    """A server, and how to reach it."""

    username: Required[Annotated[str, Field(description="The account in the image.")]]
    password: Annotated[str | None, Field(description="Tried if the user's key is refused.")]
    port: Annotated[int | None, Field(ge=1, le=65535, description="Of SSH; 22 by default.")]
    floating_network: Pool
    use_floating_ip: Annotated[bool, Field(description="If false, use the fixed address.")]
    fixed_network: Annotated[str | None, Field(description="Has no effect; see nics.")]
    wait_for_ping: Annotated[bool, Field(description="If false, go straight to SSH.")]
    volume_args: Annotated[VolumeSize | None, Field(description="Boot with a new empty volume.")]
    max_log_length: Annotated[
        int | None, Field(ge=-1, description="Lines of the console to keep after a timeout.")
    ]
    force_delete: Force


@validation.add_default("can_reach_servers")
@validation.add_default("restricted_parameters", param_names="key_name")
class GuestScenario(BootScenario):
    @classmethod
    def prepare_worker(cls, context: Mapping[str, Any]) -> None:
        super().prepare_worker(context)
        importlib.import_module("paramiko")

    def visit(
        self, command: Command, options: Visit, before: Callable[[str], object] | None = None
    ) -> bool:
        """Returns whether the command printed charts.

        :param before: gets the server's address, before anything connects to it
        """
        with self._server(options) as (server, address):
            if before:
                before(address)
            try:
                finished = self._run_in(address, command, options)
            except waiting.WaitTimeout:
                self._keep_console(server, options.get("max_log_length"))
                raise
            has_charts = self._keep_output(finished)
            if finished.status:
                said = (finished.stderr.strip() or finished.stdout.strip())[-500:]
                message = f"The command ended with status {finished.status}"
                raise GuestError(f"{message}: {said}" if said else f"{message}.")
        return has_charts

    @contextlib.contextmanager
    def _server(self, options: Visit) -> Iterator[tuple[Record, str]]:
        """It is deleted after a failure too, or a few failures would use up the quota."""
        nova, neutron = self.clients.nova, self.clients.neutron
        boot: Any = {key: options.get(key) for key in options.keys() & BootOptions.__annotations__}
        boot |= {"auto_assign_nic": True, "key_name": self.context["user"]["keypair"]["name"]}
        if wanted := options.get("volume_args"):
            volume = self.clients.cinder.create_volume(wanted["size"])
            devices = boot.get("block_device_mapping") or {}
            boot["block_device_mapping"] = {**devices, "vdz": f"{volume['id']}:::1"}
        server, floating_ip = self.boot(options["image"], options["flavor"], boot), None

        def delete() -> None:
            if floating_ip:
                nova.dissociate_floating_ip(server["id"], floating_ip)
                neutron.delete_floating_ip(floating_ip["id"])
            nova.delete_server(server["id"], force=options.get("force_delete", False))

        try:
            fixed = [each["addr"] for network in server["addresses"].values() for each in network]
            if not fixed:
                raise PacenoteError(
                    f"The server {server['id']} is on no network.",
                    hint="Add the network context, or give nics.",
                )
            if options.get("use_floating_ip", True):
                floating_ip = neutron.create_floating_ip(options.get("floating_network") or None)
                nova.associate_floating_ip(server["id"], floating_ip)
            yield server, floating_ip["floating_ip_address"] if floating_ip else fixed[0]
        except Exception:
            # The first error is the one to report. What this leaves is still in the ledger.
            with untimed(self), contextlib.suppress(PacenoteError):
                delete()
            raise
        delete()

    def _run_in(self, address: str, command: Command, options: Visit) -> Finished:
        with untimed(self):
            guest = Guest(
                address,
                options["username"],
                private_key=self.context["user"]["keypair"]["private"],
                password=options.get("password"),
                port=options.get("port") or 22,
            )
        program = _words(command.get("remote_path"))
        words = [*_words(command.get("interpreter")), *program]
        words += command.get("command_args") or ()
        script = command.get("script_file") or (command.get("script_inline") or "").encode()
        with guest:
            if options.get("wait_for_ping", True):
                with atomic.ActionTimer(self, "vm.wait_for_ping"):
                    guest.wait_for_ping()
            with atomic.ActionTimer(self, "vm.wait_for_ssh"):
                guest.wait_for_ssh()
            with atomic.ActionTimer(self, "vm.run_command_over_ssh"):
                if (upload := command.get("local_path")) is not None:
                    guest.upload(upload, program[-1])
                return guest.run(words, script)

    def _keep_console(self, server: Record, lines: int | None) -> None:
        with untimed(self), contextlib.suppress(PacenoteError):
            text = self.clients.nova.get_console_output(server["id"], lines)
            self._keep_text("Console Output", text.splitlines())

    def _keep_output(self, finished: Finished) -> bool:
        try:
            charts = json.loads(finished.stdout)
        except (ValueError, RecursionError):
            charts = None
        is_charts = isinstance(charts, dict) and set(charts) == {"additive", "complete"}
        if is_charts and all(isinstance(each, list) for each in charts.values()):
            for kind, listed in charts.items():
                for chart in listed:
                    self.add_output(**{kind: chart})
            return True
        head = [f"StdErr: {finished.stderr or '(none)'}", "StdOut:"]
        self._keep_text("Script Output", [*head, *finished.stdout.split("\n")])
        return False

    def _keep_text(self, title: str, lines: list[str]) -> None:
        self.add_output(complete={"title": title, "chart_plugin": "TextArea", "data": lines})


def _words(words: Words | None) -> list[str]:
    return [words] if words and isinstance(words, str) else list(words or ())


_SERVICES = ["nova", "neutron"]
ACCESS: Record = {"keypair@openstack": {}, "allow_ssh@openstack": None}


@validation.add("valid_command", param_name="command")
@configure("VMTasks.boot_runcommand_delete", context=ACCESS, services=_SERVICES)
class BootRunCommandDelete(GuestScenario):
    def run(self, command: Command, **options: Unpack[Visit]) -> None:
        """Boot a server, run a command in it over SSH, then delete it.

        The command must end with status 0. What it prints is kept as text, or as charts if it is
        a JSON object with the lists ``additive`` and ``complete``.

        :param command: what to run: the interpreter, the remote_path, then the command_args
        """
        self.visit(command, options)


@configure("VMTasks.dd_load_test", context=ACCESS, services=_SERVICES)
class DdLoadTest(GuestScenario):
    def run(
        self,
        interpreter: Words = "/bin/sh",
        command: Record | None = None,
        **options: Unpack[Visit],
    ) -> None:
        """Boot a server, measure its disk and its CPU under load from inside, then delete it.

        :param interpreter: a POSIX shell in the server
        :param command: the older place of ``interpreter``. Its other keys have no effect
        """
        with untimed(self):
            script = importlib.resources.files(__package__).joinpath("dd_load.sh").read_bytes()
        shell = (command or {}).get("interpreter") or interpreter
        if not self.visit({"interpreter": shell, "script_file": script}, options):
            raise GuestError("The script printed no figures.", hint="Check its 'interpreter'.")
