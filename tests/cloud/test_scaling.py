"""A stack that does not scale as the task says fails its iteration."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.group("cfn")

TEMPLATE = Path(__file__).with_name("tasks") / "templates/scaling.yaml"
FORGED = """
heat_template_version: 2018-08-31
outputs:
  url: {value: "http://127.0.0.1:15008/v1/signal/x?AWSAccessKeyId=a&Signature=tulip9182"}
"""


def failure(pacenote, template=TEMPLATE, output_key="url", delta=1):
    args = {"template_path": str(template), "output_key": output_key, "delta": delta}
    return pacenote.start({"scenario": {"HeatStacks.create_stack_and_scale": args}}, code=2).output


def test_an_output_that_is_no_url(pacenote, footprint):
    assert "output 'size' is not a URL" in failure(pacenote, output_key="size")


def test_a_policy_that_adds_fewer_servers_than_delta(pacenote, footprint):
    pacenote.write(pacenote.home / "pacenote.conf", "[openstack]\nheat_stack_scale_timeout = 8\n")
    assert "3 servers" in failure(pacenote, delta=2)


def test_a_refused_url_is_reported_without_its_signature(pacenote, footprint):
    output = failure(pacenote, pacenote.write("forged.yaml", FORGED))
    assert "/v1/signal/x" in output
    assert "tulip9182" not in output
