"""The lab with other settings, or without one of its services, for the length of a block."""

from contextlib import contextmanager

from lab_groups import lab


@contextmanager
def _altered(command, service, *settings):
    try:
        lab(command, service, *settings)
        yield
    finally:
        lab("restart", service)


def restarted(service, *settings):
    return _altered("restart", service, *settings)


def stopped(service):
    return _altered("stop", service)


@contextmanager
def short_pages():
    """Nova, Neutron and Cinder list one record at a time."""
    with (
        _altered("restart", "nova", "api.max_limit=1"),
        _altered("restart", "neutron", "DEFAULT.pagination_max_limit=1"),
        _altered("restart", "cinder", "DEFAULT.osapi_max_limit=1"),
    ):
        yield


def short_tokens(seconds):
    return _altered("restart", "keystone", f"token.expiration={seconds}")


def password_policy(regex=r"^(?=.*\d)(?=.*[#%])(?=.*[A-Z])[\w#%]{12,16}$"):
    """New passwords have to match, and expire at once. Those from before stay good."""
    rules = {"password_regex": regex, "change_password_upon_first_use": "true"}
    settings = (f"security_compliance.{name}={value}" for name, value in rules.items())
    return _altered("restart", "keystone", *settings)
