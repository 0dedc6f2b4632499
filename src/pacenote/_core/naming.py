"""Random names that show which workload made a resource."""

import os
import random
import re
import string
from collections.abc import Mapping
from typing import Any, ClassVar, cast

from pacenote._core.core_settings import SCENARIO_NAME_FORMAT
from pacenote.errors import PluginError
from pacenote.settings import Setting

_FORMAT = re.compile(r"(.*?)(?<!X)(X{3,})([^X]+?)(X{3,})([^X]*)")


# A plugin that seeds the shared generator must not make names collide.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


class _ConfiguredFormat:
    def __get__(self, instance: object, owner: "type[RandomNames]") -> str:
        return owner._name_format.get()


class RandomNames:
    RESOURCE_NAME_FORMAT: ClassVar[str | None] = cast(str, _ConfiguredFormat())
    """The configured format. Override it for a service that restricts its names."""
    RESOURCE_NAME_ALLOWED_CHARACTERS: ClassVar[str] = string.ascii_letters + string.digits

    _name_format: ClassVar[Setting[str]] = SCENARIO_NAME_FORMAT
    context: dict[str, Any]

    def get_owner_id(self) -> str:
        """The id of the workload."""
        return owner_id(self.context)

    def name_prefix(self) -> str:
        """What every name from :meth:`generate_random_name` begins with."""
        head, owner, separator, _, _ = self._name_format_parts()
        return head + self.get_owner_id().replace("-", "")[: len(owner)] + separator

    def generate_random_name(self) -> str:
        """A new name, such as ``s_rally_1f3a9c2e_Xq81LmZp``."""
        *_, own, tail = self._name_format_parts()
        letters = _random.choices(self.RESOURCE_NAME_ALLOWED_CHARACTERS, k=len(own))
        return self.name_prefix() + "".join(letters) + tail

    @classmethod
    def name_matches_object(cls, name: str, task_id: str | None = None, exact: bool = True) -> bool:
        """Whether this class could have given that name.

        :param task_id: the workload's id, from :meth:`get_owner_id`; by default any
        :param exact: without it, more text may follow
        """
        # The class stands in for an instance, whose __init__ may need a context.
        head, owner, separator, own, tail = cls._name_format_parts(cast(Any, cls))
        letter = f"[{re.escape(cls.RESOURCE_NAME_ALLOWED_CHARACTERS)}]"
        start = (task_id or "").replace("-", "")[: len(owner)]
        parts = (re.escape(start) or letter * len(owner), re.escape(separator), letter * len(own))
        pattern = re.escape(head) + "".join(parts) + re.escape(tail)
        return bool((re.fullmatch if exact else re.match)(pattern, name))

    def _name_format_parts(self) -> tuple[str, ...]:
        name_format = self.RESOURCE_NAME_FORMAT or self._name_format.get()
        if match := _FORMAT.fullmatch(name_format):
            return match.groups()
        raise PluginError(
            f"The name format {name_format!r} is not valid.",
            hint="It needs two runs of at least three X, as in s_rally_XXXXXXXX_XXXXXXXX.",
        )


def owner_id(context: Mapping[str, Any]) -> str:
    return str(context.get("owner_id") or context.get("task", {}).get("uuid", ""))
