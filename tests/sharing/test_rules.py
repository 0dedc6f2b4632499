"""What counts as a secret, and what does not."""

import html
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote._core import masking

RANDOM = "Zq81LmZp04xWv7"


@pytest.fixture(autouse=True)
def own_redactor():
    with masking.new_run():
        yield


def each_key(names):
    return pytest.mark.parametrize("key", names.split())


@each_key(
    """password PASSWORD passwd pass pwd dbPass userPwd adminPass adminpass DB_PASS PGPASSWORD
    password_new newPassword password2 password_confirmation passPhrase old-password token
    accessToken refresh_token id-token X-Auth-Token PRIVATE-TOKEN csrfmiddlewaretoken jwt secret
    clientSecret secret_key_base SECRET_KEY aws_secret_access_key apiKey APIKey apikey X-API-KEY
    Ocp-Apim-Subscription-Key X-Auth-Key x-functions-key DD-APPLICATION-KEY client-key-data tls.key
    privateKey private_key_pem Authorization Proxy-Authorization application_credential_secret
    pw adminPw bindpw rootpw requirepass keystorepass psk wpa_psk smtp_pass
    """
)
def test_any_value_under_these_keys_is_a_secret(key):
    assert masking.mask_data({key: "swordfish"}) == {key: "***"}


@each_key(
    """auth X-Auth Authentication credentials tokens Fastly-Key stripe_key password_admin sessionid
    sessionId PHPSESSID from_token to_token bus_pass
    """
)
def test_under_these_keys_a_word_is_none(key):
    assert masking.mask_data({key: RANDOM}) == {key: "***"}
    assert masking.mask_data({key: "basic"}) == {key: "basic"}


@each_key(
    """max_tokens maxTokens stop_tokens eos_token pageToken next_page_token secret_name secretName
    secret_id secret_ref secretKeyRef token_url token_type password_file password_policy auth_url
    auth_type author bypass compass passenger pass_rate first_pass tokenizer secretary key keyword
    monkey key_name sort_key public_key partitionKey Idempotency-Key Sec-WebSocket-Key
    client-certificate-data require_password WWW-Authenticate
    """
)
def test_these_keys_make_no_secret(key):
    masking.collect({key: RANDOM})
    assert masking.mask_data({key: RANDOM}) == {key: RANDOM}


@pytest.mark.parametrize(
    "data",
    [
        {"tokens": ["the", "of", "4096"]},
        {"use_token": "yes", "token": "none", "private_key": "~/.ssh/id_ed25519"},
        {"credentials": {"username": "ann", "region": "RegionOne"}},
        {"cookies": {"lang": "en", "theme": "dark", "region": "eu-west-1", "user": "customer42"}},
        {"from_token": "ETH", "to_token": "USDC", "jwt": {"audience": "storefront", "iss": "shop"}},
        {"run": ["login", "--password", "$PASSWORD", "--token", "--no-password", "shop"]},
        {"run": ["docker", "run", "-u", "1000:1000", "-p", "80:80", "--max-tokens", 4096]},
        {"password": {"$resource": {"secret": {"env": "DB_PASSWORD_1"}}}},
        {"data": [["change_password", 1200]], "series": {"name": "set_password", "value": 1200}},
        {"url": "ssh://git@example.test/a?key=name", "image": "https://hub:5000/a@sha256:00"},
        {"script": "login --password $PASSWORD --token={{ token }}; docker run -u 1000:1000 a"},
    ],
)
def test_ordinary_data_is_stored_as_written(data):
    assert list(masking.secrets_in(data)) == []
    assert masking.mask_data(data) == data


