"""Which version of a service to use, and under which entry of the catalog."""

import re
from typing import Any

from pacenote import validation
from pacenote.openstack.clients import Clients
from pacenote.openstack.context import OpenStackContext, configure
from pacenote.openstack.credentials import Accounts
from pacenote.openstack.platform import API_CHOICE
from pacenote.openstack.services import SERVICES


@validation.configure(name="api_versions_exist", platform="openstack")
class ApiVersionsExist(validation.Validator):
    """Each chosen service is in the catalog, and its version is one that we speak."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        clients = Clients(Accounts.of(context["env"], plugin_cfg).all[0])
        for name, choice in plugin_cfg.items():
            version, known = str(choice.get("version", "latest")), SERVICES.get(name)
            if known and not re.fullmatch(rf"latest|{known.major}(\.[0-9]+)?", version):
                self.fail(
                    f"Version {version} of {name} is not supported.",
                    hint=f"Use version {known.major}.",
                    path=(name, "version"),
                )
            chosen = choice.get("service_name") or choice.get("service_type")
            if chosen and not clients.has(name):
                self.fail(f"The cloud's catalog has no {chosen!r}.", path=(name,))


@validation.add("api_versions_exist")
@configure("api_versions", order=150)
class ApiVersions(OpenStackContext):
    """Choose microversions and catalog entries, as in ``{nova: {version: "2.60"}}``."""

    PROVIDES = ()
    CONFIG_SCHEMA = {
        "type": "object",
        "additionalProperties": {
            "type": "object",
            "properties": API_CHOICE,
            "minProperties": 1,
            "additionalProperties": False,
        },
    }

    def setup(self) -> None:
        """The choices are part of each credential, from the moment that it is made."""
