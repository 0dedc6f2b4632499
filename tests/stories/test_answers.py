"""What a story keeps of an answer, and what it must not."""

import json
import re

import pytest

from pacenote import http

TOKEN = "q7Xk29fLm0PzR4vT8wYb"
BODIES = {
    "plain": (b"No such item.", "No such item."),
    "huge": (b"word " * 2_000_000, "word " * 200 + "…"),
    "binary": (bytes(range(256)) * 4, "(binary data)"),
    "wide": ("Größe".encode("utf-16"), "Größe"),
    "empty": (b"", ""),
}


def test_a_failure_keeps_the_start_of_the_body(visit, shop):
    shop.bodies |= {name: body for name, (body, _) in BODIES.items()}
    body = f"""
        name = {list(BODIES)}[n - 1]
        web.get("/", params={{"status": 500, "body": name, "gzip": 1}})
        web.get("/", params={{"status": 500, "body": name}}).raise_for_status()
    """
    stories = sorted(visit(body, times=5, code=2), key=lambda each: each.iteration)
    bodies = [[request.body for request in each.requests] for each in stories]
    assert bodies == [[shown, shown] for _, shown in BODIES.values()]


@pytest.mark.parametrize("status", [200, 503])
def test_check_request_keeps_the_body_that_it_drops(pacenote, shop, status):
    shop.bodies["page"] = b"Down for maintenance. " * 50_000
    request = {"url": f"{shop.url}/?body=page&status={status}", "method": "GET", "status_code": 204}
    lines = ["# a check", "HttpRequests.check_request:", f"  - args: {json.dumps(request)}"]
    output = pacenote(
        "task", "start", pacenote.write("check.yaml", "\n".join(lines)), code=2
    ).output
    (story,) = pacenote.last_run().stories(0)
    assert story.requests[0].body.startswith("Down for maintenance. Down")
    assert story.where == "check.yaml:2" and "at check.yaml:2" in output


@pytest.mark.parametrize(
    "header",
    ["X-Openstack-Request-Id", "x-request-id", "X-Amzn-RequestId", "X-Trans-Id", "CF-RAY"],
)
def test_request_ids_have_many_names(shop, header):
    assert http.get(shop.url, params={"header": header}).request_id == "req-1"
    assert http.get(shop.url, params={"header": "X-Requested-By"}).request_id == ""


def test_no_secret_reaches_a_story_or_the_log(visit, shop, pacenote, everything):
    pacenote.write("rows.csv", "name,password,pin\nann,tulip-bulb,739\n")
    shop.bodies |= {
        "issued": json.dumps({"access_token": TOKEN + "1"}).encode(),
        "listed": json.dumps(
            {"pad": "x" * 300, "secret": [TOKEN + "2"], "more": "y " * 1500}
        ).encode(),
        "edge": b"x " * 495 + (TOKEN + "3").encode(),
        "bare": (TOKEN + "4").encode(),
    }
    body = f"""
        token = web.post("/login", params={{"body": "issued"}}, json=row).json()["access_token"]
        web.get(f"/by/{{token}}", params={{"any": "{TOKEN}5", "body": "listed", "status": 400}})
        web.get("/", params={{"body": "edge", "status": 400}}, headers={{"X-Api-Key": "{TOKEN}3"}})
        web.post("/", params={{"status": 400}}, data=f"refused {{row.pop('password')}}")
        http.get(URL.replace("//", "//ann:{TOKEN}6@"), params={{"body": "bare"}})
        raise ValueError
    """
    row = {"$resource": {"dataset": "rows.csv"}}
    pin = {"$resource": {"dataset": {"path": "rows.csv", "column": "pin"}}}
    (story,) = visit(
        body,
        code=2,
        before=["--debug"],
        parameters="row, code: Annotated[str, Field(secret=True)]",
        args={"row": row, "code": pin},
    )
    assert story.values["code"] == story.values["row"]["password"] == "***"
    assert story.values["row"]["name"] == "ann" and story.requests[3].body == "refused ***"
    assert re.search(
        r"GET \S+/by/\*\*\*\?\.\.\. answered 400 in .* \(request req-2\)", visit.output
    )
    for text in (visit.output, *everything()):
        assert TOKEN[:8] not in text and "tulip" not in text


def test_no_half_of_a_secret_is_left_where_a_download_is_cut(visit, shop):
    shop.bodies["page"] = b"x " * 220 + b"tulip!bulb and more"
    body = 'web.get("/?body=page", auth=("ann", "tulip!bulb"), sink=http.DISCARD).json()'
    (story,) = visit(body, code=2)
    assert story.requests[0].body == "x " * 220 + "…"


def test_a_key_that_no_rule_knows_is_shortened(visit, shop):
    shop.bodies["vault"] = json.dumps({"foo": TOKEN, "note": "internationalization"}).encode()
    body = f"""
        web.get("/orders/17/reset-my-password/{TOKEN}.pdf", params={{"body": "vault"}})
        assert n == 1
    """
    passed, failed = sorted(visit(body, times=2, code=2), key=lambda each: each.failed)
    assert passed.requests[0].url == f"{shop.url}/orders/17/reset-my-password/q7Xk29…?..."
    assert passed.requests[0].body == ""
    assert failed.requests[0].body == '{"foo": "q7Xk2…", "note": "internationalization"}'


@pytest.mark.parametrize("where", ["itself", "thread"])
def test_a_slow_iterations_secret_is_masked_long_after_it_was_forgotten(visit, shop, where):
    shop.bodies["issued"] = json.dumps({"access_token": TOKEN}).encode()
    body = f"""
        def journey():
            token = web.post("/login", params={{"body": "issued"}}).json()["access_token"]
            web.get(f"/by/{{token}}", params={{"wait": 0.5}})
        if n == 1:
            {"journey()" if where == "itself" else "ThreadPoolExecutor().submit(journey).result()"}
        for at in range(200):
            with masking.on_failure(f"another-{{n}}-{{at}}"):
                pass
        time.sleep(0.003)
    """
    slowest, *_ = visit(body, times=200)
    assert slowest.requests[1].url == f"{shop.url}/by/***?..."