TEXTS = [
    "postgresql://ann:{}@db.test:5432/shop",
    "redis://:{}@db.test",
    "https://{}@git.test/a.git",
    "GET /maps?key={}&zoom=1",
    "https://blob.test/a?sv=1&sig={}",
    "https://s3.test/a?X-Amz-Signature={}",
    "user=ann&password={}&next=1",
    "Server=db;Pwd={};Database=shop",
    "host=db password={} dbname=shop",
    "#cloud-config\npassword: {}\nchpasswd: {{expire: false}}",
    "users:\n- user:\n    client-key-data: {}\n",
    "[default]\naws_secret_access_key = {}\n",
    "<Password>{}</Password>",
    '<wsse:Password Type="urn:text">{}</wsse:Password>',
    "<apiKey><![CDATA[{}]]></apiKey>",
    '<login user="ann" password="{}"/>',
    '{{"access_token":"{}","scope":"read"}}',
    "'refresh_token' not found in {{'access_token': '{}', 'scope': 'read'}}",
    "curl -s -u admin:{} http://shop.test/",
    "curl --user 'admin:{}' http://shop.test/",
    "curl -H 'Cookie: lang=en; sid={}' http://shop.test/",
    "Set-Cookie: sid={}; Path=/a/long/path1; HttpOnly",
    "curl -H 'X-Auth-Key: {}' http://shop.test/",
    "Authorization: Bearer {}",
    "sent Bearer {} to the shop",
    "login --api-key {} --verbose",
    "export DB_PASSWORD='{}'",
    "The token: {} has expired.",
    "The token {} has expired.",
    "Pwd={};User Id=ann",
    '<property name="db.password" value="{}"/>',
    "env:\n- name: DB_PASSWORD\n  value: {}\n",
    "sshpass -p {} ssh -p 22 host",
    "mysql -u root -h db -p{} shop",
    "[db]\npassword = right pony {}\nuser = ann",
    "db:\n  password: |\n    {}\n  user: ann",
    "ALTER USER ann WITH PASSWORD '{}';",
    "create user ann identified by '{}'",
    "ann:{}@tcp(db:3306)/shop",
    "http://shop.test/cart;jsessionid={}?page=2",
    "define( 'DB_PASSWORD', '{}' );",
    "port 6379\nrequirepass {}\n",
]


@pytest.mark.parametrize("text", TEXTS)
def test_a_text_gives_its_secret_away(text):
    whole = text.format(RANDOM)
    for spelling in (whole, json.dumps(whole), repr(json.dumps(whole).encode())):
        assert RANDOM[:6] not in masking.mask(spelling)
    masking.collect({"note": whole})
    secret = f"right pony {RANDOM}" if "pony" in text else RANDOM
    assert masking.mask(f"refused {secret} at once") == "refused *** at once"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("user: ann\npassword: correct horse  # for now\n", "correct horse"),
        ("{user: ann, password: tulip}", "tulip"),
        ("curl -H 'X-Api-Key: tulip'", "tulip"),
        ("DB_PASSWORD=tu&lip;s\nDB_USER=ann", "tu&lip;s"),
        ("password = right pony ; for now", "right pony"),
        ("PGPASSWORD=tulip psql shop\n", "tulip"),
        ("db:\n  password: >-\n    red\n    tulip\n  user: ann\n", "red\n    tulip"),
        ("<wsse:Password>tulip</wsse:Password> and the rest", "tulip"),
        ("ALTER USER ann PASSWORD 'tu''lip' VALID UNTIL 'May'", "tu''lip"),
    ],
)
def test_in_a_tasks_own_text_a_word_can_be_a_secret(text, secret):
    assert set(masking.secrets_in({"note": text})) == {secret}


@pytest.mark.parametrize(
    "password", ["a/b", "x@y/z", "p@ss", "a#b?c", "12ab/3", "Xy@ss#1", "x@y?z"]
)
def test_a_password_in_a_url_needs_no_escapes(password):
    url = f"postgresql://ann:{password}@db.test:5432/shop"
    assert masking.mask(url) == "postgresql://***@db.test:5432/shop"


