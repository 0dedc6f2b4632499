"""``rally.common.validation``: our own module, and the base of a platform's own check."""

from pacenote.builtin.validators import RequiredPlatform as RequiredPlatformValidator
from pacenote.validation import ValidationError, Validator, add, add_default, configure

__all__ = [
    "RequiredPlatformValidator",
    "ValidationError",
    "Validator",
    "add",
    "add_default",
    "configure",
]
