"""The rule about key names: what a key says of the value under it."""

import enum
import functools
import re


class Level(enum.IntEnum):
    """Which of the values under a key are secrets."""

    NONE = 0
    GENERATED = 1
    """Only one that looks random, as under ``stripe_key``."""
    UNLESS_NAME = 2
    """Any but a name like ``eu-west-1`` or ``customer42``, as in most cookies."""
    UNLESS_WORD = 3
    """Any but a word or a figure, as under ``auth``, which may also be ``basic``."""
    UNLESS_SHORT = 4
    """The same, and also a long word."""
    TOKEN = 5
    """Any that a task gives."""
    PASSWORD = 6
    """Any, wherever it is found. People choose words and digits."""


SURE = Level.UNLESS_SHORT
"""Under a key of a lower level, a value is masked, but the ledger does not refuse it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HINTS = tuple(sorted(_words("pass pw psk token secret auth cookie sess key cred jwt bearer snmp")))
"""A key that has none of these, in lower case, says nothing of its value."""

_WORD = re.compile(r"[A-Z]{2,}+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGEST_KEY = 100
_LONG_WORD = 12
_PASSWORD = re.compile(
    r"(?:passw(?:or)?d|passphrase|passcode)s?$"
    r"|^(?:admin|db|user|root|bind|require|key|(?:key|trust)?store)?p(?:ass|wd?)$"
)
_TOKEN = re.compile(
    r"(?:token|secrets?|authorization|cookies?|jwt|(?:api|access|private|secret|app|auth)keys?)$"
    r"|^(?:bearer|psk)$"
)
_DOUBTFUL = re.compile(r"(?:tokens|credentials?)$|^(?:auth|authentication|creds?)$")
# "api_key" is a secret, "sort_key" is none, and "stripe_key" may be.
_SECRET_KEYS = _words(
    "access account admin api app application auth client consumer encryption functions hmac "
    "licence license master private secret session shared signing subscription tls"
)
_PLAIN_KEYS = _words(
    "blob cache dedup file foreign group hash host idempotency issue item lock lookup message "
    "meta metadata next object order partition primary project pub public range record request "
    "routing row s shard socket sort start surrogate unique websocket"
)
# The units of language models, the cursors of listings, and the passes of a compiler.
_OTHER_MEANINGS = {
    "token": _words(
        "bos cls completion continuation eos idempotency input mask next output pad page "
        "pagination prompt sep special stop sync total unk"
    ),
    "pass": _words("first second last single multi one two render band high low"),
}
# Currencies and tickets, though "bus_pass" may also open a message bus.
_OFTEN_WORDS = {
    "token": _words("base buy from quote sell to"),
    "pass": _words("annual boarding bus day monthly parking rail season ski transit travel"),
}
# As in "max_tokens" and "require_password".
_SETTING_PREFIXES = _words("max min num use has is require requires enable allow show no ask")
# "password_new" holds the password, and "password_file" says something about it.
_NEUTRAL_SUFFIXES = _words(
    "again b base confirm confirmation content current data hash hex new old pem plain plaintext "
    "raw repeat str string text value"
)
_NAMES = _words(
    "id ids uuid uuids name names ref refs href arn username user users role roles project tenant "
    "domain group owner account database namespace"
)
_DESCRIBING = _NAMES | _words(
    "algorithm at column count dir endpoint env expires expiry field file filename format "
    "header host in kind label length lifetime limit method methods mode order path plugin "
    "policy prefix regex region scheme scope size source store timeout ttl type uri url var "
    "version alg aud audience iss issuer scopes stdin sub subject"
)
_KINDS_OF_RESOURCE = _words("secret secrets credential credentials")
_SHORT_NAMES = _words("key code sid session")

_COULD_BE_A_WORD = re.compile(r".{,7}|[A-Za-z_. -]{,23}|[\d.]{,15}", re.DOTALL)
_NAME = re.compile(  # a short one, or a region
    r"(?=.{,11}$|[a-z]{2}-.{,20}$)(?:(?:[A-Z]?[a-z]++|[A-Z]*+)\d*+[a-z]?+(?:[-_./]|$))++"
)
_WORDS = re.compile(r"[A-Z]?[a-z_]{1,11}|[A-Za-z']++(?:[,.:]? (?:[A-Za-z']++|\d++))++[.!]?")
_ID = re.compile(r"(?:https?://[\w.:/-]*/)?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_PATH = re.compile(r"(?:~|\.{,2})/[\w./@ -]*")
_EXTENSION = re.compile(r"\.\w{2,5}$")
_STANDS_FOR_ONE = re.compile(r"(?:[A-Z][A-Za-z-]{2,15} )?\$\{[A-Za-z_#][\w. -]{,100}\}")
"""As in "Bearer ${token}"."""
_SWITCHES = _words("true false yes no on off null none")


@functools.lru_cache(4096)
def secrecy_of(key: str) -> Level:
    """It reads ``dbPass``, ``DB_PASS`` and ``db-pass`` alike."""
    words = _split(key)
    if not words or (len(words) > 1 and words[0] in _SETTING_PREFIXES):
        return Level.NONE
    while len(words) > 1 and words[-1] in _NEUTRAL_SUFFIXES:
        words.pop()
    if secrecy := _of_ending(words, is_header="-" in key):
        return secrecy
    if words[-1].endswith(("sessionid", "sessid")):
        return Level.UNLESS_SHORT
    if words[-2:] == ["snmp", "community"]:
        return Level.TOKEN
    if words[-2:] == ["session", "id"]:  # also that of a chat or a job
        return Level.GENERATED
    if words[-1] in _DESCRIBING:
        return Level.NONE
    # "password_admin" is a password, and "password_strength" is not.
    earlier = [_of_ending(words[:end]) for end in range(1, len(words)) if words[end - 1] != "pass"]
    strongest = max(earlier, default=Level.NONE)
    if strongest is Level.PASSWORD:
        return Level.UNLESS_WORD
    return Level.GENERATED if strongest is Level.TOKEN else Level.NONE


def secrecy_in_query(key: str) -> Level:
    """Signed URLs, logins and Google's APIs have short names for their secrets."""
    if _last_word(key) in ("sig", "signature"):
        return Level.UNLESS_SHORT
    return Level.GENERATED if key.lower() in _SHORT_NAMES else secrecy_of(key)


