"""Images, flavors and volume types with awkward names, for two projects of plain users.

Every name begins with a random mark, so that no other test's pattern matches it.
"""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tenancy import existing_project

PUBLIC = {"visibility": "public"}
HIDDEN = {"os_hidden": True}

# By key: the name after the mark, the owner (None is the admin), and more fields.
IMAGES = {
    "os-0.9": ("os-0.9.0-x86_64-disk", "a", {}),
    "os-0.10": ("os-0.10.0-x86_64-disk", "a", {}),
    "os-0.11": ("os-0.11.0-x86_64-disk", "a", HIDDEN),
    "os-0.12": ("os-0.12.0-x86_64-disk", "a", {"status": "queued"}),
    "fedora": ("Fedora 41", "a", {"tags": ["golden"]}),
    "lower": ("fedora 41", "a", {}),
    "windows": ("Windows-not-Ubuntu", "a", {}),
    "colon": ("debian:12", "a", {}),
    "comma": ("debian, slim (c++)", "a", {}),
    "quote": ('say "debian"', "a", {}),
    "twin-1": ("twin", "a", {}),
    "twin-2": ("twin", "a", {}),
    "off": ("off", "a", {"status": "deactivated"}),
    "nameless": (None, "a", {}),
    "public": ("base", None, PUBLIC),
    "own": ("base", "a", {}),
    "community": ("communal-1", None, {"visibility": "community"}),
    "admin's": ("communal-1", None, {}),
    "secret": ("secret", None, {}),
    "pending": ("offered", None, {"visibility": "shared", "member": "a"}),
}
FILLERS = 26  # Glance's page is 25, and it lists the newest first
# By key: the name after the mark, and the project that may use it.
PRIVATE = {"for-a": ("fast-a", "a"), "for-b": ("fast-b", "b"), "for-nobody": ("fast-c", None)}


@contextmanager
def catalogue(cloud, admin_env):
    made = SimpleNamespace(mark=f"rt{uuid.uuid4().hex[:8]}-", images={}, flavors={}, types={})
    with ExitStack() as projects, ThreadPoolExecutor(4) as pool:
        made.a, made.b = (projects.enter_context(existing_project(cloud, admin_env)) for _ in "ab")
        try:
            list(pool.map(lambda key: _image(cloud, made, key, *IMAGES[key]), IMAGES))
            filler = ("filler", "a", {"status": "queued"})
            list(pool.map(lambda key: _image(cloud, made, key, *filler), range(FILLERS)))
            list(pool.map(lambda key: _private(cloud, made, key, *PRIVATE[key]), PRIVATE))
            yield made
        finally:
            doomed = [("image", f"/images/{id}") for id in made.images.values()]
            doomed += [("compute", f"/flavors/{id}") for id in made.flavors.values()]
            doomed += [("block-storage", f"/types/{id}") for id in made.types.values()]
            list(pool.map(lambda each: cloud.call("DELETE", *each), doomed))


def _image(cloud, made, key, name, owner, fields):
    body = {"disk_format": "raw", "container_format": "bare", "visibility": "private", **fields}
    status, member = body.pop("status", "active"), body.pop("member", None)
    body |= {"name": name and made.mark + name, "catalogue": made.mark}
    if owner:
        body["owner"] = getattr(made, owner).id
    made.images[key] = cloud.call("POST", "image", "/images", body)["id"]
    path = f"/images/{made.images[key]}"
    if status != "queued":
        octets = {"Content-Type": "application/octet-stream"}
        cloud.call("PUT", "image", f"{path}/file", data=b"data", headers=octets)
    if status == "deactivated":
        cloud.call("POST", "image", f"{path}/actions/deactivate")
    if member:
        cloud.call("POST", "image", f"{path}/members", {"member": getattr(made, member).id})


def _private(cloud, made, key, name, user):
    name = made.mark + name
    flavor = {"name": name, "ram": 64, "vcpus": 1, "disk": 1, "os-flavor-access:is_public": False}
    answer = cloud.call("POST", "compute", "/flavors", {"flavor": flavor})
    made.flavors[key] = answer["flavor"]["id"]
    body = {"volume_type": {"name": name, "os-volume-type-access:is_public": False}}
    made.types[key] = cloud.call("POST", "block-storage", "/types", body)["volume_type"]["id"]
    if user:
        project = getattr(made, user).id
        grant = {"addTenantAccess": {"tenant": project}}
        cloud.call("POST", "compute", f"/flavors/{made.flavors[key]}/action", grant)
        grant = {"addProjectAccess": {"project": project}}
        cloud.call("POST", "block-storage", f"/types/{made.types[key]}/action", grant)
