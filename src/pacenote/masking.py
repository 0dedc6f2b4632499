"""Tell Pacenote of a secret, so that it stays out of all that the run prints or stores."""

from pacenote._core.masking import (
    collect,
    holds_secret,
    is_secret_key,
    mask,
    may_hold_secrets,
    on_failure,
    register,
)

__all__ = [
    "collect",
    "holds_secret",
    "is_secret_key",
    "mask",
    "may_hold_secrets",
    "on_failure",
    "register",
]
