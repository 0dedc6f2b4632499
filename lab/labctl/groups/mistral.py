"""Mistral, with an engine that runs actions itself."""

from .. import config, database, seed, services
from ..group import Group
from ..layout import BIN, conf, url


def settings() -> config.Sections:
    return {
        "cron_trigger": {"enabled": False},
        "executor": {"type": "local"},
    }


def on_up() -> None:
    seed.Admin().get(url("mistral", "/v2/workbooks"))


API = services.api("mistral", "mistral.wsgi", environment={"MISTRAL_CONFIG_FILE": conf("mistral")})
ENGINE = services.Service(
    "mistral-engine",
    [BIN / "mistral-server", "--server", "engine", "--config-file", conf("mistral")],
    lambda: services.consumed("mistral_engine"),
)

GROUP = Group(
    "mistral",
    [[API, ENGINE]],
    projects={"mistral": settings},
    catalog=[("mistral", "workflowv2", "/v2")],
    setup=lambda: database.manage("mistral-db-manage", "upgrade", "head"),
    on_up=on_up,
)
