"""Heat: stacks."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from pacenote import atomic, ledger
from pacenote.errors import PacenoteError
from pacenote.waiting import ResourceFailed, polls, timed_out

from ..api import stamps
from ..api.facts import DELETION_TIMEOUT, KindFacts
from ..api.paging import joined
from ..cleanup import side_effects
from ..connection import catalog, transport
from . import Api, Kind, Parents, Record, WaitSetting, configure, given, ignoring, untimed

_SECONDS_TO_BEGIN = 30
_ANY_DEPTH = 100  # Heat lowers it to its own limit
_TIMEOUTS = {
    action: WaitSetting(f"heat_stack_{action}_timeout", 3600, f"a stack's {action} action to end")
    for action in (
        *("create", "delete", "update", "check"),
        *("suspend", "resume", "snapshot", "restore", "scale"),
    )
}


@ledger.configure(name="heat.stack", order=100, platform="openstack")
class Stack(Kind):
    """A stack. Its id here is ``name/uuid``, as in Heat's URLs: either alone is redirected."""

    PATH, MANY, NAME = "/stacks", "stacks", "stack_name"
    STATUS, FAULT = "stack_status", "stack_status_reason"
    READY, FAILED, GONE = ("CREATE_COMPLETE",), ("ROLLBACK_COMPLETE",), ("DELETE_COMPLETE",)
    READY_TIMEOUT, DELETE_TIMEOUT = _TIMEOUTS["create"], _TIMEOUTS["delete"]
    OWNER, OWNER_FILTER = "project", "tenant"
    LISTS_OWN = True  # whoever is shown others' stacks is also told their projects
    STAMPED = ("tags",)

    @classmethod
    def stamp(cls, api: Api, body: Record, stamp: str) -> bool:
        body["tags"] = ",".join(filter(None, (body.get("tags"), stamp)))
        return True

    @classmethod
    def url(cls, id: str = "", parents: Parents = None) -> str:
        return f"{cls.PATH}/{quote(id)}" if id else cls.PATH

    @classmethod
    def id_of(cls, record: Record) -> str:
        return f"{record['stack_name']}/{record['id']}"

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        return api.list_all(cls, {**query, "show_hidden": "true"})

    def release(self, api: Api, entry: ledger.Entry) -> None:
        if self.accounts.is_admin_inside(api.clients):
            # Heat would delete whichever key pair of that name belongs to the caller.
            query = {"type": "OS::Nova::KeyPair", "nested_depth": _ANY_DEPTH}
            if api.get(f"{self.url(entry.id)}/resources", query)["resources"]:
                raise PacenoteError(
                    "It has a key pair, so only its own user can delete it, who cannot log in.",
                    hint="Give that user a password, and delete the stack as them.",
                )
        # Deleting a stack before its creation has begun leaks the project that Heat makes for it.
        # It is CREATE_IN_PROGRESS by then already, but has no reason for that state.
        for _ in polls(_SECONDS_TO_BEGIN):
            stack = api.show(Stack, entry.id)
            if self.state(stack) != "CREATE_IN_PROGRESS" or stack.get(self.FAULT):
                return

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        """Heat may accept a deletion and drop it, if the stack is in the middle of an action."""

        def ask_until_begun() -> None:
            with ignoring(404):
                for _ in polls(_SECONDS_TO_BEGIN, interval=2):
                    api.request("DELETE", self.url(entry.id))
                    if self.state(api.show(Stack, entry.id)).startswith("DELETE"):
                        return

        api.delete(Stack, entry.id, send=ask_until_begun)

    @classmethod
    def purge(cls, api: Api, record: Record) -> None:
        """Heat reports the deletion before it has removed the stack's trust and its own project.

        It does that with the user's token, so the user must outlast it.
        """
        id = cls.id_of(record)
        with ignoring(404):
            for _ in polls(DELETION_TIMEOUT):
                if record.get("deletion_time") or api.show(cls, id).get("deletion_time"):
                    return
            raise timed_out(DELETION_TIMEOUT, "it to go", cls.describe(id, record))


