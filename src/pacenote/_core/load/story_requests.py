"""A story's requests, with their ids and the start of the answers that may explain a failure."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence

from pacenote._core import masking
from pacenote._core.http.errors import printable
from pacenote._core.load.folding import folded
from pacenote._core.records.stories import StoryRequest
from pacenote._core.sent_requests import (
    KEPT_OF_A_BODY,
    KEPT_OF_A_DOWNLOAD,
    SentRequest,
    request_id_in,
)

_MOST_BODIES = 4
_LONGEST_BODY = 1000
_LONGEST_URL = 300
_CHARSET = re.compile(r"""^content-type:.*charset=["']?([\w.:-]+)""", re.IGNORECASE | re.MULTILINE)
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_BARE_VALUE = re.compile(r"""\s*["']?[\w+/=.~:-]{12,}["']?\s*""", re.ASCII)
_LONG_SEGMENT = re.compile(r"(?<=/)(?<!://)[^/?]{13,}")
_LONG_WORD = re.compile(r"[\w+/=~-]{16,}", re.ASCII)
_LAST_WORD = re.compile(r"""[^\s"<>,\x80-\U0010ffff]*""")


def telling_answers(requests: Sequence[SentRequest], with_last: bool) -> list[SentRequest]:
    """Of an iteration that failed: its first and last failed requests, and its last answer."""
    failed = [each for each in requests if each.failed and each.body]
    if len(failed) > _MOST_BODIES:
        del failed[1 : 1 - _MOST_BODIES]
    return failed + [each for each in requests[-1:] if with_last and each.body and not each.failed]


def secrets_in(answers: list[SentRequest]) -> Iterator[str]:
    """The client searches only some bodies for secrets, but these are about to be shown."""
    for each in answers:
        from pacenote._core.http.credentials import in_answer

        yield from in_answer(each.body)


def told(
    sent: SentRequest, offset: Callable[[float], float], masker: masking.Masker, with_body: bool
) -> StoryRequest:
    # Masking comes first, since what is left of a secret that is cut would not be recognized.
    url = printable(masker.name(sent.url))
    url = _LONG_SEGMENT.sub(_without_most_of_an_id, url)
    return StoryRequest(
        method=sent.method[:_LONGEST_URL],
        url=url if len(url) <= _LONGEST_URL else url[:_LONGEST_URL] + "…",
        name=masker.name(str(sent.name or ""))[:_LONGEST_URL],
        start=offset(sent.start),
        first_byte=offset(sent.first_byte) if sent.first_byte else None,
        end=offset(sent.end),
        status=sent.status,
        size=sent.size,
        failed=sent.failed,
        request_id=masker.name(request_id_in(sent.head or "")),
        body=_excerpt(sent, masker) if with_body else "",
    )


def _excerpt(sent: SentRequest, masker: masking.Masker) -> str:
    text = _decoded(sent)
    if "\0" in text or len(_BINARY.findall(text)) > max(len(text) // 10, 1):
        return "(binary data)"
    is_refusal = sent.status >= 400
    if not is_refusal and _BARE_VALUE.fullmatch(text):
        return masking.MASK  # nothing says what it is, and it may be a key that was asked for
    is_cut = len(sent.body) in (KEPT_OF_A_BODY, KEPT_OF_A_DOWNLOAD) or not sent.status
    text = masker.text(text)
    if is_cut and (word := _LAST_WORD.match(text[::-1])):
        text = text[: len(text) - word.end()]  # it may be the first half of a secret
    if not is_refusal:
        text = _LONG_WORD.sub(_without_most_of_an_id, text)
    return text[:_LONGEST_BODY] + ("…" if is_cut or len(text) > _LONGEST_BODY else "")


def _without_most_of_an_id(found: re.Match[str]) -> str:
    """It may be a key that no rule knows, as in a link that resets a password."""
    text = found[0]
    return text if folded(text) == text else text[: min(len(text) // 4, 8)] + "…"


def _decoded(sent: SentRequest) -> str:
    named = _CHARSET.search(sent.head or "")
    unnamed = "utf-16" if sent.body[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig"
    try:
        return sent.body.decode(named[1] if named else unnamed, "replace")
    except (LookupError, UnicodeError):  # it names no charset that Python knows
        return sent.body.decode(unnamed, "replace")
