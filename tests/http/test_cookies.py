"""RFC 6265, and how the cookies that servers set meet those that were given."""

import copy
import time
from urllib.parse import urlencode

import pytest
from ways import each_engine, seeded

PAST, FUTURE = "Thu, 01 Jan 1970 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"
HOSTS = ("shop.test", "www.shop.test", "a.www.shop.test", "pay.shop.test", "myshop.test")


@pytest.fixture
def jar(make_client, server):
    resolve = dict.fromkeys(HOSTS, "127.0.0.1")
    return make_client(server.url, cookie_jar=True, resolve=resolve)


def give(client, *lines, at=""):
    query = urlencode(list(enumerate(lines)), encoding="latin-1")
    return client.get(f"{at}/login?{query}")


def sent(client, url="/", **options):
    lines = client.get(url, **options).json()["lines"]
    found = [value for name, value in lines if name == "cookie"]
    assert len(found) <= 1
    return found[0] if found else None


def via(*urls, cookie=""):
    """The first of the servers sets the cookie, and each redirects to the next."""
    if len(urls) == 1:
        return urls[0]
    return f"{urls[0]}/redirect?{urlencode({'to': via(*urls[1:]), 'cookie': cookie})}"


@pytest.mark.parametrize(
    ("attribute", "hosts"),
    [
        ("", "www.shop.test"),
        ("Domain=", "www.shop.test"),
        ("Domain=www.shop.test", "www.shop.test a.www.shop.test"),
        ("Domain=shop.test", "shop.test www.shop.test a.www.shop.test pay.shop.test"),
        ("dOmAiN = .SHOP.test ", "shop.test www.shop.test a.www.shop.test pay.shop.test"),
        ("Domain=myshop.test; Domain=www.shop.test", "www.shop.test a.www.shop.test"),
        ("Domain=pay.shop.test", ""),
        ("Domain=a.www.shop.test", ""),
        ("Domain=hop.test", ""),
        ("Domain=test", ""),
        ("Domain=.test", ""),
    ],
)
def test_domains(jar, server, attribute, hosts):
    give(jar, f"a=1; {attribute}", at=server.at("www.shop.test"))
    assert [host for host in HOSTS if sent(jar, server.at(host))] == hosts.split()


def test_localhost_and_addresses_as_domains(jar, server):
    give(jar, "own=1; Domain=localhost", "bare=1", at=server.at("localhost"))
    give(jar, "whole=1; Domain=127.0.0.1", "part=1; Domain=0.0.1")
    assert sent(jar, server.at("localhost")) == "own=1; bare=1"
    assert sent(jar) == "whole=1"


def test_a_foreign_host_deletes_nothing(jar, server):
    give(jar, "a=1; Domain=shop.test", at=server.at("shop.test"))
    give(jar, "a=; Domain=shop.test; Max-Age=0", at=server.at("myshop.test"))
    assert sent(jar, server.at("shop.test")) == "a=1"


def test_ports_do_not_isolate(jar, start_server):
    give(jar, "a=1", 'b=2; Port="1"')
    assert sent(jar, start_server().url) == "a=1; b=2"


@pytest.mark.parametrize(
    ("folder", "attribute", "paths"),
    [
        ("", "", "/ /a /a/ /a/b /ab /A /a;x /%c3%a9"),
        ("/a", "", "/a /a/ /a/b"),
        ("/a", "Path=relative", "/a /a/ /a/b"),
        ("/a", "Path=/ab; Path=", "/a /a/ /a/b"),
        ("/a/b", "", "/a/b"),
        ("/a;x", "", "/a;x"),
        ("/%c3%a9", "", "/%c3%a9"),
        ("", "Path=/%c3%a9", "/%c3%a9"),
        ("", "Path=/a", "/a /a/ /a/b"),
        ("", "Path=/ab; path = /a/ ", "/a/ /a/b"),
    ],
)
def test_paths(jar, folder, attribute, paths):
    give(jar, f"a=1; {attribute}", at=folder)
    tried = ["/", "/a", "/a/", "/a/b", "/ab", "/A", "/a;x", "/%c3%a9"]
    assert [path for path in tried if sent(jar, f"{path}?q=/a")] == paths.split()


