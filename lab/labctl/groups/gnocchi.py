"""Gnocchi, with its index in MariaDB and its measures in files."""

from .. import config, database, seed, services
from ..group import Group, folder
from ..layout import BIN, conf, url

FILES = folder("gnocchi")


def settings() -> config.Sections:
    return {
        "DEFAULT": {"coordination_url": f"file://{FILES}/locks"},
        "api": {"auth_mode": "keystone", "max_limit": 50},  # so that listings have pages
        "indexer": {"url": config.database("gnocchi")["connection"]},
        "storage": {"driver": "file", "file_basepath": FILES},
        "metricd": {"workers": 1, "metric_cleanup_delay": 5, "metric_reporting_delay": -1},
    }


def has_processor() -> bool:
    """The status is an error until gnocchi-metricd has joined its group."""
    if not services.answers("gnocchi", "/"):
        return False
    answer = seed.Admin().get(url("gnocchi", "/v1/status"), raise_exc=False)
    return bool(answer.ok and answer.json()["metricd"]["processors"])


OPTIONS = ("--config-file", conf("gnocchi"))
HOME = {"HOME": conf("gnocchi").parent}  # its token middleware ignores --config-file

GROUP = Group(
    "gnocchi",
    [
        [services.api("gnocchi", "gnocchi.wsgi.api", *OPTIONS, environment=HOME)],
        [services.Service("gnocchi-metricd", [BIN / "gnocchi-metricd", *OPTIONS], has_processor)],
    ],
    projects={"gnocchi": settings},
    catalog=[("gnocchi", "metric", "")],
    setup=lambda: database.manage("gnocchi-upgrade", "--sacks-number", 4),
)
