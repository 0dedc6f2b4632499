"""Whom a connection trusts, and the certificate that it shows."""

import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from ways import over

from pacenote import http

with_tls = over(where=lambda way: way.tls)


def text(path):
    return Path(path).read_text()


@with_tls
def test_a_server_is_verified(client, server, pki):
    for verify in (False, pki.ca, Path(pki.ca), text(pki.ca), text(pki.ca).encode(), pki.pair[0]):
        assert client.get("/", verify=verify).ok
    # Each refusal follows a success, whose connection it must not inherit.
    with pytest.raises(http.TLSError, match="private CA"):
        client.get("/", verify=True)
    assert client.get(server.at("localhost"), verify=False).ok
    with pytest.raises(http.TLSError):
        client.get(server.at("localhost"))


@over("tls-sync", "h2-sync")
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_the_environment_may_name_the_authority(client, server, pki, monkeypatch, variable):
    monkeypatch.setenv(variable, pki.ca)
    assert client.get(server.at(f"{len(variable)}.shop.localhost"), verify=True).ok


@with_tls
def test_a_client_certificate_in_every_form(make_client, start_server, pki, tmp_path):
    client = make_client(start_server(client_certificate=ssl.CERT_REQUIRED).url)
    certificate, key = pki.pair
    (both := tmp_path / "both.pem").write_text(text(pki.locked_key) + text(certificate))
    for cert in (
        [certificate, key],
        (text(certificate), text(key).encode()),
        text(certificate) + text(key),
        (certificate, key, "not needed"),
        (certificate, pki.locked_key, "open-sesame"),
        (certificate, pki.locked_key, b"open-sesame"),
        (text(certificate), text(pki.locked_key), "open-sesame"),
        (both, None, "open-sesame"),
    ):
        assert client.get("/", cert=cert).json()["certificate"]
    with pytest.raises(http.ConnectionFailed):
        client.get("/")


@over("tls-sync", "h2-sync")
def test_unusable_certificates_are_refused_unsent(client, server, pki):
    certificate, key = pki.pair
    headless = text(key).partition("\n")[2]
    for options, message in (
        ({"cert": (certificate, pki.locked_key)}, "needs a pass phrase"),
        ({"cert": (certificate, pki.locked_key, None)}, "needs a pass phrase"),
        ({"cert": (certificate, pki.locked_key, "hunter2")}, "does not open"),
        ({"cert": (certificate, pki.locked_key, "hunter2" * 200)}, "does not open"),
        ({"cert": (pki.ca, key)}, "does not belong"),
        ({"cert": certificate}, "no usable"),
        ({"cert": (certificate, headless)}, "neither"),
        ({"cert": (certificate, key, "hunter2", "")}, "4 parts"),
        ({"cert": "missing.pem"}, "does not exist"),
        ({"verify": "missing.pem"}, "does not exist"),
        ({"verify": key}, "Cannot read a certificate"),
        ({"verify": text(key)}, "Cannot read a certificate"),
    ):
        with pytest.raises(http.InvalidRequest, match=message) as caught:
            client.get("/", **options)
        assert "hunter2" not in str(caught.value)
        assert headless[:40] not in str(caught.value)
    assert server.accepted == 0


@over("tls-sync")
def test_nothing_prompts_for_a_pass_phrase(server, pki):
    code = f"""
from pacenote import http
for http2 in (False, True):
    try:
        http.get({server.url!r}, cert={(pki.pair[0], pki.locked_key)}, verify=False, http2=http2)
    except http.InvalidRequest:
        print("refused")
"""
    # Without a terminal, OpenSSL would ask on standard error and read standard input.
    done = subprocess.run(
        [sys.executable, "-c", code],
        input="open-sesame\n" * 2,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert (done.stdout, done.stderr) == ("refused\n" * 2, "")


@over("tls", "h2")
def test_a_client_certificate_stays_with_its_origin(make_client, start_server, pki):
    first, second = (start_server(client_certificate=ssl.CERT_OPTIONAL) for _ in range(2))
    make_client(cert=pki.pair).get(f"{first.url}/redirect?to={second.url}")
    assert (first.seen[0]["certificate"], second.seen[0]["certificate"]) == (True, False)


@over("tls", "h2", "shared")
def test_a_handshake_times_out(client):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(http.Timeout):
        client.get(f"https://127.0.0.1:{mute.getsockname()[1]}", timeout=(0.05, None))
