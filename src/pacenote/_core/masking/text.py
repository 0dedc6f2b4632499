"""The rule about text: the secrets that a text gives away by their label or their form.

Servers write some of this text, so each pattern takes linear time: its repeats are possessive or
bounded, and it starts only where a word does.
"""

import base64
import re
import string
from collections.abc import Container, Iterator
from urllib.parse import unquote

from pacenote._core.masking import keys
from pacenote._core.masking.keys import Level

Span = tuple[int, int]
NotSecret = Container[tuple[str, str]]
"""The keys and values that a schema has declared to be no secrets."""

# A key and its sign, also as in name="password" value="x"; or an XML tag; or the first of
# two arguments; or a word and a space.
_LABEL = re.compile(
    r"""(?P<key>[\w.-]{2,100}+)(?:
        \]?(?P<quote>["']?)(?P<named>,?\s{1,40}+"?value"?)?
        [ \t]{,3}(?P<sign>=>|=(?!=)|:(?!//|:))[ \t]{,40}+
      | (?=(?P<tag>(?:[ \t][\w:-]{1,40}+=["'][^<>]{,300}+)?>(?:<!\[CDATA\[)?))
      | (?P<comma>["'],[ ]?)(?=["'])
      | (?<=\w)[ ](?=[^\s-])
    )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""b?(?:"((?:[^"\\\n]|\\.)*+)|'((?:[^'\\\n]|\\.)*+))""")
_SCHEME = re.compile(r"(?:bearer|basic|token|negotiate|api-?key) ", re.IGNORECASE)
_BARE = re.compile(r"""(?![{\[(<|>])(?:[^\s&;,"'<\\]|\\(?![nrt"'\\]))++""")
_IN_QUERY = re.compile(r"""[^\s&#"'<>\\]++""")
_IN_TAG = re.compile(r"(?:[^<\]\n]|\](?!\]>))++(?=</|\]\]>|\Z)")
_IN_PATH = re.compile(r"[\w.!-]++")
_IN_BLOCK = re.compile(
    r"[|>][-+\d]{,2}+[ \t]*+\r?\n( ++)([^\r\n]++(?:[\r\n]++\1[^\r\n]*+)*+)"  # as in YAML
)
_OPENS_TAG = re.compile(r"<(?:[\w.-]++:)?\Z")
_OPENS_DEFINITION = re.compile(r"""define ?\( ?["']\Z""")
# The files of Redis and OpenLDAP have no sign after a key.
_DIRECTIVES = frozenset(("requirepass", "rootpw", "bindpw"))
_ON_LINE = re.compile(r"(?![{\[|>])(?:[^\s\\]|\\(?![nr]))++(?=[ \t]*+(?:[\r\n#]|\Z))")
_REST_OF_LINE = re.compile(r"(?![{\[|>#])\S++(?:[ \t]++(?![#;])\S++)*+")
_NEXT_FIELD = re.compile(r"[;&][\w ]{1,40}+=")
_COOKIE = re.compile(r"""[ ]?([\w.-]{1,100}+)=(?!=)"?([^\s;,"'\\]*+)"?;?""")
_COOKIE_ATTRIBUTES = frozenset(("path", "domain", "expires", "max-age", "samesite", "priority"))
# A template's variable, a format's field, and source code in a traceback.
_PLACEHOLDER = re.compile(r"\$\w+$|\$\{[\w.-]+\}?$|\$\(|\{\{|\{\w*\}$|%(?:\(\w+\))?[sr]$|\*\*\*")
_CODE = re.compile(r"self\.|[a-z_.]+[(\[]|f$")
_WINDOW = 200
"""How many characters around a label are read to decide whether it has a secret."""

# A password typed without escapes may hold "/" or "@". Digits and then "/" are a port.
_IN_URL = re.compile(
    r"""(?<=://)(?:[^\s/@"'?#]++|[^\s/@:"'?#\[]{,100}+:(?!\d{1,5}[/?#"',])[^\s@"]{1,200}+)"""
    r"""(?:@(?:[^\s/@?"',]++|\w{,40}+[/?]\w{1,40}+)(?=@))*+(?=@)"""
)
# As curl has it. For docker, "-u 1000:1000" is a user and a group.
_USER_OPTION = re.compile(
    r"""(?<!\S)(?:-u ?|--(?:proxy-)?user[ =])["']?(?!\d+:)[^\s:]{1,100}+:(?!//|\$)([^\s"']++)"""
)
_PASSWORD_OPTION = re.compile(
    r"""\b(?:sshpass -p ?|(?:mysql|mariadb)\w*+(?: \S{1,100}+){,10}? -p)["']?(?!\$)([^\s"']++)"""
)
_IN_GO_DSN = re.compile(r"""(?<![^\s"'=(`])[\w.-]{1,100}+:(?!//)(\S{1,100}?)@(?:tcp|unix)\(""")
_IN_SQL = re.compile(
    r"\b(?:identified(?: with \w{1,40}+)? by|password)\s{1,40}+"
    r"'(?![\s,')\]])((?:[^'\\\n]|''|\\.){1,200}+)'",
    re.IGNORECASE,
)
# GitHub, GitLab, Slack, Stripe, Anthropic, OpenAI and Vault.
VENDOR_PREFIX = (
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-(?:ant|proj)-|hvs\.)"
)
_VENDOR_TOKEN = re.compile(rf"(?<![\w-]){VENDOR_PREFIX}(?![a-z_-]++(?!\w))[\w-]{{20,}}+", re.ASCII)
_VENDOR_SIGNS = ("gh", "_pat_", "glpat-", "xox", "k_live_", "k_test_", "sk-", "hvs.")
_BY_FORM = re.compile(
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"  # a JSON web token
    r"|(?<![\w-])gAAAAA[\w-]{60,}+=*+"  # Keystone's
    r"|(?<=PRIVATE KEY-----)(?:\s|\\n)++[A-Za-z0-9+/](?:[^-\"']|-(?!-))*+",
    re.ASCII,
)
_QUERY_KEY = re.compile(r"[?&](?=[\w.-]{2,100}+=)")
_IN_KEY = f"{string.ascii_lowercase}{string.digits}_.-"