class StackSnapshot(Kind):
    """A snapshot of a stack, which it never outlives."""

    PATH, ONE, FAULT = "/stacks/{stack}/snapshots", "snapshot", "status_reason"

    @classmethod
    def get_name(cls) -> str:
        return "heat.snapshot"

    @classmethod
    def url(cls, id: str = "", parents: Parents = None) -> str:
        return f"{Stack.url((parents or {})['stack'])}/snapshots/{id}".rstrip("/")


@configure(
    "heat",
    types=["orchestration"],
    root="v1",
    creates_in=["barbican", "cinder", "designate", "glance", "neutron", "nova", "swift"],
)
class Heat(Api):
    """Heat: stacks.

    Each ``stack`` argument is a record that Heat gave.
    """

    def show(self, kind: type[KindFacts], id: str, parents: Parents = None) -> Record:
        if kind is not Stack:
            return super().show(kind, id, parents)
        # Working out the outputs for every poll would be a load of its own.
        stack: Record = self.get(Stack.url(id), {"resolve_outputs": "false"})["stack"]
        return stack

    @atomic.action_timer("heat.create_stack")
    def create_stack(self, template: str | Mapping[str, Any], **fields: Any) -> Record:
        """:param fields: such as ``parameters``, ``files`` and ``environment``"""

        def send(body: Record) -> Record:
            return {**self.send("POST", Stack.PATH, body)["stack"], Stack.NAME: body[Stack.NAME]}

        return self.create(Stack, self._definition(template, fields), send=send)

    @atomic.action_timer("heat.update_stack")
    def update_stack(
        self, stack: Record, template: str | Mapping[str, Any], **fields: Any
    ) -> Record:
        body = self._definition(template, fields)
        if Stack.id_of(stack) in self.clients.created:  # an update replaces the tags
            Stack.stamp(self, body, stamps.new(self.clients.owner.context))
        self.send("PUT", _url(stack), body)
        return self._complete(stack, "update")

    @atomic.action_timer("heat.check_stack")
    def check_stack(self, stack: Record) -> Record:
        return self._act(stack, "check")

    @atomic.action_timer("heat.suspend_stack")
    def suspend_stack(self, stack: Record) -> Record:
        return self._act(stack, "suspend")

    @atomic.action_timer("heat.resume_stack")
    def resume_stack(self, stack: Record) -> Record:
        return self._act(stack, "resume")

    @atomic.action_timer("heat.snapshot_stack")
    def snapshot_stack(self, stack: Record) -> Record:
        parents = {"stack": Stack.id_of(stack)}
        id = self.send("POST", StackSnapshot.url("", parents), {})["id"]
        self._complete(stack, "snapshot")
        # The snapshot is saved after the stack has its new state.
        done = ("COMPLETE", "CREATE_COMPLETE")
        return self.wait(StackSnapshot, id, done, _TIMEOUTS["snapshot"], parents)

    @atomic.action_timer("heat.restore_stack")
    def restore_stack(self, stack: Record, snapshot_id: str) -> Record:
        self.send("POST", f"{_url(stack)}/snapshots/{snapshot_id}/restore")
        return self._complete(stack, "restore")

    def scale_stack(self, stack: Record, output_key: str, delta: int) -> None:
        """Call the signed URL in an output, and wait until the stack has ``delta`` servers more."""
        with untimed(self.clients.timer):
            url = _webhook(self._outputs(stack), output_key)
            wanted = len(_servers(self._nested_resources(stack))) + delta
        with atomic.ActionTimer(self, f"heat.scale_with_{output_key}"):
            with atomic.ActionTimer(self, f"heat.{output_key}_webhook"):
                # The signature is its credential, so it gets no token.
                transport.send(self.clients.credential, "POST", url, {}, patient=False)
            self.poll(
                lambda: self._nested_resources(stack),
                lambda resources: _are_complete(resources) and len(_servers(resources)) == wanted,
                _TIMEOUTS["scale"],
                describe=lambda resources: f"The stack has {len(_servers(resources))} servers.",
                goal=f"{wanted} servers",
            )

    def _nested_resources(self, stack: Record) -> list[Record]:
        return list(self.get(f"{_url(stack)}/resources", {"nested_depth": 1})["resources"])

    @atomic.action_timer("heat.delete_stack")
    def delete_stack(self, stack: Record) -> None:
        self.delete(Stack, Stack.id_of(stack))

    @atomic.action_timer("heat.list_stacks")
    def list_stacks(self) -> list[Record]:
        """The project's own, even for an admin."""
        return self.list_all(Stack, {"tenant": self.clients.session.project_id})

    @atomic.action_timer("heat.list_resources")
    def list_resources(self, stack: Record) -> list[Record]:
        return self._part(stack, "resources")

    @atomic.action_timer("heat.list_events")
    def list_events(self, stack: Record) -> list[Record]:
        return self._part(stack, "events")

    @atomic.action_timer("heat.list_output")
    def list_outputs_of_stack(self, stack: Record) -> list[Record]:
        """From the whole stack, with every output worked out."""
        return self._outputs(stack)

    @atomic.action_timer("heat.list_output_via_API")
    def list_outputs(self, stack: Record) -> list[Record]:
        return self._part(stack, "outputs")

    @atomic.action_timer("heat.show_output")
    def show_output_of_stack(self, stack: Record, key: str) -> Record | None:
        """From the whole stack, with every output worked out."""
        return next((each for each in self._outputs(stack) if each["output_key"] == key), None)

    @atomic.action_timer("heat.show_output_via_API")
    def show_output(self, stack: Record, key: str) -> Record:
        output: Record = self.get(f"{_url(stack)}/outputs/{quote(key, safe='')}")["output"]
        return output

    def _definition(self, template: str | Mapping[str, Any], fields: Mapping[str, Any]) -> Record:
        # A rollback would hide the resource that failed, and why.
        body = {"template": template, "disable_rollback": True, **given(**fields)}
        with atomic.untimed(self.clients.timer):
            services = _services_in(str(body))
        side_effects.expect(self, *services)
        return body

    def _outputs(self, stack: Record) -> list[Record]:
        return list(self.get(_url(stack))["stack"].get("outputs", ()))

    def _part(self, stack: Record, key: str) -> list[Record]:
        return joined(self.pages(f"{_url(stack)}/{key}", key))

    def _act(self, stack: Record, action: str) -> Record:
        self.send("POST", f"{_url(stack)}/actions", {action: None})
        return self._complete(stack, action)

    def _complete(self, stack: Record, action: str) -> Record:
        state = f"{action.upper()}_COMPLETE"
        return self.wait(Stack, Stack.id_of(stack), (state,), _TIMEOUTS[action])


