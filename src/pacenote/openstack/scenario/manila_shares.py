"""Scenarios on shares."""

import inspect
import random
import string
from typing import Annotated, Any, Literal, Required, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.errors import PacenoteError
from pacenote.typeutils import Field

from ..arguments import Count, ShareTypeOrDefault
from ..service import Record, untimed
from ..service.manila import share_network_for
from . import OpenStackScenario
from .clients_only import configure
from .nova_servers import MaxSleep, MinSleep

Size = Annotated[Count, Field(description="The share's size, in GiB.")]
Detailed = Annotated[bool, Field(description="List whole records, not just names and ids.")]
Filters = Annotated[dict[str, Any] | None, Field(description="Filters for the listing.")]
KeyLength = Annotated[int, Field(ge=1, le=256)]
ValueLength = Annotated[int, Field(ge=1, le=1024)]

_LONGEST_KEY, _LONGEST_VALUE = 255, 1023


class ShareOptions(TypedDict, total=False):
    """They have the names that python-manilaclient gives them."""

    name: Annotated[str | None, Field(description="Its name, if not a random one.")]
    description: Annotated[str | None, Field(description="Any text.")]
    metadata: Annotated[dict[str, str] | None, Field(description="Keys and their values.")]
    share_type: Annotated[ShareTypeOrDefault, Field(description="Its type, if not the default.")]
    share_network: Annotated[str | None, Field(description="An id; by default the context's.")]
    snapshot_id: Annotated[str | None, Field(description="A snapshot to fill it from.")]
    is_public: Annotated[bool, Field(description="Whether all projects see it.")]
    availability_zone: Annotated[str | None, Field(description="Where to create it.")]
    share_group_id: Annotated[str | None, Field(description="A group to put it in.")]
    scheduler_hints: Annotated[dict[str, Any] | None, Field(description="Such as same_host.")]
    mount_point_name: Annotated[str | None, Field(description="The end of its export's path.")]


class NewShare(ShareOptions, total=False):
    share_proto: Required[Annotated[str, Field(description="Such as NFS, CIFS or CEPHFS.")]]


@validation.configure(name="in_order", platform="openstack")
class InOrder(validation.Validator):
    """The first argument is below the second, or with ``or_equal`` not above it."""

    def __init__(self, low: str, high: str, or_equal: bool = False) -> None:
        self.names, self.or_equal = (low, high), or_equal

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        defaults = inspect.signature(plugin_cls.run).parameters
        low, high = (config["args"].get(name, defaults[name].default) for name in self.names)
        if not (isinstance(low, int | float) and isinstance(high, int | float)):
            return
        if low > high or (low == high and not self.or_equal):
            relation = "at most" if self.or_equal else "below"
            self.fail(f"{self.names[0]} ({low}) must be {relation} {self.names[1]} ({high}).")


class ShareScenario(OpenStackScenario):
    def create_share(self, size: int, **options: Unpack[NewShare]) -> Record:
        fields: Record = {key: value or None for key, value in options.items()}
        turn = share_network_for(self.context["tenant"], self.context["iteration"])
        fields["share_network_id"] = fields.pop("share_network", None) or turn
        return self.clients.manila.create_share(size=size, **fields)


@configure("ManilaShares.create_and_delete_share", services=["manila"])
class CreateAndDeleteShare(ShareScenario):
    def run(
        self,
        size: Size = 1,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        **options: Unpack[NewShare],
    ) -> None:
        """Create a share, pause, then delete it."""
        share = self.create_share(size, **options)
        self.sleep_between(min_sleep, max_sleep)
        self.clients.manila.delete_share(share)


@configure("ManilaShares.create_and_list_share", services=["manila"])
class CreateAndListShare(ShareScenario):
    def run(
        self,
        size: Size = 1,
        min_sleep: MinSleep = 0,
        max_sleep: MaxSleep = 0,
        detailed: Detailed = True,
        **options: Unpack[NewShare],
    ) -> None:
        """Create a share, pause, then find it in the listing."""
        share = self.create_share(size, **options)
        self.sleep_between(min_sleep, max_sleep)
        self.require_listed([share["id"]], self.clients.manila.list_shares(detailed=detailed))


