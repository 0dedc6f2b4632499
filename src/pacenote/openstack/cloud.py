"""The clients that scenarios, contexts and resource types get."""

from typing import TYPE_CHECKING

from .connection.base_clients import BaseClients

# A task imports only the services that it uses.
if TYPE_CHECKING:
    from .service.barbican import Barbican
    from .service.cinder import Cinder
    from .service.designate import Designate
    from .service.glance import Glance
    from .service.gnocchi import Gnocchi
    from .service.heat import Heat
    from .service.ironic import Ironic
    from .service.keystone import Keystone
    from .service.magnum import Magnum
    from .service.manila import Manila
    from .service.mistral import Mistral
    from .service.neutron import Neutron
    from .service.nova import Nova
    from .service.octavia import Octavia
    from .service.swift import Swift
    from .service.watcher import Watcher

__all__ = ["Clients"]


class Clients(BaseClients):
    """Each registered service is an attribute. These are named here only for type checkers."""

    barbican: "Barbican"
    cinder: "Cinder"
    designate: "Designate"
    glance: "Glance"
    gnocchi: "Gnocchi"
    heat: "Heat"
    ironic: "Ironic"
    keystone: "Keystone"
    magnum: "Magnum"
    manila: "Manila"
    mistral: "Mistral"
    neutron: "Neutron"
    nova: "Nova"
    octavia: "Octavia"
    swift: "Swift"
    watcher: "Watcher"
