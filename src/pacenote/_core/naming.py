"""Random names that show which workload made a resource."""

import os
import random
import re
import string
from collections.abc import Mapping
from typing import Any, ClassVar

from pacenote._core.core_settings import SCENARIO_NAME_FORMAT
from pacenote.errors import PluginError
from pacenote.settings import Setting

_FORMAT = re.compile(r"(.*?)(?<!X)(X{3,})([^X]+?)(X{3,})([^X]*)")


# A plugin that seeds the shared generator must not make names collide.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


def name_prefix(name_format: str, owner_id: str) -> str:
    """What every name of this format begins with, for one workload."""
    head, owner, separator, _, _ = _parts(name_format)
    return head + owner_id.replace("-", "")[: len(owner)] + separator


def _parts(name_format: str) -> tuple[str, ...]:
    match = _FORMAT.fullmatch(name_format)
    if match is None:
        raise PluginError(
            f"The name format {name_format!r} is not valid.",
            hint="It needs two runs of at least three X, as in s_rally_XXXXXXXX_XXXXXXXX.",
        )
    return match.groups()


class RandomNames:
    RESOURCE_NAME_FORMAT: ClassVar[str | None] = None
    """Overrides the configured format, for a service that restricts its names."""
    RESOURCE_NAME_ALLOWED_CHARACTERS: ClassVar[str] = string.ascii_letters + string.digits

    _name_format: ClassVar[Setting[str]] = SCENARIO_NAME_FORMAT
    context: dict[str, Any]

    def get_owner_id(self) -> str:
        """The id of the workload."""
        return owner_id(self.context)

    def name_prefix(self) -> str:
        """What every name from :meth:`generate_random_name` begins with."""
        name_format = self.RESOURCE_NAME_FORMAT or self._name_format.get()
        return name_prefix(name_format, self.get_owner_id())

    def generate_random_name(self) -> str:
        """A new name, such as ``s_rally_1f3a9c2e_Xq81LmZp``."""
        name_format = self.RESOURCE_NAME_FORMAT or self._name_format.get()
        *_, own, tail = _parts(name_format)
        letters = _random.choices(self.RESOURCE_NAME_ALLOWED_CHARACTERS, k=len(own))
        return self.name_prefix() + "".join(letters) + tail


def owner_id(context: Mapping[str, Any]) -> str:
    return str(context.get("owner_id") or context.get("task", {}).get("uuid", ""))
