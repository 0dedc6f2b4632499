"""The decorator of this package's scenarios, all of which are ``clients_only``."""

import functools

from .. import scenario

configure = functools.partial(scenario.configure, clients_only=True)