@pytest.mark.parametrize(
    ("command", "stored"),
    [
        (["mysql", "--password", "tulip", "shop"], ["mysql", "--password", "***", "shop"]),
        (["curl", "-u", "ann:tulip", "shop"], ["curl", "-u", "***", "shop"]),
        (["sudo", "mysql", "-ptulip"], ["sudo", "mysql", "***"]),
        (["sshpass", "-p", "tulip", "ssh", "-p", 22], ["sshpass", "-p", "***", "ssh", "-p", 22]),
    ],
)
def test_a_command_may_be_a_list(command, stored):
    assert masking.mask_data({"run": command}) == {"run": stored}
    for shown in (repr(command), json.dumps(command, separators=(",", ":"))):
        assert "tulip" not in masking.mask(f"Command '{shown}' returned 1")
    masking.collect({"run": command})
    assert masking.mask("ann's tulip is refused by shop") == "ann's *** is refused by shop"


def test_a_password_is_found_as_a_shell_quotes_it():
    masking.register("Wint'er-24")
    assert masking.mask(shlex.join(["login", "Wint'er-24"])) == "login '***'"
    assert "er-24" not in masking.mask(repr(shlex.quote("Wint'er-24")))


@pytest.mark.parametrize("prefix", ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk_live_"])
def test_a_vendors_token_is_known_by_its_prefix(prefix):
    token = prefix + RANDOM * 2
    assert masking.mask(f"got {token} back") == "got *** back"
    assert masking.holds_secret({"name": token})


def test_some_secrets_are_known_by_their_form():
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIBOgIBAAJBAK\nj34GkxFhD90v==\n-----END RSA PRIVATE"
    assert masking.mask(key) == "-----BEGIN RSA PRIVATE KEY-----***-----END RSA PRIVATE"
    assert masking.mask("got eyJhbGciOiJIUzI1.eyJzdWIiOiIx.dBjftJeZ4 back") == "got *** back"


@pytest.mark.parametrize(
    "text",
    [
        "Invalid token: expired",
        "wrong password: try again",
        'answered 400: {"password": "This field is required."}',
        '{"token_type": "Bearer", "max_tokens": 4096, "token": null, "secret": "billing-db"}',
        "    client.login(user, password=password, token=self.token)",
        '    token = response.json()["token"]',
        "    password=password,\n",
        "KeyError: 'password'",
        "The secret billing-db-2 has no key named api_key",
        "GET http://shop.test:8080/users/@me answered 404",
        "mail to http://shop.test/?from=ann@shop.test",
        "Basic authentication is required, with a Bearer token",
        "arn:aws:secretsmanager:eu-west-1:1:secret:prod/db",
        "The secret 0b1c2d3e4f504a6b8c7d9e0f1a2b3c4d is gone",
        "tests pass: 120, fail: 0",
        "</wsse:Password> and the rest",
        "missing: ['password', 'email']",
        "    cursor.execute(f\"ALTER USER ann PASSWORD '{password}'\")",
        "no project sk-proj-with-a-long-plain-name",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masking.mask(text) == text


def test_variables_in_a_list_are_read_by_their_names():
    listed = [{"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "MODE", "value": "fast"}]
    assert [each["value"] for each in masking.mask_data(listed)] == ["***", "fast"]


ESCAPES = [
    str,
    repr,
    json.dumps,
    html.escape,
    quote,
    quote_plus,
    lambda text: repr(text.encode()),
    lambda text: json.dumps(text).replace("/", "\\/"),
    lambda text: repr(json.dumps(json.dumps(text))),
    lambda text: json.dumps(quote(text)),
]


@given(
    middle=st.text("aZ0 \"'\\/%&+<\t:@é€😀", max_size=12),
    escape=st.sampled_from(ESCAPES),
    others=st.sampled_from([0, 300]),
)
def test_a_known_secret_is_found_however_it_is_escaped(middle, escape, others):
    secret = f"Q1Q1{middle}J2J2"
    masking.register(*(f"other-{number:04}" for number in range(others)), secret)
    masked = masking.mask(escape(f"before\n{secret}after"))
    # Python chooses its quotes by what the text holds.
    unquoted = str.maketrans("", "", "\"'\\")
    expected = escape("before\nMASKafter").replace("MASK", "***")
    assert masked.translate(unquoted) == expected.translate(unquoted)


HOSTILE = [
    *("a://a:", "://", "@", "://a@", "token=", "?token=", "password: ", 'password="', "<password>"),
    *("<password ", "a", "a ", "-u ", "-u a", "cookie: a=", "cookie=", "eyJ", "eyJaaaaaaaaa."),
    *("PRIVATE KEY----- ", "\\", "%4", "&#", "--token ", "key", " ", "\n", "auth=a.", "token:a("),
    *("mysql ", "mysql -p ", "token value", "token\n", "token: a\n"),
    *("password '", "password 'a''", "a:@tcp( ", "=a:", "ghp_", "', '-", "pw: |\n ", "pw = a\n"),
    *("define('pw','", "'\"'\"'", "://a:a@#", "cookie: a=a-", "</a:password>"),
]


@pytest.mark.parametrize("piece", HOSTILE)
def test_hostile_text_does_not_hold_masking_up(piece):
    """At this length a quadratic pattern would run into the suite's time limit."""
    masking.register("swordfish-1")
    body = piece * (400_000 // len(piece))
    assert masking.mask(f"swordfish-1 @ -p -u key, {body}").startswith("*** @ -p ")


@pytest.mark.parametrize(
    "data",
    [
        {"password": "admin"},
        {"token": "gAAAAABk-93kd02"},
        {"secret": RANDOM},
        {"login": {"api_key": "k-93kd02aa"}},
        {"url": "https://ann:x@example.test/"},
        {"url": "https://example.test/?sig=93kd02aa"},
        {"dsn": "host=db password=swordfish"},
        {"headers": [["Authorization", f"Bearer {RANDOM}"]]},
        {"note": "made with yankee-4711"},
    ],
)
def test_data_that_holds_a_secret(data):
    masking.register("yankee-4711")
    assert masking.holds_secret(data)


@pytest.mark.parametrize(
    "data",
    [
        {"owner": "admin", "max_tokens": "4096", "stop_tokens": ["the"], "key": RANDOM},
        {"secret_name": "db-login-01", "secret_id": "93kd02aa", "token_ref": "93kd02aa"},
        {"secret": {"name": "db-login-01"}},
        {"secret": "billing-db-2", "secrets": ["s_rally_1a2b3c4d_Xy12Ab34"]},
        {"secret": "0b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4d"},
        {"credential": "0b1c2d3e4f504a6b8c7d9e0f1a2b3c4d"},
        {"url": "ssh://git@example.test/"},
        {"url": f"https://shop.test/cache?key={RANDOM}", "stripe_key": RANDOM},
        {"cookies": {"cart_id": RANDOM}, "headers": {"X-Tenant-Key": "customer42"}},
        {"limits": {"key_pairs": 1000, "secrets": 2000}},
    ],
)
def test_data_that_holds_none(data):
    masking.register("admin")
    assert not masking.holds_secret(data)


def test_a_guess_is_masked_but_not_refused_until_it_is_sure():
    masking.collect({"url": f"/cache?key={RANDOM}"})
    assert masking.mask(RANDOM) == "***"
    assert not masking.holds_secret({"parent": RANDOM})
    masking.register(RANDOM)
    masking.collect({"stripe_key": RANDOM})
    assert "credential" in masking.holds_secret({"parent": RANDOM})


def test_a_refusal_says_why():
    assert "'api_key'" in masking.holds_secret({"login": {"api_key": RANDOM}})
    assert "label" in masking.holds_secret({"dsn": "host=db password=swordfish"})
