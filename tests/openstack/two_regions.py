"""A cloud on which a request shows which region, interface and account the settings led to."""

import yaml

REGIONS = {"regions": ["One", "Two"]}
# The keys of the cloud in clouds.yaml, the variables, and the endpoint that they lead to.
ENDPOINTS = [
    (REGIONS, {}, "One-public"),
    (REGIONS, {"region_name": "Two"}, "Two-public"),
    (REGIONS, {"region_name": ""}, "One-public"),
    ({}, {"region_name": "Two"}, "Two-public"),
    (
        {"regions": ["One", {"name": "Two", "values": {"interface": "internal"}}]},
        {"region_name": "Two"},
        "Two-internal",
    ),
    ({**REGIONS, "interface": "public"}, {"interface": "internal"}, "One-internal"),
    ({**REGIONS, "endpoint_type": "internalURL"}, {}, "One-internal"),
    ({**REGIONS, "interface": ["admin", "internal", "public"]}, {}, "One-internal"),
    ({**REGIONS, "network_interface": "internal"}, {}, "One-internal"),
    ({**REGIONS, "network_region_name": "Two"}, {}, "Two-public"),
    ({**REGIONS, "compute_region_name": "Two"}, {}, "One-public"),
    ({**REGIONS, "network_service_name": "q"}, {}, "other"),
    # The client has no options for these, so they count only without OS_CLOUD.
    (REGIONS, {"endpoint_type": "internal", "network_region_name": "Two"}, "One-public"),
]


def furnish(fake):
    for region in ("One", "Two"):
        for interface in ("public", "internal"):
            path = f"/{region}-{interface}/v2.0"
            fake.service("network", path, region=region, interface=interface)
            fake.collection(f"{path}/networks")
    fake.collection(fake.service("network", "/other/v2.0", region="One", name="q") + "/networks")
    fake.add_account("guest")


def environment(fake, folder, keys, variables):
    """Writes a clouds.yaml for the account demo. Returns the OS_* variables."""
    auth = {"auth_url": fake.auth_url, **fake.account("demo"), **keys.get("auth", {})}
    auth = {key: value for key, value in auth.items() if value is not None}
    file = folder / "clouds.yaml"
    file.write_text(yaml.safe_dump({"clouds": {"mine": {**keys, "auth": auth}}}))
    variables = {"client_config_file": file, "cloud": "mine", **variables}
    return {f"OS_{name.upper()}": str(value) for name, value in variables.items()}


def last_visit(fake):
    """The endpoint, the user and the project."""
    request = fake.seen("*", "*/networks")[-1]
    return request.path.split("/")[1], request.token["user"], request.token["project"]