def secrecy_of_cookie(name: str) -> Level:
    """A cookie may also hold no more than a language."""
    is_session = "sess" in name.lower() or _last_word(name) == "sid"
    return max(Level.TOKEN if is_session else Level.UNLESS_NAME, secrecy_of(name))


def outside_a_task(secrecy: Level, key: str) -> Level:
    """The level of a key in a message, an answer or a ledger entry, which is often lower.

    There ``token`` may be followed by ``expired``, and ``secret`` by the name of one.
    """
    if secrecy and key.lower() in _KINDS_OF_RESOURCE:
        return Level.GENERATED
    return Level.UNLESS_SHORT if secrecy is Level.TOKEN else secrecy


def is_id(value: str, key: str) -> bool:
    """Whether this may be how a service refers to a secret that it keeps."""
    return key.lower() in _KINDS_OF_RESOURCE and _ID.fullmatch(value) is not None


def is_sure(value: str, key: str, secrecy: Level) -> bool:
    """Whether a value that ``is_secret`` accepts is certainly one."""
    return not is_id(value, key) and (secrecy >= SURE or key.lower() == "secret")


def is_secret(value: str, secrecy: Level) -> bool:
    """Whether ``value`` is a secret, under a key of that secrecy."""
    if not secrecy or not value.strip("* \t\r\n") or value.lower() in _SWITCHES:
        return False
    if _STANDS_FOR_ONE.fullmatch(value):
        return False
    if secrecy is Level.PASSWORD:
        return True
    if _PATH.fullmatch(value) and (_EXTENSION.search(value) or not looks_generated(value)):
        return False  # it says where the secret is kept
    if secrecy is Level.GENERATED:
        return looks_generated(value)
    if secrecy is Level.UNLESS_NAME and _NAME.fullmatch(value):
        return False
    if secrecy is Level.UNLESS_SHORT and len(value) >= _LONG_WORD and " " not in value:
        return True
    return secrecy is Level.TOKEN or not could_be_a_word(value) or value.startswith("Bearer ")


def could_be_a_word(value: str) -> bool:
    """Whether a text may hold it by chance, as a word, a name or a figure."""
    return _COULD_BE_A_WORD.fullmatch(value) is not None


def is_plain_words(value: str) -> bool:
    """Such as ``required``, ``too_short`` or a sentence, which no server issues as a secret."""
    return _WORDS.fullmatch(value) is not None


def looks_generated(value: str) -> bool:
    return any(
        len(run) >= 24 or not (run.isalpha() or run.isdigit()) for run in _RUN.findall(value)
    )


@functools.lru_cache(4096)
def is_name_key(key: str) -> bool:
    return _last_word(key) in _NAMES


@functools.lru_cache(4096)
def is_describing_key(key: str) -> bool:
    """Inside a dict of secrets, such a key says where one is kept, or whose it is."""
    return _last_word(key) in _DESCRIBING


def _split(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key[-_LONGEST_KEY:])]


def _last_word(key: str) -> str:
    return words[-1] if (words := _split(key)) else ""


def _of_ending(words: list[str], *, is_header: bool = False) -> Level:
    before, last = words[-2] if len(words) > 1 else "", words[-1]
    if before in _OTHER_MEANINGS.get(last.removesuffix("s") if last != "pass" else last, ()):
        return Level.NONE
    if before in _OFTEN_WORDS.get(last, ()):
        return Level.UNLESS_WORD
    if last == "pw" and len(words) > 3:  # the chance end of a text in Base64
        return Level.NONE
    if _PASSWORD.search(last) or (before, last) in (("pass", "word"), ("pass", "phrase")):
        return Level.PASSWORD
    if _TOKEN.search(last):
        return Level.TOKEN
    if _DOUBTFUL.search(last):
        return Level.UNLESS_WORD
    if last not in ("key", "keys") or not before or before in _PLAIN_KEYS:
        return Level.NONE
    if before in _SECRET_KEYS:
        return Level.TOKEN
    return Level.UNLESS_WORD if is_header else Level.GENERATED
