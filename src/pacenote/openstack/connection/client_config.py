"""Reads clouds.yaml and the OS_* variables, and combines them as the ``openstack`` client does.

Listing the plugins imports every module, so the slow libraries are imported where they are used.
"""

import contextlib
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from configparser import ConfigParser
from typing import TYPE_CHECKING, Any

from pacenote import masking
from pacenote.errors import PacenoteError

from . import catalog
from .credentials import PASSWORD_KEYS

if TYPE_CHECKING:
    from openstack.config import OpenStackConfig
    from openstack.config.cloud_region import CloudRegion

LOG = logging.getLogger(__name__)

# With those of the auth plugins, the options whose variables win over the cloud's file.
_GLOBAL_OPTIONS = frozenset(
    {"region_name", "interface", "cacert", "cert", "key", "auth_type", "service_provider"}
)
_SELECTORS = frozenset({"cloud", "client_config_file", "client_secure_file"})
_SERVICE_OPTIONS = (
    "_endpoint",
    "_override",
    "_interface",
    "_region_name",
    "_service_type",
    "_service_name",
)
_WRONG_SHAPE = (TypeError, ValueError, LookupError, AttributeError)  # as the library lets them out


def _without_excerpts(record: logging.LogRecord) -> bool:
    """A parser quotes the word that it stumbled on, which may be a password."""
    import yaml

    if isinstance(record.args, tuple):
        record.args = tuple(
            _where(each) if isinstance(each, yaml.YAMLError | ValueError) else each
            for each in record.args
        )
    return True


def _where(error: Exception) -> str:
    mark = getattr(error, "problem_mark", None)
    line, column = getattr(error, "lineno", 0), getattr(error, "colno", 0)
    line, column = (mark.line + 1, mark.column + 1) if mark else (line, column)
    place = f" at line {line}, column {column}" if line else ""
    return f"it cannot be parsed{place}. Indent with spaces, and put passwords in quotes."


logging.getLogger("openstack.config").addFilter(_without_excerpts)