def test_longer_paths_come_first_and_then_older_cookies(jar):
    give(jar, "z=1", "gone=1", "m=1", "z=deep; Path=/x")
    give(jar, "a=1", "z=2", "gone=; Max-Age=0", "gone=back")
    assert sent(jar, "/x") == "z=deep; z=2; m=1; a=1; gone=back"


@pytest.mark.parametrize(
    ("attributes", "lives"),
    [
        ("Max-Age=100", True),
        ("Max-Age=0", False),
        ("max-age=-1", False),
        (f"Max-Age={'9' * 5000}", True),
        (f"Max-Age=-{'9' * 30}", False),
        ("Max-Age=soon", True),
        ("Max-Age=0; Max-Age=1.5", False),
        ("Max-Age=0; Max-Age=100", True),
        (f"Expires={FUTURE}", True),
        (f"Expires={PAST}", False),
        (f"Expires={FUTURE}; Expires={PAST}", False),
        (f"Expires={PAST}; Expires=never", False),
        (f"Expires={PAST}; Max-Age=100", True),
        (f"Max-Age=0; Expires={FUTURE}", False),
        (f'Expires="{PAST}"', False),
        ("Expires=Thursday, 01-Jan-70 00:00:01 GMT", False),
        ("Expires=Tue, 01-Jan-69 00:00:01 GMT", True),
        ("Expires=Sun Nov  6 08:49:37 1994", False),
        ("Expires=Wed, 31 Dec 1969 23:59:59 GMT", False),
        ("Expires=Mon, 01 Jan 1900 00:00:00 GMT", False),
        ("Expires=Mon, 31 Feb 2000 00:00:00 GMT", True),
        ("Expires=Mon, 01 Foo 2000 00:00:00 GMT", True),
        ("Expires=0", True),
        ("Expires; Max-Age; Path; Domain; Version=1; =; ; SameSite=Lax; HttpOnly", True),
    ],
    ids=lambda value: str(value)[:60],
)
def test_lifetimes(jar, attributes, lives):
    give(jar, "a=old")
    give(jar, f"a=new; {attributes}")
    assert sent(jar) == ("a=new" if lives else None)


def test_a_cookie_expires_in_the_jar(jar, monkeypatch):
    give(jar, "a=1; Max-Age=100", "b=1")
    later = time.time() + 101
    monkeypatch.setattr(time, "time", lambda: later)
    assert sent(jar) == "b=1"
    give(jar, "a=2")
    assert sent(jar) == "b=1; a=2"


def test_secure_cookies_need_tls_or_loopback(jar, server, start_server, pki):
    secure = start_server(tls=True).at("www.shop.test")
    give(jar, "a=1; Secure", "b=1; secure=", "c=1", at=secure)
    assert sent(jar, secure) == "a=1; b=1; c=1"
    assert sent(jar, server.at("www.shop.test")) == "c=1"
    for url in (server.url, server.at("localhost"), server.at("www.shop.localhost")):
        give(jar, "d=1; Secure", at=url)
        assert sent(jar, url) == "d=1"


@each_engine
def test_values_go_back_byte_for_byte(jar):
    pairs = [
        'a="q r"',
        "b=x=y==",
        "c=",
        "d=1,2 3",
        "e=\xff\xa0",
        "f=\xc3\xa0",
        "$g=%2F\\",
        "Path=/",
    ]
    pairs += ['h="', "i j=1", "\xc3\x85=\x85", "expires=1"]
    response = give(jar, *pairs, "  k = 1 ;", "no pair", "=nameless")
    assert sent(jar) == "; ".join([*pairs, "k=1"])
    assert response.cookies == {**dict(pair.split("=", 1) for pair in pairs), "k": "1"}


