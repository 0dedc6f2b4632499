"""What counts as a secret, and what does not."""

import pytest

from pacenote import masking


@pytest.mark.parametrize(
    "data",
    [
        {"password": "admin"},
        {"token": "gAAAAABk-93kd02"},
        {"login": {"api_key": "k-93kd02aa"}},
        {"url": "https://ann:x@example.test/"},
        {"url": "https://example.test/?sig=93kd02aa"},
        {"note": "made with yankee-4711"},
    ],
)
def test_data_that_holds_a_secret(data):
    masking.register("yankee-4711")
    assert masking.holds_secret(data)


@pytest.mark.parametrize(
    "data",
    [
        {"owner": "admin", "max_tokens": "4096", "stop_tokens": ["the"]},
        {"secret_name": "db-login-01", "secret_id": "93kd02aa", "token_ref": "93kd02aa"},
        {"secret": {"name": "db-login-01"}},
        {"url": "ssh://git@example.test/"},
    ],
)
def test_data_that_holds_none(data):
    masking.register("admin")
    assert not masking.holds_secret(data)
