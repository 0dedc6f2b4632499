"""Changing a project's quotas so that they can be put back, whichever run ends last.

A hold is a ledger entry that names the limits which one run changes. Every hold on a project
carries the limits from before the first of them, so any one can restore the project alone.
"""

import contextlib
import logging
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from pacenote import ledger
from pacenote.errors import PacenoteError

from ..cleanup.entries import CloudEntry
from ..service.quotas import WITH_USERS, Limits, QuotaApi
from . import OpenStackContext

LOG = logging.getLogger(__name__)

_KIND = "openstack.quotas"


@ledger.configure(name="openstack.quotas", order=800, platform="openstack")
class Hold(CloudEntry):
    """One run's changes to a project's quotas in one service."""

    def delete(self, entry: ledger.Entry) -> None:
        admin = self.accounts.admin(entry)
        if admin is None:
            raise PacenoteError("Only an admin can restore quotas, and this env has none.")
        quotas = QuotaApi(admin, entry.data["service"])
        quotas.show_every_limit()
        if entry.data["temporary"]:
            quotas.reset(entry.data["project"])
            return
        with self.storage.exclusive():
            others = [
                other.data
                for other in self.storage.entries(_KIND)
                if (other.id, other.place) == (entry.id, entry.place) and other.key != entry.key
            ]
            self._release(quotas, entry, others)
            # Under the lock, or two runs that end together would each leave it to the other.
            self.storage.erase(_KIND, entry.key)

    def _release(self, quotas: QuotaApi, entry: ledger.Entry, others: list[dict[str, Any]]) -> None:
        mine, project = entry.data, entry.data["project"]
        defaults, current = quotas.defaults(project), quotas.limits(project)

        def keys(*holds: Mapping[str, Any]) -> set[str]:
            # A limit may be gone: a volume type takes its own with it.
            return {key for each in holds for key in each["limits"] or defaults} & defaults.keys()

        def could_have_set(key: str) -> bool:
            limits = (each["limits"] for each in (mine, *others))
            return any(each is None or each.get(key) == current[key] for each in limits)

        # An operator, or a run with another ledger, may have been at work too. Their changes to
        # other limits stand, and so does their return of a held limit to its default.
        original = dict(current)
        for key in keys(mine, *others):
            if current[key] != defaults[key] or could_have_set(key):
                original[key] = mine["own"].get(key, defaults[key])
        own, target = _differing(original, defaults), dict(original)
        for other in others:
            target |= {
                key: value for key, value in (other["limits"] or {}).items() if key in target
            }
        quotas.impose(project, {key: target[key] for key in keys(mine)})

        # A limit becomes a default again only by a reset of them all. That would disturb the other
        # runs for a moment, so it is left to one of them if it needs a reset as well.
        if keys(mine) - own.keys() and not keys(*others) - own.keys():
            # If the reset is the last thing that happens, every limit is this entry's to restore.
            widened = replace(entry, data={**mine, "limits": None, "own": own})
            self.storage.write(widened, durable=False)
            quotas.reset(project)
            quotas.impose(project, _differing(target, defaults))
            for user, limits in mine["users"].items():
                quotas.write(project, limits, user)


def hold(owner: OpenStackContext, wanted: Mapping[str, Limits | None]) -> None:
    """Set limits in each of the workload's projects, until the context is cleaned up.

    :param wanted: by service. None sets nothing, and lets the scenario change any limit.
    """
    admin, projects = owner.admin_clients, list(owner.context["tenants"])
    temporary, place = owner.context.get("temporary_users", False), admin.credential.place
    apis = {service: QuotaApi(admin, service) for service in wanted}
    for quotas in apis.values():
        quotas.show_every_limit()
    defaults = dict(
        zip(apis, owner.for_each(lambda api: api.defaults(projects[0]), apis.values()), strict=True)
    )
    known = {service: _known(service, wanted[service], defaults[service]) for service in wanted}

    def take(job: tuple[str, str]) -> None:
        service, project = job
        quotas, limits, id = apis[service], known[service], f"{service}/{project}"
        before: dict[str, Any] = {}
        if id in held:
            before = {key: held[id][key] for key in ("own", "users")}
        elif not temporary:
            current = quotas.limits(project)
            limits = None if limits is None else _differing(limits, current)
            if limits != {}:
                before = _survey(quotas, project, current)
        if limits == {}:
            return
        data = {**quotas.cleanup_data(), **before, "service": service, "project": project}
        name = f"{service} quotas of {owner.context['tenants'][project]['name']}"
        owner.ledger.intend(
            _KIND, name, id=id, place=place, temporary=temporary, limits=limits, **data
        )
        if limits:
            quotas.write(project, limits)

    storage = owner.ledger.storage
    with contextlib.nullcontext() if temporary else storage.exclusive():
        entries = () if temporary else storage.entries(_KIND)
        held = {e.id: e.data for e in entries if e.place == place and not e.data["temporary"]}
        jobs = [(service, project) for project in projects for service in wanted]
        owner.for_each(take, jobs, label="quotas")


def _known(service: str, limits: Limits | None, defaults: Limits) -> Limits | None:
    """Task files carry limits on what the services have long dropped, such as Neutron's pools."""
    if limits is None:
        return None
    if unknown := sorted(limits.keys() - defaults):
        LOG.warning("%s has no quota on %s, so none is set.", service.title(), ", ".join(unknown))
    return {key: int(value) for key, value in limits.items() if key in defaults}


def _survey(quotas: QuotaApi, project: str, current: Limits) -> dict[str, Any]:
    """The limits that are not defaults: the project's ``own``, and any of its ``users``'."""
    own = _differing(current, quotas.defaults(project))
    if quotas.service == "cinder":
        quotas.impose(project, own)  # what Cinder would refuse afterwards must stop the run now
    users = {}
    if quotas.service in WITH_USERS:
        query = {"scope.project.id": project, "effective": True}
        pages = quotas.clients.keystone.pages("/role_assignments", "role_assignments", query)
        for user in {grant["user"]["id"] for page in pages for grant in page}:
            if limits := _differing(quotas.limits(project, user), current):
                users[user] = limits
    return {"own": own, "users": users}


def _differing(limits: Limits, base: Limits) -> Limits:
    return {key: value for key, value in limits.items() if base.get(key) != value}
