"""The ``assert...`` methods of a scenario. Each fails the iteration unless its claim holds."""

from collections.abc import Container, Iterable
from typing import Any

from pacenote.errors import RallyException


class ScenarioAssertionError(RallyException, AssertionError):
    pass


def _require(holds: object, err_msg: str | None, template: str, *values: Any) -> None:
    if not holds:
        found = template.format(*values)
        raise ScenarioAssertionError(f"{found}. {err_msg}" if err_msg else found)


class Assertions:
    def assertEqual(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first == second, err_msg, "{!r} != {!r}", first, second)

    def assertNotEqual(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first != second, err_msg, "{!r} == {!r}", first, second)

    def assertTrue(self, value: Any, err_msg: str | None = None) -> None:
        _require(value, err_msg, "{!r} is not true", value)

    def assertFalse(self, value: Any, err_msg: str | None = None) -> None:
        _require(not value, err_msg, "{!r} is not false", value)

    def assertIs(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first is second, err_msg, "{!r} is not {!r}", first, second)

    def assertIsNot(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first is not second, err_msg, "{!r} is {!r}", first, second)

    def assertIsNone(self, value: Any, err_msg: str | None = None) -> None:
        self.assertIs(value, None, err_msg)

    def assertIsNotNone(self, value: Any, err_msg: str | None = None) -> None:
        self.assertIsNot(value, None, err_msg)

    def assertIn(self, member: Any, container: Container[Any], err_msg: str | None = None) -> None:
        _require(member in container, err_msg, "{!r} is not in {!r}", member, container)

    def assertNotIn(
        self, member: Any, container: Container[Any], err_msg: str | None = None
    ) -> None:
        _require(member not in container, err_msg, "{!r} is in {!r}", member, container)

    def assertIsInstance(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(isinstance(first, second), err_msg, "{!r} is not a {!r}", first, second)

    def assertIsNotInstance(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(not isinstance(first, second), err_msg, "{!r} is a {!r}", first, second)

    def assertIsSubset(
        self, member: Iterable[Any], container: Iterable[Any], err_msg: str | None = None
    ) -> None:
        missing = set(member) - set(container)
        _require(not missing, err_msg, "{!r} is missing from {!r}", missing, container)

    def assertIsNotSubset(
        self, member: Iterable[Any], container: Iterable[Any], err_msg: str | None = None
    ) -> None:
        missing = set(member) - set(container)
        _require(missing, err_msg, "{!r} is a subset of {!r}", member, container)

    def assertLess(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first < second, err_msg, "{!r} is not less than {!r}", first, second)

    def assertLessEqual(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first <= second, err_msg, "{!r} is greater than {!r}", first, second)

    def assertGreater(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first > second, err_msg, "{!r} is not greater than {!r}", first, second)

    def assertGreaterEqual(self, first: Any, second: Any, err_msg: str | None = None) -> None:
        _require(first >= second, err_msg, "{!r} is less than {!r}", first, second)
