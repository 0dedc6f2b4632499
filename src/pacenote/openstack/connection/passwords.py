"""Passwords for temporary users, under whatever rules the cloud has for them."""

import random
import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from pacenote import masking, waiting
from pacenote.errors import PacenoteError

from .base_clients import BaseClients
from .transport import CloudError

_USUAL_LENGTH = 28
_LONGEST = 128
_random = random.SystemRandom()


class NoPassword(PacenoteError):
    """No random password meets the cloud's rule."""


class Rule(NamedTuple):
    """Keystone's ``password_regex``, and its description."""

    pattern: str = ""
    description: str = ""

    @classmethod
    def of(cls, admin: BaseClients) -> "Rule":
        """Keystone tells it for the default domain alone, whose id may have been changed."""
        for domain in dict.fromkeys(("default", admin.session.user_domain_id)):
            try:
                answer = admin("keystone").get(f"/domains/{domain}/config/security_compliance")
            except CloudError as error:
                if error.status_code not in (400, 403, 404):
                    raise
                continue
            rules = answer["config"]["security_compliance"]
            pattern = rules.get("password_regex") or ""
            return cls(pattern, rules.get("password_regex_description") or pattern)
        return cls()

    def password(self) -> str:
        for candidate in self._candidates():
            if re.match(self.pattern, candidate):
                return candidate
        raise NoPassword(
            f"No random password meets the cloud's rule: {self.description}",
            hint="Give one as the users context's user_password.",
        )

    def _candidates(self) -> Iterator[str]:
        """Rules ask for a length and for some of each class of character, and forbid others."""
        named = {int(number) for number in re.findall(r"[{,]([0-9]{1,3})(?=[,}])", self.pattern)}
        lengths = (_USUAL_LENGTH, *sorted(named, reverse=True), 16, 12, 64)
        letters = (string.ascii_lowercase, string.ascii_uppercase)
        choices = [(*letters, string.digits, *signs) for signs in ("-", "", *string.punctuation)]
        choices += [(each, string.digits) for each in letters]
        for length in (each for each in lengths if 8 <= each <= _LONGEST):
            for classes in choices * 3:
                yield "".join(_random.choice(classes[at % len(classes)]) for at in range(length))


def reset_password(admin: BaseClients, user: str, password: str) -> None:
    """Give a temporary user a password with which they can log in as soon as this returns."""
    options = {"ignore_change_password_upon_first_use": True}
    changes = {"password": password, "enabled": True, "options": options}
    with masking.on_failure(password):
        admin("keystone").send("PATCH", f"/users/{user}", {"user": changes})
    waiting.sleep(1.1)  # the change revokes every token that is issued within its second
