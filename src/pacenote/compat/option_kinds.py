"""oslo.config's kinds of option: what each is declared with, and what it makes of a text."""

import configparser
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple


class DeprecatedOpt(NamedTuple):
    name: str | None
    group: str | None = None


class OptGroup:
    def __init__(self, name: str, title: str = "", help: str = "", **ignored: Any) -> None:
        self.name, self.title, self.help = name, title, help


class Opt:
    """An option. Keywords other than these are accepted and have no effect."""

    multi: ClassVar[bool] = False
    """Whether each line that sets it adds an item."""
    EXPECTED: ClassVar[str] = "a value that its plugin accepts"

    def __init__(
        self,
        name: str,
        type: Callable[[Any], Any] | None = None,
        *,
        dest: str | None = None,
        default: Any = None,
        help: str | None = None,
        secret: bool = False,
        deprecated_name: str | None = None,
        deprecated_group: str | None = None,
        deprecated_opts: Iterable[DeprecatedOpt] | None = None,
        **ignored: Any,
    ) -> None:
        self.name, self.default, self.help, self.secret = name, default, help, secret
        self.dest = dest or name.replace("-", "_")
        self.type = type or self._convert
        self.deprecated_opts = list(deprecated_opts or ())
        if deprecated_name or deprecated_group:
            self.deprecated_opts.append(DeprecatedOpt(deprecated_name, deprecated_group))

    def _convert(self, value: Any) -> Any:
        return str(value)

    def texts(self, value: Any) -> list[str]:
        """What the lines of a file say to give it this value."""
        return [str(value)]


class StrOpt(Opt):
    def __init__(
        self, name: str, choices: Any = None, quotes: bool | None = None, **keywords: Any
    ) -> None:
        super().__init__(name, **keywords)
        self._quotes = quotes

    def _convert(self, value: Any) -> Any:
        text = str(value)
        return text[1:-1] if self._quotes and text.startswith(("'", '"')) else text


class BoolOpt(Opt):
    EXPECTED = "true or false"

    def _convert(self, value: Any) -> Any:
        return configparser.ConfigParser.BOOLEAN_STATES[str(value).lower()]


class IntOpt(Opt):
    EXPECTED = "a whole number"
    _NUMBER: ClassVar[Callable[[str], float]] = int

    def __init__(self, name: str, min: Any = None, max: Any = None, **keywords: Any) -> None:
        super().__init__(name, **keywords)

    def _convert(self, value: Any) -> Any:
        text = str(int(value) if isinstance(value, bool) else value).strip()
        return type(self)._NUMBER(text) if text else None


class FloatOpt(IntOpt):
    EXPECTED = "a number"
    _NUMBER = float


class ListOpt(Opt):
    EXPECTED = "items with commas between them"

    def __init__(
        self, name: str, item_type: Any = None, bounds: bool | None = None, **keywords: Any
    ) -> None:
        super().__init__(name, **keywords)
        self._item_type, self._bounds = item_type or str, bounds

    def _convert(self, value: Any) -> Any:
        if isinstance(value, str):
            text = value.strip().rstrip(",")
            if self._bounds:
                text = text.removeprefix("[").removesuffix("]")
            value = [item.strip() for item in text.split(",")] if text else []
        return [self._item_type(item) for item in value]

    def texts(self, value: Any) -> list[str]:
        return [("[{}]" if self._bounds else "{}").format(", ".join(map(str, value)))]


class DictOpt(Opt):
    EXPECTED = "pairs like 'a:1, b:2'"

    def _convert(self, value: Any) -> Any:
        if not isinstance(value, str):
            return dict(value)
        pairs = (item.split(":", 1) for item in value.split(",") if item.strip())
        return {key.strip(): item.strip() for key, item in pairs}

    def texts(self, value: Any) -> list[str]:
        return [", ".join(f"{key}:{item}" for key, item in value.items())]


class MultiOpt(Opt):
    multi = True

    def __init__(self, name: str, item_type: Any = None, **keywords: Any) -> None:
        super().__init__(name, item_type, **keywords)

    def texts(self, value: Any) -> list[str]:
        return [str(item) for item in value]


MultiStrOpt = MultiOpt
PortOpt = IntOpt
HostAddressOpt = HostDomainOpt = HostnameOpt = IPOpt = URIOpt = StrOpt
SubCommandOpt = Opt