def read(variables: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cloud, as the keys of an env's spec, and the account."""
    region = _chosen({name: value for name, value in variables.items() if value})
    config = region.config
    auth = dict(config["auth"])
    masking.collect(auth)
    if config.get("service_provider"):
        raise PacenoteError(
            f"The settings lead on to the service provider {config['service_provider']!r}, and "
            "federation from one Keystone to another is not supported.",
            hint="Use an account of that provider's own Keystone.",
        )
    if not auth.get("auth_url"):
        raise PacenoteError(f"The cloud {region.name!r} has no auth_url.")
    if (domain := variables.get("OS_DEFAULT_DOMAIN")) and "password" in auth:
        for what in ("user", "project") if "project_name" in auth else ("user",):
            if auth.keys().isdisjoint((f"{what}_domain_id", f"{what}_domain_name")):
                auth[f"{what}_domain_id"] = domain
    verify = config.get("verify")
    # Any other text is a file of authorities.
    verifies = ConfigParser.BOOLEAN_STATES.get(str(verify).lower())
    spec = {
        "auth_url": auth.pop("auth_url"),
        "region_name": config.get("region_name"),
        "endpoint_type": _interface(config.get("interface")) or "public",
        "https_insecure": bool(config.get("insecure")) or verifies is False,
        "https_cacert": config.get("cacert") or (verify if verifies is None else None),
        "https_cert": config.get("cert"),
        "https_key": config.get("key"),
        "api_info": _choices(region),
        "profiler_hmac_key": variables.get("OSPROFILER_HMAC_KEY"),
        "profiler_conn_str": variables.get("OSPROFILER_CONN_STR"),
    }
    if name := variables.get("OS_CLOUD"):
        spec["cloud_name"] = name
    account = {"auth_type": config["auth_type"], "auth": auth}
    if config["auth_type"] == "password" and auth.keys() <= PASSWORD_KEYS:
        account = auth
    return {key: value for key, value in spec.items() if value}, account


def _chosen(variables: Mapping[str, str]) -> "CloudRegion":
    import yaml
    from keystoneauth1.exceptions import ClientException
    from openstack.exceptions import SDKException

    try:
        with _in_environment(variables), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the client shows none either
            files, name = _read_files(), variables.get("OS_CLOUD")
            if name and name not in files.get_cloud_names():
                raise PacenoteError(f"The cloud {name} was not found.", hint=_clouds_in(files))
            return files.get_one(name, **_overrides(variables))
    except (SDKException, ClientException, yaml.YAMLError, OSError, *_WRONG_SHAPE) as error:
        hint = "Check the form of clouds.yaml, and that the account's keys suit its auth_type."
        hint = hint if isinstance(error, _WRONG_SHAPE) else ""
        reason = str(error).rstrip(".")
        raise PacenoteError(
            f"Cannot read the OpenStack credentials: {reason}.", hint=hint
        ) from error


def _read_files() -> "OpenStackConfig":
    from openstack.config import OpenStackConfig

    class VariablesFirst(OpenStackConfig):
        def auth_config_hook(self, config: dict[str, Any]) -> dict[str, Any]:
            """The library alone would let the file's ``auth`` win over a variable."""
            auth = config["auth"]
            if config.get("auth_url") and auth.get("auth_url") not in (None, config["auth_url"]):
                LOG.warning("OS_AUTH_URL takes the place of the auth_url of the cloud in OS_CLOUD.")
            auth |= {key: config.pop(key) for key in auth.keys() & config.keys()}
            return config

    return VariablesFirst()


@contextlib.contextmanager
def _in_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Put these in place of the process's OS_* variables, which are all that the library reads."""

    def swap(new: Mapping[str, str]) -> dict[str, str]:
        old = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OS_")}
        os.environ.update((name, value) for name, value in new.items() if name.startswith("OS_"))
        return old

    before = swap(variables)
    try:
        yield
    finally:
        swap(before)


def _clouds_in(files: "OpenStackConfig") -> str:
    if not files.config_filename:
        return "There is no clouds.yaml that can be read. OS_CLIENT_CONFIG_FILE can name one."
    known = [name for name in files.get_cloud_names() if name not in (files.envvar_key, "defaults")]
    return f"{files.config_filename} has: {', '.join(map(str, known)) or 'no clouds'}."


def _overrides(variables: Mapping[str, str]) -> dict[str, Any]:
    """What the client's own options take from the variables."""
    from keystoneauth1 import loading

    given = {name[3:].lower(): value for name, value in variables.items() if name[:3] == "OS_"}
    if "cloud" not in given:  # then the library makes a cloud of all the variables
        return {}
    for suffix in ("name", "id"):
        if older := given.pop(f"tenant_{suffix}", None):
            given.setdefault(f"project_{suffix}", older)
    known = set(_GLOBAL_OPTIONS)
    if given.keys() - known - _SELECTORS:  # loading every plugin is slow
        # Each kind of login whose optional package is missing would be logged as an error.
        log = logging.getLogger("stevedore.extension")
        was_disabled, log.disabled = log.disabled, True
        try:
            loaders: dict[str, Any] = loading.get_available_plugin_loaders()
        finally:
            log.disabled = was_disabled
        for loader in loaders.values():
            known.update(option.name.replace("-", "_") for option in loader.get_options())
    return {option: value for option, value in given.items() if option in known}


def _choices(region: "CloudRegion") -> dict[str, Any]:
    """The env's ``api_info``."""
    # Listing the services imports them all, and few clouds have a setting for one. For Keystone
    # the library may choose an endpoint unasked.
    has_any = any(key.endswith(_SERVICE_OPTIONS) for key in region.config)
    names = catalog.known() if has_any else ["keystone"]
    return {name: choice for name in names if (choice := _choice(region, name))}


def _choice(region: "CloudRegion", name: str) -> dict[str, Any]:
    """What the settings say about one service alone."""
    types = catalog.facts_of(name).types
    interface, place = _interface(region.get_interface(types[0])), region.get_region_name(types[0])
    listed_as = region.get_service_type(types[0])
    choice = {
        "endpoint": region.get_endpoint(types[0]),
        "endpoint_type": interface != _interface(region.config.get("interface")) and interface,
        "region_name": place != region.config.get("region_name") and place,
        "service_type": listed_as not in types and listed_as,
        "service_name": region.get_service_name(types[0]),
    }
    return {key: value for key, value in choice.items() if value}


def _interface(given: Any) -> Any:
    """A list of them is in the order of preference."""
    if isinstance(given, list):
        return [_interface(each) for each in given]
    return given and str(given).removesuffix("URL")
