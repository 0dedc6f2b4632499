"""Scenarios that log in, and have services validate the new token."""

from typing import Annotated

from pacenote import atomic, masking
from pacenote.typeutils import Field

from ..arguments import Count
from ..cloud import Clients
from ..connection import sessions
from . import OpenStackScenario
from .clients_only import configure

Repetitions = Annotated[Count, Field(description="How many requests.")]


@configure("Authenticate.keystone", services=["keystone"])
class LogIn(OpenStackScenario):
    def run(self) -> None:
        """Get a new token."""
        credential = self.clients.credential
        with atomic.ActionTimer(self, "authenticate.keystone"):
            sessions.log_in(credential)


class _FixedLogin(sessions.Login):
    """For a token whose login was part of the measured work."""

    def __init__(self, token: sessions.Token) -> None:
        self._token = token

    def current(self, *, blocking: bool = False) -> sessions.Token:
        return self._token


class _Validate(OpenStackScenario):
    def validate(
        self, service: str, path: str, repetitions: int, action: str = "", **query: object
    ) -> None:
        """The token is new, so the service cannot have it in its cache for the first request."""
        credential = self.clients.credential
        session = sessions.log_in(credential)
        api = Clients(credential, _FixedLogin(session), self, patient=False)(service)
        with (
            masking.on_failure(session.token),
            atomic.ActionTimer(self, f"authenticate.validate_{action or service}"),
        ):
            for _ in range(repetitions):
                api.request("GET", path, params=query)


@configure("Authenticate.validate_ceilometer", services=["gnocchi"])
class ValidateCeilometer(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Gnocchi validate the token by listing metrics.

        Ceilometer has had no API since Queens, and keeps its meters in Gnocchi.
        """
        self.validate("gnocchi", "/metric", repetitions, action="ceilometer")


@configure("Authenticate.validate_cinder", services=["cinder"])
class ValidateCinder(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Cinder validate the token by listing volume types."""
        self.validate("cinder", "/types", repetitions)


@configure("Authenticate.validate_glance", services=["glance"])
class ValidateGlance(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Glance validate the token by looking for an image that is not there."""
        self.validate("glance", "/images", repetitions, name=self.generate_random_name())


@configure("Authenticate.validate_heat", services=["heat"])
class ValidateHeat(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Heat validate the token by listing no stacks."""
        self.validate("heat", "/stacks", repetitions, limit=0)


@configure("Authenticate.validate_neutron", services=["neutron"])
class ValidateNeutron(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Neutron validate the token by listing networks."""
        self.validate("neutron", "/networks", repetitions)


@configure("Authenticate.validate_nova", services=["nova"])
class ValidateNova(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Nova validate the token by listing flavors."""
        self.validate("nova", "/flavors/detail", repetitions)


@configure("Authenticate.validate_octavia", services=["octavia"])
class ValidateOctavia(_Validate):
    def run(self, repetitions: Repetitions) -> None:
        """Log in, then have Octavia validate the token by listing load balancers."""
        self.validate("octavia", "/lbaas/loadbalancers", repetitions)
