"""Whose images ec2_image takes, on an EC2 that has other accounts, and pages."""

from urllib.parse import parse_qsl

import pytest

from pacenote import testing
from pacenote.errors import PacenoteError

pytest.importorskip("boto3")

OWNERS = {"self": "111111111111", "amazon": "222222222222", "stranger": "033333333333"}


@pytest.fixture
def images(fake, monkeypatch):
    """A list of (id, name, owner), served by DescribeImages."""
    images = [
        ("ami-1", "base-1", "self"),
        ("ami-2", "linux", "amazon"),
        ("ami-3", "base-9", "stranger"),
        ("ami-4", "linux", "stranger"),
        ("ami-5", "theirs", "stranger"),
    ]

    def describe(request):
        form = dict(parse_qsl(request.body.decode()))

        def wanted(start, *values):
            given = {value for key, value in form.items() if key.startswith(start)}
            return not given or not given.isdisjoint(values)

        if "MaxResults" in form and "ImageId.1" in form:
            return 400
        found = [
            f"<item><imageId>{id}</imageId><name>{name}</name>"
            f"<imageOwnerId>{OWNERS[owner]}</imageOwnerId></item>"
            for id, name, owner in images
            if wanted("Owner.", owner, OWNERS[owner])
            and wanted("ImageId.", id)
            and wanted("Filter.1.Value.", name)
        ]
        start = int(form.get("NextToken", 0))
        end = start + int(form.get("MaxResults", len(found)))
        more = f"<nextToken>{end}</nextToken>" * (end < len(found))
        return 200, f"<R><imagesSet>{''.join(found[start:end])}</imagesSet>{more}</R>".encode()

    fake.route("POST", "/", describe, public=True)
    variables = {"ENDPOINT_URL": fake.url, "DEFAULT_REGION": "us-east-1"}
    for name, value in (variables | {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return images


@pytest.mark.parametrize(
    ("spec", "id"),
    [
        ("base", "ami-1"),
        ("linux", "ami-2"),
        ({"regex": "^base"}, "ami-1"),
        ("ami-5", "ami-5"),
        ({"id": "ami-5"}, "ami-5"),
        ({"name": "linux", "owners": OWNERS["stranger"]}, "ami-4"),
        ({"name": "theirs", "owners": ["self", OWNERS["stranger"]]}, "ami-5"),
        ({"name": "base", "list_kwargs": {"Owners": [OWNERS["stranger"]]}}, "ami-3"),
    ],
)
def test_which_image_is_taken(images, spec, id):
    assert testing.resolve("ec2_image", spec) == id


def test_ones_own_wins_over_amazons(images):
    images.append(("ami-6", "linux", "self"))
    assert testing.resolve("ec2_image", "linux") == "ami-6"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("theirs", "Only your own images and Amazon's were searched"),
        ({"name": "base", "owners": ["self", OWNERS["stranger"]]}, "images of 2 owners match"),
        ({"name": "base", "owners": []}, "owners"),
        ({"name": "base", "owners": "self", "list_kwargs": {"Owners": ["self"]}}, "not both"),
    ],
)
def test_what_is_refused(images, spec, message):
    with pytest.raises(PacenoteError, match=message):
        testing.resolve("ec2_image", spec)


def test_a_long_listing_comes_in_pages_and_only_of_those_owners(fake, images):
    images += [(f"ami-a{number}", f"other-{number}", "amazon") for number in range(2100)]
    assert testing.resolve("ec2_image", {"regex": "other-2099"}) == "ami-a2099"
    forms = [dict(parse_qsl(request.body.decode())) for request in fake.requests]
    assert [(form["Owner.1"], form["Owner.2"], form["MaxResults"]) for form in forms] == [
        ("self", "amazon", "1000")
    ] * 3