def spans_in(
    text: str, not_secret: NotSecret, *, from_task: bool = False, unsure: bool = True
) -> Iterator[Span]:
    """Where ``text`` has secrets.

    :param from_task: it is a task's own text, in which a label is seldom part of a sentence
    :param unsure: include values that may be no secret
    """
    if "@" in text:
        yield from (found.span() for found in _in_urls(text))
    yield from _outside_urls(text, not_secret, from_task, unsure)


def secrets_in(text: str, not_secret: NotSecret, *, from_task: bool, unsure: bool) -> Iterator[str]:
    """The secrets themselves, also in the forms that a server gets them in."""
    for found in _in_urls(text) if "@" in text else ():
        password = found[0].partition(":")[2] or found[0]
        yield from (password, unquote(password), as_basic(unquote(found[0])))
    for start, end in _outside_urls(text, not_secret, from_task, unsure):
        yield from (text[start:end], unquote(text[start:end]))


def cookies_in(text: str, position: int = 0, *, unsure: bool) -> tuple[list[Span], int]:
    """Where a Cookie or Set-Cookie value that starts at ``position`` has secrets, and its end."""
    spans = []
    while found := _COOKIE.match(text, position):
        name, position = found[1], found.end()
        if name.lower() in _COOKIE_ATTRIBUTES:
            break
        secrecy = keys.secrecy_of_cookie(name)
        if (unsure or secrecy >= keys.SURE) and keys.is_secret(found[2], secrecy):
            spans.append(found.span(2))
    return spans, position


def after_short_options(command: str) -> Iterator[Span]:
    """The passwords that ``-u`` and ``-p`` give."""
    if "-u" in command:
        yield from (found.span(1) for found in _USER_OPTION.finditer(command))
    if " -p" in command:
        yield from (found.span(1) for found in _PASSWORD_OPTION.finditer(command))


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.match(value) is not None


def as_basic(credentials: str) -> str:
    """What an Authorization header makes of them, which a server's answer may repeat."""
    return base64.b64encode(credentials.encode(errors="replace")).decode()


def _in_urls(text: str) -> Iterator[re.Match[str]]:
    for found in _IN_URL.finditer(text):
        user, _, password = found[0].partition(":")
        if not is_placeholder(password) if password else keys.looks_generated(user):
            yield found


def _outside_urls(
    text: str, not_secret: NotSecret, from_task: bool, unsure: bool
) -> Iterator[Span]:
    if "eyJ" in text or "gAAAAA" in text or "KEY-" in text:
        yield from (found.span() for found in _BY_FORM.finditer(text))
    if any(map(text.__contains__, _VENDOR_SIGNS)):
        yield from (found.span() for found in _VENDOR_TOKEN.finditer(text))
    yield from after_short_options(text)
    for pattern, may_match in (
        (_IN_GO_DSN, "@tcp(" in text or "@unix(" in text),
        (_IN_SQL, "'" in text and ("password" in (low := text.lower()) or "identified" in low)),
    ):
        if may_match:
            yield from (
                each.span(1) for each in pattern.finditer(text) if not is_placeholder(each[1])
            )
    if starts := _label_starts(text):
        yield from _labelled(text, starts, not_secret, from_task, unsure)


