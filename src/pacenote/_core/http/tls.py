"""Whom a connection trusts, and the certificate that it shows."""

import os
import ssl
import tempfile
from functools import cache, lru_cache
from typing import Any

import msgspec

from pacenote._core.http.errors import InvalidRequest
from pacenote._core.http.options import Pem

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PEM_MARK = b"-----BEGIN "
_LONGEST_PATH = 250
"""Longer text may be a key that has lost its first line, so no message repeats it."""


class Trust(msgspec.Struct, frozen=True):
    """Whether a server's certificate is verified, and by which authorities."""

    verified: bool = True
    file: str | None = None
    folder: str | None = None
    text: bytes | None = None


class Tls(msgspec.Struct, frozen=True):
    trust: Trust
    certificate: bytes | None = None
    """The client's, as PEM, followed by its key."""
    pass_phrase: bytes = b""

    def __repr__(self) -> str:
        return "<TLS settings>"


def tls_for(verify: bool | Pem | None, cert: Any) -> Tls:
    """Raises if a certificate, a key or a pass phrase cannot be used."""
    parts = cert if isinstance(cert, tuple) else (cert,)
    if len(parts) > 3:
        raise InvalidRequest(
            f"cert has {len(parts)} parts.",
            hint="Give a certificate, [certificate, key], or [certificate, key, pass phrase].",
        )
    certificate = b"\n".join(_read(part) for part in parts[:2] if part)
    pass_phrase = b"".join(os.fsencode(part) for part in parts[2:] if part)
    tls = Tls(_trust(verify), certificate or None, pass_phrase)
    context_for(tls)
    return tls


@lru_cache(maxsize=4096)
def context_for(tls: Tls) -> ssl.SSLContext:
    context, trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), tls.trust
    context.set_alpn_protocols(["http/1.1"])
    context.post_handshake_auth = True
    # As in curl, a server's own or an intermediate certificate may be the one that is trusted.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if trust.verified:
        try:
            text = trust.text and trust.text.decode("ascii", "ignore")
            context.load_verify_locations(trust.file, trust.folder, text or None)
        except OSError:
            raise InvalidRequest(
                f"Cannot read a certificate from {trust.file or 'the text of verify'}.",
                hint="Give the authority's certificate as PEM.",
            ) from None
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if tls.certificate:
        _load_certificate(context, tls.certificate, tls.pass_phrase)
    return context


def _load_certificate(context: ssl.SSLContext, pem: bytes, pass_phrase: bytes) -> None:
    # OpenSSL reads only files here. This one has no name, so not even a kill leaves it behind.
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(pem)
        try:
            context.load_cert_chain(f"/dev/fd/{file.fileno()}", password=lambda: pass_phrase)
        except (OSError, ValueError) as error:
            hint = "Give a certificate and its private key, both as PEM."
            if getattr(error, "reason", "") == "KEY_VALUES_MISMATCH":
                problem = "The key in cert does not belong to its certificate."
            elif b"ENCRYPTED" not in pem:
                problem = "cert holds no usable certificate and key."
            else:
                problem = "The key in cert needs a pass phrase."
                if pass_phrase:
                    problem = "The pass phrase in cert does not open its key."
                hint = "Write cert as [certificate, key, pass phrase]."
            raise InvalidRequest(problem, hint=hint) from None


def _trust(verify: bool | Pem | None) -> Trust:
    if verify is not None and not verify:
        return Trust(verified=False)
    if isinstance(verify, str | bytes | os.PathLike):
        if text := _as_pem(verify):
            return Trust(text=text)
        path = _existing(verify, "verify")
    elif name := next(filter(os.environ.get, _CA_VARIABLES), None):
        path = _existing(os.environ[name], name)
    else:
        return _system_store()
    return Trust(folder=path) if os.path.isdir(path) else Trust(file=path)


@cache
def _system_store() -> Trust:
    paths = ssl.get_default_verify_paths()
    # From a hashed folder OpenSSL reads the one certificate that it needs, not a whole bundle.
    if paths.capath and any(name.endswith(".0") for name in os.listdir(paths.capath)):
        return Trust(folder=paths.capath)
    import certifi

    return Trust(file=paths.cafile or certifi.where())


def _as_pem(given: Pem) -> bytes | None:
    return data if _PEM_MARK in (data := os.fsencode(given)) else None


def _read(given: Pem) -> bytes:
    if text := _as_pem(given):
        return text
    try:
        with open(path := _existing(given, "cert"), "rb") as file:
            return file.read()
    except OSError as error:
        raise InvalidRequest(f"Cannot read {path!r}, which cert names: {error.strerror}.") from None


def _existing(given: Pem, setting: str) -> str:
    written = os.fsdecode(given)
    if os.path.exists(found := os.path.abspath(os.path.expanduser(written))):
        return found
    if "\n" in written or len(written) > _LONGEST_PATH or isinstance(given, bytes):
        raise InvalidRequest(f"{setting} is neither a file's path nor PEM text.")
    raise InvalidRequest(f"{setting} names {found!r}, which does not exist.")
