from hypothesis import given
from hypothesis import strategies as st

from pacenote._core.reports import figures
from pacenote.cli import terminal

UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}


@given(st.floats(1e-9, 99))
def test_a_time_is_short_and_within_half_a_percent(value):
    number, unit = figures.seconds(value).split()
    assert len(number) <= 4
    assert abs(float(number) * UNITS[unit] - value) <= value * 0.00501


def test_long_times():
    assert [figures.seconds(value) for value in (119.7, 3599.9)] == ["2m 00s", "1h 00m"]


@given(st.integers(1, 10**7), st.integers(1, 10**7))
def test_a_share_is_never_rounded_to_none_or_all(part, rest):
    assert figures.share(part, part + rest) not in ("0%", "100%")


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_one_line_has_no_control_character(text):
    flat = terminal.one_line(text)
    assert len(flat.splitlines()) <= 1
    assert not any(ord(char) < 0x20 or 0x7F <= ord(char) < 0xA0 for char in flat)
