"""Which version of a service to use, and under which entry of the catalog."""

import re
from typing import Annotated, Any

from pacenote import validation
from pacenote.typeutils import Field

from ..cloud import Clients
from ..connection import catalog
from ..connection.credentials import Accounts
from ..connection.spec import ApiVersion
from ..validators import lacks
from . import OpenStackContext, configure


@validation.configure(name="api_versions_exist", platform="openstack")
class ApiVersionsExist(validation.Validator):
    """Each chosen service is in the catalog, and its version is one that we speak."""

    PHASE = "env"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        clients = Clients(Accounts.of(context["env"], plugin_cfg).all[0])
        for name, choice in plugin_cfg.items():
            if hint := catalog.meant_instead(name):
                self.fail(f"No service is called {name!r}.", hint=hint, path=(name,))
            version, major = str(choice.get("version", "latest")), catalog.facts_of(name).major
            if major and not re.fullmatch(rf"latest|{major}(\.[0-9]+)?", version):
                self.fail(
                    f"Version {version} of {name} is not supported.",
                    hint=f"Use version {major}.",
                    path=(name, "version"),
                )
            chosen = choice.get("service_name") or choice.get("service_type")
            if chosen and not clients.has(name):
                message = f"The cloud's catalog has no {chosen!r}."
                self.fail(message, path=(name,), unavailable=lacks(context, name))


@validation.add("api_versions_exist")
@configure("api_versions", order=150, clients_only=True)
class ApiVersions(OpenStackContext):
    """Choose microversions and catalog entries, as in ``{nova: {version: "2.60"}}``."""

    PROVIDES = ()
    RESOLVED_FIRST = True
    config: dict[str, Annotated[ApiVersion, Field(min_length=1)]]

    def setup(self) -> None:
        """The choices are part of each credential, from the moment that it is made."""
