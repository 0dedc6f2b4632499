"""The resource type that keeps a password or a token out of the task file."""

import os
from typing import Annotated, Any, TypedDict

from pacenote import masking, types
from pacenote.builtin.data.files import FileName, FileReader, read_bytes
from pacenote.errors import ResourceError, suggest
from pacenote.typeutils import Field


class FromEnvironment(TypedDict):
    """:param env: the name of an environment variable"""

    env: Annotated[str, Field(min_length=1)]


class FromFile(TypedDict):
    """:param file: the path of a file, whose final line break is dropped"""

    file: FileName


@types.configure(name="secret")
class SecretValue(FileReader):
    """A value from an environment variable or a file, masked in all that is printed or stored."""

    def pre_process(
        self,
        *,
        resource_spec: FromEnvironment | FromFile,
        config: types.ConvertConfig,
        output_type: Any,
    ) -> str | bytes:
        spec: dict[str, Any] = dict(resource_spec)
        source, content = self._from_env(spec["env"]) if "env" in spec else self._read(spec["file"])
        text = content.decode(errors="replace").removeprefix("\ufeff").rstrip("\r\n")
        if not text:
            raise ResourceError(f"The secret in {source} is empty.")
        masking.register(text, repr(content)[2:-1])  # as a message would show the bytes
        # No checksum: a short secret could be guessed from one.
        self.report(note=f"from {source}")
        if output_type is bytes:
            return content
        if "\ufffd" in text:
            raise ResourceError(f"The secret in {source} is not UTF-8 text.")
        return text

    preview = FileReader.preview_unless_piped

    def _read(self, written: str) -> tuple[str, bytes]:
        path = types.find_file(written, self._context)
        if path not in self._cache:
            self._cache[path] = read_bytes(path)
        return f"the file {path}", self._cache[path]

    @staticmethod
    def _from_env(name: str) -> tuple[str, bytes]:
        if name not in os.environ:
            hint = suggest(name, os.environ) or "Export it before the run."
            raise types.Missing(f"The environment variable {name} is not set.", hint=hint)
        return f"the environment variable {name}", os.fsencode(os.environ[name])