def _url(stack: Record) -> str:
    return Stack.url(Stack.id_of(stack))


def _servers(resources: list[Record]) -> list[Record]:
    return [each for each in resources if each["resource_type"] == "OS::Nova::Server"]


def _are_complete(resources: list[Record]) -> bool:
    """A group that scales leaves its stack's state as it was, so only the resources tell."""
    for each in resources:
        if each["resource_status"].endswith("FAILED"):
            raise ResourceFailed(
                f"The stack's resource {each['resource_name']!r} is "
                f"{each['resource_status']}: {each['resource_status_reason']}"
            )
    states = {each["resource_status"] for each in resources}
    return "INIT_COMPLETE" not in states and all(state.endswith("COMPLETE") for state in states)


def _webhook(outputs: list[Record], key: str) -> str:
    output = next((each for each in outputs if each["output_key"] == key), None)
    url = checked_output(key, output).get("output_value")
    if not (isinstance(url, str) and url.startswith(("http://", "https://"))):
        raise PacenoteError(
            f"The stack's output {key!r} is not a URL.",
            hint="Its value should be the alarm_url of a scaling policy.",
        )
    return url


def checked_output(key: str | None, output: Record | None) -> Record:
    if output is None:
        raise PacenoteError(f"The stack has no output {key!r}.")
    if error := output.get("output_error"):  # Heat answers 200 for one that it could not work out
        raise PacenoteError(f"The stack's output {key!r} failed: {error}")
    return output


def _services_in(definition: str) -> set[str]:
    """Those whose resource types it names. A stack may leave some behind, as with Retain."""
    if "AWS::" in definition:
        return set(catalog.facts_of("heat").creates_in)
    named = {name.lower() for name in re.findall(r"OS::(\w+)::", definition)}
    named |= {"neutron"} if "nova" in named else set()
    named |= {"cinder"} if "block_device_mapping" in definition else set()
    return {name for name in named - {"heat", "keystone"} if catalog.api_class(name)}
