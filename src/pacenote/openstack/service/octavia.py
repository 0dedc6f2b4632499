"""Octavia: load balancers and their pools."""

from collections.abc import Mapping
from typing import Any

from pacenote import atomic, ledger

from ..api.paging import joined
from ..cleanup import side_effects
from . import Api, Kind, Parents, Record, WaitSetting, configure, given

_CREATE_TIMEOUT = WaitSetting(
    "octavia_create_loadbalancer_timeout", 500, "a load balancer or a pool to be active"
)
_DELETE_TIMEOUT = WaitSetting(
    "octavia_delete_loadbalancer_timeout", 500, "a load balancer or a pool to go"
)


class _OctaviaKind(Kind):
    STATUS, READY = "provisioning_status", ("ACTIVE",)
    READY_TIMEOUT, DELETE_TIMEOUT = _CREATE_TIMEOUT, _DELETE_TIMEOUT
    OWNER_FILTER, ADMIN_QUERY = "project_id", {}
    STAMPED = ("tags",)

    @classmethod
    def deletion_failed(cls, record: Record) -> bool:
        return cls.state(record) == "ERROR"

    def release(self, api: Api, entry: ledger.Entry) -> None:
        """Octavia refuses any change until the one before it is over."""
        api.wait(type(self), entry.id, lambda record: "PENDING" not in self.state(record))


@ledger.configure(name="octavia.pool", order=240, platform="openstack")
class Pool(_OctaviaKind):
    """A pool of a load balancer."""

    PATH, ONE, MANY = "/lbaas/pools", "pool", "pools"
    DIES_WITH = "loadbalancer_id"

    @classmethod
    def listing(cls, api: Api, query: Mapping[str, Any], parents: Parents) -> list[Record]:
        # When a project is emptied, its pools go with their load balancers.
        return super().listing(api, query, parents) if cls.NAME in query else []


@ledger.configure(name="octavia.load_balancer", order=250, platform="openstack")
class LoadBalancer(_OctaviaKind):
    """A load balancer, with its listeners, its pools and its ports in Neutron."""

    PATH, ONE, MANY = "/lbaas/loadbalancers", "loadbalancer", "loadbalancers"

    def remove(self, api: Api, entry: ledger.Entry) -> None:
        _delete(api, entry.id, cascade=True)


def _delete(api: Api, id: str, *, cascade: bool) -> None:
    url, query = LoadBalancer.url(id), {"cascade": "true"} if cascade else {}
    api.delete(LoadBalancer, id, send=lambda: api.request("DELETE", url, params=query))


@configure("octavia", types=["load-balancer"], root="v2", creates_in=["neutron"])
class Octavia(Api):
    """Octavia: load balancers and their pools.

    A load balancer takes one change at a time, so each method but the first awaits its change.
    """

    @atomic.action_timer("octavia.load_balancer_create")
    def create_load_balancer(self, subnet_id: str, **fields: Any) -> Record:
        """It is not active until ``wait_for_load_balancer`` has returned."""
        side_effects.expect(self, "neutron")
        return self.create(LoadBalancer, given(vip_subnet_id=subnet_id, **fields), wait=False)

    @atomic.action_timer("octavia.wait_for_loadbalancers")
    def wait_for_load_balancer(self, id: str) -> Record:
        return self.wait(LoadBalancer, id)

    @atomic.action_timer("octavia.load_balancer_show")
    def show_load_balancer(self, id: str) -> Record:
        return self.show(LoadBalancer, id)

    @atomic.action_timer("octavia.load_balancer_stats_show")
    def load_balancer_stats(self, id: str) -> Record:
        return dict(self.get(f"{LoadBalancer.url(id)}/stats")["stats"])

    @atomic.action_timer("octavia.load_balancer_list")
    def list_load_balancers(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(LoadBalancer, only=only)

    @atomic.action_timer("octavia.load_balancer_set")
    def update_load_balancer(self, id: str, changes: Mapping[str, Any]) -> Record:
        self.update(LoadBalancer, id, changes)  # the answer has the old values
        return self.wait(LoadBalancer, id)

    @atomic.action_timer("octavia.load_balancer_delete")
    def delete_load_balancer(self, id: str, *, cascade: bool = False) -> None:
        """:param cascade: with its listeners and pools. Otherwise it must have none."""
        _delete(self, id, cascade=cascade)

    @atomic.action_timer("octavia.pool_create")
    def create_pool(self, load_balancer_id: str, **fields: Any) -> Record:
        """:param fields: at least ``protocol`` and ``lb_algorithm``"""
        pool = self.create(Pool, given(loadbalancer_id=load_balancer_id, **fields))
        self.wait(LoadBalancer, load_balancer_id)
        return pool

    @atomic.action_timer("octavia.pool_show")
    def show_pool(self, id: str) -> Record:
        return self.show(Pool, id)

    @atomic.action_timer("octavia.pool_list")
    def list_pools(self, only: tuple[str, ...] = ()) -> list[Record]:
        return self.list_all(Pool, only=only)

    @atomic.action_timer("octavia.pool_set")
    def update_pool(self, pool: Record, changes: Mapping[str, Any]) -> Record:
        self.update(Pool, pool["id"], changes)
        self._wait_for_owner(pool)
        return self.wait(Pool, pool["id"])

    @atomic.action_timer("octavia.pool_delete")
    def delete_pool(self, pool: Record) -> None:
        self.delete(Pool, pool["id"])
        self._wait_for_owner(pool)

    def _wait_for_owner(self, pool: Record) -> None:
        for each in pool["loadbalancers"]:
            self.wait(LoadBalancer, each["id"])

    def list_flavors(self) -> list[Record]:
        return joined(self.pages("/lbaas/flavors", "flavors"))

    def list_providers(self) -> list[Record]:
        return joined(self.pages("/lbaas/providers", "providers"))
