"""The resource type that makes up a value for each iteration."""

import hashlib
import math
import string
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from pacenote import types
from pacenote.errors import KeyPath, ResourceError
from pacenote.typeutils import Field

if TYPE_CHECKING:
    from pacenote.scenario import Scenario

Size = Annotated[int, Field(ge=0, le=64 * 2**20)]

_LETTERS = ((string.ascii_letters + string.digits) * 5)[:256].encode()
_MOST_LISTED = 1000


class Steps(TypedDict, total=False):
    """
    :param start: the first number; 1 by default
    :param step: what each iteration adds; 1 by default
    """

    start: int
    step: Annotated[int, Field(ge=1)]


class GenerateSpec(TypedDict, total=False):
    """
    :param sequence: whole numbers, each of which one iteration gets
    :param int: a whole number within [lowest, highest], which are included
    :param float: a number within [lowest, highest]
    :param choice: one of these values
    :param text: so many ASCII letters and digits
    :param bytes: so many bytes
    """

    sequence: Steps
    int: tuple[int, int]
    float: tuple[float, float]
    choice: Annotated[list[Any], Field(min_length=1)]
    text: Size
    bytes: Size


class _Generated(types.DeferredResource):
    """A function of the iteration's number alone, so that workers need share nothing."""

    SHARED = True

    def __init__(self, key: bytes, given: Any) -> None:
        self.key, self.given = key, given

    def of_iteration(self, number: int) -> Any:
        raise NotImplementedError

    def resolve(self, scenario: "Scenario") -> Any:
        return self.of_iteration(scenario.context["iteration"])

    def possible_values(self) -> Iterable[Any] | None:
        return [self.of_iteration(1)]  # all have one form

    def random_bytes(self, number: int, size: int) -> bytes:
        return hashlib.shake_128(b"%b%d" % (self.key, number)).digest(size)

    def random_below(self, number: int, limit: int) -> int:
        # With eight bytes to spare, the remainder favours no value measurably.
        return int.from_bytes(self.random_bytes(number, limit.bit_length() // 8 + 9)) % limit


class _Uuid(_Generated):
    def of_iteration(self, number: int) -> str:
        digits = self.random_bytes(number, 16).hex()
        variant = "89ab"[int(digits[16], 16) % 4]
        return (
            f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"
        )


class _Sequence(_Generated):
    def of_iteration(self, number: int) -> Any:
        start, step, turns = self.given
        return start + (turns.of_iteration(number) - 1) * step

    def possible_values(self) -> Iterable[Any] | None:
        start, step, turns = self.given
        last = turns.planned
        return [start + turn * step for turn in _all_or_ends(0, last - 1)] if last else None


class _Int(_Generated):
    def of_iteration(self, number: int) -> Any:
        low, high = self.given
        return low + self.random_below(number, high - low + 1)

    def possible_values(self) -> Iterable[Any]:
        return _all_or_ends(*self.given)


class _Float(_Generated):
    def of_iteration(self, number: int) -> Any:
        low, high = self.given
        return min(low + (high - low) * (self.random_below(number, 2**53) / 2**53), float(high))

    def possible_values(self) -> Iterable[Any]:
        return [*map(float, self.given), self.of_iteration(1)]  # the ends may be whole numbers


class _Choice(_Generated):
    def of_iteration(self, number: int) -> Any:
        return self.given[self.random_below(number, len(self.given))]

    def possible_values(self) -> Any:
        return self.given


class _ChoiceToCopy(_Choice):
    SHARED = False
    masked_as = ()


class _Bytes(_Generated):
    def of_iteration(self, number: int) -> bytes:
        return self.random_bytes(number, self.given)


class _Text(_Generated):
    def of_iteration(self, number: int) -> str:
        return self.random_bytes(number, self.given).translate(_LETTERS).decode()


class _AsText(_Generated):
    """Another's numbers, for a place that takes only text."""

    def of_iteration(self, number: int) -> str:
        return str(self.given.of_iteration(number))

    def possible_values(self) -> Iterable[Any] | None:
        values = self.given.possible_values()
        return None if values is None else map(str, values)


_KINDS: dict[str, type[_Generated]] = {
    "uuid": _Uuid,
    "sequence": _Sequence,
    "int": _Int,
    "float": _Float,
    "choice": _Choice,
    "text": _Text,
    "bytes": _Bytes,
}


@types.configure(name="generate")
class Generate(types.ResourceType):
    """A fresh value for each iteration, which the same seed repeats on any number of workers."""

    LOCAL = True

    @classmethod
    def check_spec(cls, resource_spec: Any) -> None:
        if isinstance(resource_spec, str):
            return
        if len(resource_spec) != 1:
            raise ResourceError(
                f"Expected one kind of value, found {len(resource_spec)}.",
                hint="Write uuid, sequence, or one key such as {int: [1, 6]}.",
            )
        low, high = resource_spec.get("int") or resource_spec.get("float") or (0, 0)
        if "float" in resource_spec and not math.isfinite(high - low):
            raise ResourceError("The range must be finite.")
        if low > high:
            raise ResourceError(f"{low} is above {high}.", hint="Write the lowest number first.")

    @classmethod
    def values_in(cls, resource_spec: Any) -> Iterable[KeyPath]:
        listed = resource_spec.get("choice") if isinstance(resource_spec, dict) else None
        return [("choice", at) for at in range(len(listed))] if isinstance(listed, list) else ()

    def pre_process(
        self,
        *,
        resource_spec: Literal["uuid", "sequence"] | GenerateSpec,
        config: types.ConvertConfig,
        output_type: Any,
    ) -> types.DeferredResource:
        self.check_spec(resource_spec)  # a part of it may have come from another resource
        spec: Any = {resource_spec: {}} if isinstance(resource_spec, str) else resource_spec
        ((kind, given),) = spec.items()
        cls = _KINDS[kind]
        if kind == "sequence":
            steps = int(given.get("start", 1)), int(given.get("step", 1))
            given = *steps, self.turns(steps)
        elif kind == "int":  # a schema takes 5.0 for a whole number
            given = [int(end) for end in given]
        elif kind in ("text", "bytes"):
            given = int(given)
        elif kind == "choice" and any(isinstance(each, dict | list) for each in given):
            cls = _ChoiceToCopy
        if kind == "bytes" and output_type is str:
            raise ResourceError("This place does not take bytes.", hint="Generate text.")
        if kind == "text" and output_type is bytes:
            raise ResourceError("This place does not take text.", hint="Generate bytes.")
        self.report(note=f"a new {kind} value for each iteration")
        generated = cls(self._next_key(), given)
        as_text = output_type is str and kind in ("sequence", "int", "float")
        return _AsText(b"", generated) if as_text else generated

    preview = pre_process

    def _next_key(self) -> bytes:
        """It differs for each place in the task, and is the same in each run with this seed."""
        place = self._cache["places"] = self._cache.get("places", 0) + 1
        workload = self._context.get("workload_position")
        return f"{self._context.get('seed', 0)}/{workload}/{place}/".encode()


def _all_or_ends(low: int, high: int) -> Iterable[int]:
    return range(low, high + 1) if high - low < _MOST_LISTED else (low, high)
