"""Undoes a body's content codings, piece by piece and in bounded memory."""

import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import brotli

from pacenote._core.http.errors import ConnectionFailed, InvalidResponse
from pacenote._core.http.response import Response, is_followed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Pieces = Iterator[bytes]
"""An empty piece means that more has yet to arrive, and is passed on."""

_PIECE = 256 * 1024
_MOST_CODINGS = 5
_GZIP_MARK = b"\x1f\x8b"


class _CutOff(Exception):
    pass


def decoded(pieces: Pieces, response: Response) -> Pieces:
    """An unknown coding, and all that were applied before it, stay as they are."""
    codings = response.headers.get("content-encoding", "").lower().replace(",", " ").split()
    if len(codings) > _MOST_CODINGS:
        raise InvalidResponse(f"{response.request} answered with {len(codings)} content codings.")
    raw = pieces
    for coding in reversed([each for each in codings if each != "identity"]):
        if coding not in _DECODERS:
            break
        pieces = _DECODERS[coding](pieces)
    try:
        yield from pieces
    except (zlib.error, brotli.error, zstd.ZstdError, _CutOff) as error:
        request, named = response.request, ", ".join(codings)
        if is_followed(response):  # nobody needs that body, and a browser would not read it
            yield from (piece for piece in raw if not piece)
        elif isinstance(error, _CutOff):
            raise ConnectionFailed(f"{request} failed: its {named} body is cut off.") from None
        else:
            message = f"{request} answered with a body that is not {named}: {error}."
            raise InvalidResponse(message) from None


def _streams(pieces: Pieces, begin: Callable[[bytes, bool], Any]) -> Pieces:
    """One compressed stream after another.

    :param begin: from a stream's first two bytes, and whether it is the first, makes its decoder.
        None drops all that follows, as browsers drop padding
    """
    decoder, data, first, padding = None, b"", True, False
    for piece in pieces:
        if not piece:
            yield piece
        elif not padding:
            data += piece
        while piece and not padding and (decoder or len(data) > 1):
            if (decoder := decoder or begin(data[:2], first)) is None:
                data, padding = b"", True
                break
            if out := decoder.decompress(data, _PIECE):
                yield out
            # zlib hands back the input that it has not used, and zstd keeps it.
            data = decoder.unused_data if decoder.eof else getattr(decoder, "unconsumed_tail", b"")
            if decoder.eof:
                decoder, first = None, False
            elif not data and len(out) < _PIECE:
                break
    # A last, single byte is padding only if no stream could begin with it.
    if decoder or (data and begin(data + _GZIP_MARK[1:], first)):
        raise _CutOff


def _gzip(start: bytes, first: bool) -> Any:
    # With this, zlib tells gzip from its own format, which some servers send under that name.
    return zlib.decompressobj(32 + zlib.MAX_WBITS) if first or start == _GZIP_MARK else None


def _deflate(start: bytes, first: bool) -> Any:
    """Servers send it with zlib's header, as they should, or without."""
    has_header = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start) % 31 == 0
    return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS) if first else None


def _brotli(pieces: Pieces) -> Pieces:
    decoder, begun = brotli.Decompressor(), False
    for piece in pieces:
        if not piece:
            yield piece
            continue
        begun, out = True, decoder.process(piece, output_buffer_limit=_PIECE)
        while out:
            yield out
            out = b"" if decoder.is_finished() else decoder.process(b"", output_buffer_limit=_PIECE)
    if begun and not decoder.is_finished():
        raise _CutOff


_DECODERS: dict[str, Callable[[Pieces], Pieces]] = {
    "gzip": lambda pieces: _streams(pieces, _gzip),
    "x-gzip": lambda pieces: _streams(pieces, _gzip),
    "deflate": lambda pieces: _streams(pieces, _deflate),
    "br": _brotli,
    "zstd": lambda pieces: _streams(pieces, lambda start, first: zstd.ZstdDecompressor()),
}
