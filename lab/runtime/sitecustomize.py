"""Python imports this at the start of every lab service, to keep its sockets inside the lab."""

from logging.handlers import SysLogHandler

from oslo_utils import netutils

# Nova, Neutron and Cinder compute the default of `my_ip` on import, even when the option is
# set, by connecting a UDP socket to an outside address.
netutils.get_my_ipv4 = lambda: "127.0.0.1"
netutils.get_my_ipv6 = lambda: "::1"

# Swift always logs to syslog too, and has no option to turn that off.
SysLogHandler.createSocket = lambda self: None  # type: ignore[method-assign]
SysLogHandler.emit = lambda self, record: None  # type: ignore[method-assign]