def test_any_line_leaves_the_jar_usable(make_client, server, recwarn):
    words = ["a", "=", "=", ";", ";", " ", "\t", '"', ",", "/", ".", "-", "0", "99999", "\xa0"]
    words += ["; Max-Age=", "; Expires=", "; Domain=", "; Path=", "; Secure", PAST, FUTURE, "\x01"]
    words += ["127.0.0.1", "Jan", "1:2:3", "$", "%", "\xb2", "\r", "\x7f"]
    for random in seeded(200):
        client = make_client(server.url, cookie_jar=True)
        line = "b=" * random.randrange(2) + "".join(random.choices(words, k=random.randrange(14)))
        give(client, "first=1", line, "last=1")
        name, _, value = (part.strip(" \t\r") for part in line.split(";")[0].partition("="))
        assert sent(client) in ("first=1; last=1", f"first=1; {name}={value}; last=1"), line
    assert not [each for each in recwarn if each.category is UserWarning]


@each_engine
def test_a_chain_keeps_its_cookies_to_itself(client, server):
    assert sent(client, via("", "", "/", cookie="a=1")) == "a=1"
    assert sent(client) is None


def test_a_chain_follows_the_rules_of_domains(client, server):
    login, www = server.at("login.shop.localhost"), server.at("www.shop.localhost")
    assert sent(client, via(login, www, cookie="a=1; Domain=shop.localhost")) == "a=1"
    assert sent(client, via(login, www, cookie="a=1")) is None


def test_nothing_passes_between_clients(make_client, client, jar, server):
    for each in (client, jar):
        give(each, "a=1")
    assert sent(jar) == "a=1"
    for other in (client, copy.deepcopy(jar), make_client(server.url, cookie_jar=True)):
        assert sent(other) is None


GIVEN = pytest.mark.parametrize(
    "given",
    [
        {"cookies": {"a": "1", "b": "2"}},
        {"headers": {"cookie": "a=1; b=2"}},
        {"headers": {"Cookie": "b=0; a=1"}, "cookies": {"b": "2"}},
    ],
    ids=["option", "header", "both"],
)


@GIVEN
def test_given_cookies_go_only_to_the_first_origin(client, server, start_server, given):
    other = start_server()
    assert sent(client, via(server.url, other.url, server.url), **given) == "a=1; b=2"
    assert server.seen[0]["headers"]["cookie"] == "a=1; b=2"
    assert "cookie" not in other.seen[0]["headers"]


@GIVEN
@pytest.mark.parametrize(
    ("cookie", "then"),
    [
        ("c=3", "a=1; b=2; c=3"),
        ("a=new", "b=2; a=new"),
        ("a=; Max-Age=0", "b=2"),
        ("a=foreign; Domain=shop.test", "a=1; b=2"),
    ],
)
def test_given_cookies_give_way_along_the_chain(client, given, cookie, then):
    assert sent(client, via("", "", "/", cookie=cookie), **given) == then


def test_a_cookie_header_survives_a_redirect_as_it_is(client):
    header = "a=1; flag; a=2; odd name=3"
    assert sent(client, via("", "/"), headers={"Cookie": header}) == header


@GIVEN
@pytest.mark.parametrize("path", ["/", via("", "/")], ids=["at once", "redirected"])
def test_a_jar_beats_the_clients_cookies_but_not_the_requests(
    make_client, jar, server, given, path
):
    client = make_client(server.url, cookie_jar=True, **given)
    for each in (client, jar):
        give(each, "a=kept")
    assert sent(client, path) == "b=2; a=kept"
    assert sent(jar, path, **given) == "a=1; b=2"


@pytest.mark.parametrize("path", ["/", via("", "/", cookie="c=3")], ids=["at once", "redirected"])
def test_a_removed_header_sends_no_cookie(jar, path):
    give(jar, "a=1")
    assert sent(jar, path, headers={"Cookie": None}, cookies={"b": "2"}) is None


def test_nothing_passes_between_iterations(run_task, server):
    args = {"url": via(server.url, "/end", cookie="a=1"), "method": "GET", "status_code": 200}
    task = {"scenario": {"HttpRequests.check_request": args}, "runner": {"serial": {"times": 3}}}
    assert run_task(task).passed
    assert [seen["headers"].get("cookie") for seen in server.seen] == [None, "a=1"] * 3