def _label_starts(text: str) -> list[int]:
    """Where the words begin that may be a secret's key. Most texts have none."""
    starts = {found.end() for found in _QUERY_KEY.finditer(text)} if "=" in text else set()
    # Beyond ASCII, lower case may be longer.
    lowered = (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()
    for hint in filter(lowered.__contains__, keys.HINTS):
        for found in re.finditer(rf"{hint}[\w.-]*+", lowered):
            first = max(found.start() - _WINDOW, 0)
            starts.add(first + len(lowered[first : found.start()].rstrip(_IN_KEY)))
    return sorted(starts)


def _labelled(
    text: str, starts: list[int], not_secret: NotSecret, from_task: bool, unsure: bool
) -> Iterator[Span]:
    done = 0
    for label in filter(None, (_LABEL.match(text, start) for start in starts)):
        key, (start, end) = label["key"], label.span()
        in_query = label["sign"] == "=" and text[start - 1 : start] in ("?", "&")
        secrecy = keys.secrecy_in_query(key) if in_query else keys.secrecy_of(key)
        if not secrecy or start < done or not (unsure or secrecy >= keys.SURE):
            continue
        if key.lower().endswith("cookie") and label["sign"] == ":":
            first = end + text.startswith(("'", '"'), end)
            spans, done = cookies_in(text, first, unsure=unsure)
            yield from spans
            if done > first:
                continue
        form = _value_syntax(label, secrecy, in_query=in_query, from_task=from_task)
        if form and form[1] is Level.GENERATED and not unsure and key.lower() != "bearer":
            continue
        if form and (span := _value(text, label, *form, from_task=from_task)):
            if (key, text[span[0] : span[1]]) not in not_secret:
                yield span
            done = span[1]


def _value_syntax(
    label: re.Match[str], secrecy: Level, *, in_query: bool, from_task: bool
) -> tuple[re.Pattern[str], Level] | None:
    """How the value after a label is written, and how far the label is to be believed."""
    text, key, (start, end) = label.string, label["key"], label.span()
    if in_query:
        return _IN_QUERY, secrecy
    near = max(start - _WINDOW, 0)
    if label["comma"]:
        return (_QUOTED, secrecy) if _OPENS_DEFINITION.search(text, near, start) else None
    if key == "jsessionid" and text[start - 1 : start] == ";":
        return _IN_PATH, secrecy
    if not from_task or not (label["sign"] or label["tag"] or key.startswith("--")):
        # In prose, "secret" is mostly followed by the name of one. As a key of JSON it is not.
        secrecy = keys.outside_a_task(secrecy, "" if label["quote"] == '"' else key)
    if label["tag"]:
        return (_IN_TAG, secrecy) if _OPENS_TAG.search(text, near, start) else None
    is_directive = key in _DIRECTIVES and text[start - 1 : start] in ("", "\n")
    if not (label["sign"] or key.startswith("--") or is_directive):  # two words of a sentence
        return (_BARE, Level.GENERATED) if secrecy >= Level.UNLESS_SHORT else None
    if _QUOTED.match(text, end, end + 2):
        return _QUOTED, secrecy
    if label["sign"] == ":" and _IN_BLOCK.match(text, end, end + _WINDOW):
        return _IN_BLOCK, secrecy
    if label["sign"] != ":" or label["quote"] or label["named"]:
        has_line = label["sign"] == "=" and not _NEXT_FIELD.search(text, end, end + _WINDOW)
        is_prose = False
    elif text[end - 1] == ":" and secrecy is not Level.PASSWORD:
        return _BARE, Level.GENERATED  # an id, such as "token:issue:v3"
    else:
        has_line = is_prose = True
    # YAML, an INI file and a header give the rest of their line to the value.
    before = text[near:start].rpartition("\n")[2].strip(" \t-")
    if has_line and not before:
        if _ON_LINE.match(text, end, end + _WINDOW):
            return _ON_LINE, secrecy
        if from_task and is_prose and "\n" in text:
            return _REST_OF_LINE, secrecy
        # A shell has no space before the sign, and a traceback indents its code.
        if text.startswith(" ", label.end("key")) and (from_task or text[start - 1 : start] != " "):
            return _REST_OF_LINE, secrecy
    if is_prose and not (from_task and before.endswith(("{", ",", "'", '"'))):
        # Such as "password: try again".
        return _BARE, min(keys.outside_a_task(secrecy, key), Level.UNLESS_WORD)
    return _BARE, secrecy


def _value(
    text: str, label: re.Match[str], pattern: re.Pattern[str], secrecy: Level, *, from_task: bool
) -> Span | None:
    start = max(label.end(), label.end("tag"))
    if pattern is _BARE and (scheme := _SCHEME.match(text, start)):
        start = scheme.end()
    if not (found := pattern.match(text, start, start + _WINDOW)):
        return None
    value = found[found.lastindex or 0]
    if pattern is _BARE:
        value = value.rstrip(".:)]}")
    if not keys.is_secret(value, secrecy) or is_placeholder(value):
        return None
    if not from_task and _is_no_value(value, label["key"], quoted=pattern is _QUOTED):
        return None
    if found.end() >= start + _WINDOW - 1:
        found = pattern.match(text, start) or found
        value = found[found.lastindex or 0]
    first = found.start(found.lastindex or 0)
    return first, first + len(value)


def _is_no_value(value: str, key: str, *, quoted: bool) -> bool:
    if quoted:  # {"password": "This field is required."}
        return (
            " " in value
            and value[0].isalpha()
            and all(word.isalpha() or word.isdigit() for word in re.findall(r"[^ .,']+", value))
        )
    return value.rstrip(",)").rpartition(".")[2] == key or _CODE.match(value) is not None
