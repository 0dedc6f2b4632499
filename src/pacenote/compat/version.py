"""``rally.common.version``: the Rally that Pacenote follows, for plugins that ask."""

__all__ = ["__version__", "__version_tuple__", "version_info", "version_string"]

__version_tuple__ = (5, 1, 1)
__version__ = ".".join(map(str, __version_tuple__))


class version_info:
    @classmethod
    def semantic_version(cls) -> "type[version_info]":
        return cls

    @staticmethod
    def version_tuple() -> tuple[int, ...]:
        return __version_tuple__


def version_string() -> str:
    return __version__