@configure("ManilaShares.list_shares", services=["manila"])
class ListShares(OpenStackScenario):
    def run(self, detailed: Detailed = True, search_opts: Filters = None) -> None:
        """List the project's shares."""
        shares = self.clients.manila.list_shares(search_opts, detailed=detailed)
        if not search_opts:
            made = self.context["tenant"].get("shares", ())
            self.require_listed([each["id"] for each in made], shares)


@validation.add("in_order", low="size", high="new_size")
@configure("ManilaShares.create_and_extend_share", services=["manila"])
class CreateAndExtendShare(ShareScenario):
    def run(self, size: Size = 1, new_size: Count = 2, **options: Unpack[NewShare]) -> None:
        """Create a share, then extend it.

        :param new_size: the size to extend it to
        """
        self.clients.manila.extend_share(self.create_share(size, **options)["id"], new_size)


@validation.add("in_order", low="new_size", high="size")
@configure("ManilaShares.create_and_shrink_share", services=["manila"])
class CreateAndShrinkShare(ShareScenario):
    def run(self, size: Size = 2, new_size: Count = 1, **options: Unpack[NewShare]) -> None:
        """Create a share, then shrink it.

        :param new_size: the size to shrink it to
        """
        self.clients.manila.shrink_share(self.create_share(size, **options)["id"], new_size)


@configure("ManilaShares.create_share_then_allow_and_deny_access", services=["manila"])
class CreateShareThenAllowAndDenyAccess(ShareScenario):
    def run(
        self,
        access_type: Literal["ip", "user", "cert", "cephx"],
        access: str,
        access_level: Literal["rw", "ro"] = "rw",
        size: Size = 1,
        **options: Unpack[NewShare],
    ) -> None:
        """Create a share, grant access to it, then take that away.

        :param access_type: how the client is known
        :param access: the client's address or name
        :param access_level: whether it may write
        """
        manila, id = self.clients.manila, self.create_share(size, **options)["id"]
        manila.deny_access(id, manila.allow_access(id, access_type, access, access_level)["id"])


@validation.add("in_order", low="key_min_length", high="key_max_length", or_equal=True)
@validation.add("in_order", low="value_min_length", high="value_max_length", or_equal=True)
@validation.add("required_contexts", contexts=["manila_shares"])
@configure("ManilaShares.set_and_delete_metadata", services=["manila"])
class SetAndDeleteMetadata(OpenStackScenario):
    def run(
        self,
        sets: Count = 10,
        set_size: Count = 3,
        delete_size: Count = 3,
        key_min_length: KeyLength = 1,
        key_max_length: KeyLength = 256,
        value_min_length: ValueLength = 1,
        value_max_length: ValueLength = 1024,
    ) -> None:
        """Add random metadata to one of the context's shares, then delete them.

        :param sets: how many requests add them
        :param set_size: how many items each adds
        :param delete_size: has no effect, since Manila deletes one item in each request
        :param key_min_length: the length of the shortest key
        :param key_max_length: that of the longest, which is at most Manila's limit of 255
        :param value_min_length: the length of the shortest value
        :param value_max_length: that of the longest, which is at most Manila's limit of 1023
        """
        manila, shares = self.clients.manila, self.context["tenant"]["shares"]
        id = shares[self.context["iteration"] % len(shares)]["id"]
        with untimed(self):
            keys = key_min_length, key_max_length, _LONGEST_KEY
            values = value_min_length, value_max_length, _LONGEST_VALUE
            batches = [{_text(*keys): _text(*values) for _ in range(set_size)} for _ in range(sets)]
            wanted = {key: value for batch in batches for key, value in batch.items()}
        stored = manila.set_metadata(id, batches)
        if missing := [key for key in wanted if stored.get(key) != wanted[key]]:
            raise PacenoteError(f"Manila did not store {len(missing)} of {len(wanted)} items.")
        manila.delete_metadata(id, wanted)


def _text(shortest: int, longest: int, limit: int) -> str:
    """In one letter case, since Manila's database takes keys that differ only in that as equal."""
    length = min(random.randint(int(shortest), int(longest)), limit)
    return "".join(random.choices(string.ascii_lowercase + string.digits, k=length))
