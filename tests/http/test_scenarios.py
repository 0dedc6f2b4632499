import json
from collections import Counter

import pytest

from pacenote.errors import InvalidInput


def workload(name, args, times=6, **runner):
    return {
        "scenario": {f"HttpRequests.{name}": args},
        "runner": {"constant": {"times": times, "concurrency": 2, **runner}},
    }


def check(url, times=6, **args):
    args = {"url": url, "method": "GET", "status_code": 200, **args}
    return workload("check_request", args, times)


def iterations(run):
    return list(run.samples(0).iterations())


def test_check_request_sends_what_the_task_says(run_task, server, home):
    body = {"items": [{"n": [n]} for n in range(300)]}
    run = run_task(
        check(
            f"{server.url}/things",
            method="post",
            headers={"X-A": "b"},
            params={"q": [1, 2]},
            json=body,
            auth=["user", "hunter2-password"],
            cookies={"c": "hunter2-cookie"},
            timeout=[30, 30],
            stream=True,
        )
    )
    assert run.passed
    assert run.samples(0).action_paths == [("requests.check_request",)]
    assert len(server.seen) == 6
    for seen in server.seen:
        assert (seen["method"], seen["target"]) == ("POST", "/things?q=1&q=2")
        assert json.loads(seen["body"]) == body
        assert (seen["headers"]["x-a"], seen["headers"]["cookie"]) == ("b", "c=hunter2-cookie")
        assert seen["headers"]["authorization"].startswith("Basic ")
    assert len({seen["port"] for seen in server.seen}) <= 2
    assert "hunter2" not in repr(run.workloads)


def test_a_wrong_status_fails_the_iteration(run_task, server):
    run = run_task(check(f"{server.url}/redirect?to=/", allow_redirects=False))
    assert not run.passed
    message = f"GET {server.url}/redirect?... answered 302 Found, but 200 was expected."
    assert [each["error"][1] for each in iterations(run)] == [message] * 6


def test_a_new_connection_for_each_iteration(run_task, server):
    assert run_task(check(server.url, keep_alive=False)).passed
    assert len({seen["port"] for seen in server.seen}) == 6


def test_an_iteration_that_times_out_spoils_no_other(run_task, server):
    requests = [{"url": f"{server.url}/{path}", "method": "GET"} for path in ("hang", "a", "b")]
    args = {"requests": requests, "status_code": 200}
    run = run_task(workload("check_random_request", args, times=40, concurrency=20, timeout=2))
    failed = sum(bool(each["error"]) for each in iterations(run))
    assert 0 < failed == Counter(seen["target"] for seen in server.seen)["/hang"]


def test_check_random_request_prefers_a_status_of_its_own(run_task, server):
    requests = [
        {"url": f"{server.url}/status?code=201", "method": "PUT", "data": "x"},
        {"url": f"{server.url}/status?code=404", "method": "GET", "status_code": 404},
    ]
    args = {"requests": requests, "status_code": 201}
    assert run_task(workload("check_random_request", args, times=40)).passed
    assert {(seen["method"], seen["body"]) for seen in server.seen} == {("PUT", "x"), ("GET", "")}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"url": "127.0.0.1/x"}, "not an HTTP URL"),
        ({"url": [5]}, "url"),
        ({"params": {"filter": {"color": "red"}}}, r"(?s)params\.filter: found a dict.*'json'"),
        ({"data": [["rows", [[1, 2]]]]}, r"(?s)data\[0\]\[1\]\[0\]: found a list.*'json'"),
        ({"headers": {"A": ["b"]}}, r"(?s)headers\.A: found a list.*'json'"),
        ({"cookies": {"a": {"b": 1}}}, r"(?s)cookies\.a: found a dict.*'json'"),
        ({"data": {"a": {"$resource": {"generate": {"choice": [{}]}}}}}, r"(?s)data\.a.*'json'"),
        ({"http2": "always"}, "http2: found the text 'always', expected bool or 'shared'"),
        ({"resolve": ["a.test"]}, "resolve: found a list of 1 item, expected dict of str"),
        ({"cert": ["a.pem"]}, "cert: found a list of 1 item"),
        ({"cert": ["a.pem", "a.key", None]}, "cert"),
        ({"headers": {"A": "b\nC: d"}}, "line break"),
        ({"header": {}}, "Did you mean 'headers'"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_bad_request_is_refused_before_the_load(run_task, server, args, message):
    with pytest.raises(InvalidInput, match=message):
        run_task(check(**{"url": server.url, **args}))
    assert server.seen == []


def test_resources_stand_in_the_url_a_header_and_auth(run_task, server, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-token")
    secret = {"$resource": {"secret": {"env": "API_TOKEN"}}}
    urls = tmp_path / "urls.csv"
    url = {"$resource": {"dataset": {"path": str(urls), "column": "url"}}}
    urls.write_text(f"url\n{server.url}/a\n{server.url}/b\n")
    assert run_task(check(url, 2, headers={"X-Key": secret}, auth=["ann", secret])).passed
    assert sorted(seen["target"] for seen in server.seen) == ["/a", "/b"]
    assert server.seen[0]["headers"]["x-key"] == "hunter2-token"
    assert server.seen[0]["headers"]["authorization"] == "Basic YW5uOmh1bnRlcjItdG9rZW4="

    urls.write_text(f"url\n{server.url}/a\nnowhere/b\n")
    with pytest.raises(InvalidInput, match="'nowhere/b' is not an HTTP URL"):
        run_task(check(url))


def test_a_file_is_sent_unchanged_as_a_body_or_a_part(run_task, server, tmp_path):
    content = b"\xef\xbb\xbf\x89PNG\r\n\0\xff"
    (tmp_path / "a.png").write_bytes(content)
    (tmp_path / "name").write_text("a.png")
    file, name = ({"$resource": {"file": str(tmp_path / each)}} for each in ("a.png", "name"))
    parts = {"a": file, "b": [name, file], "c": ["a.png", file, "image/png"]}
    assert run_task(check(server.url, 2, method="PUT", data=file)).passed
    assert run_task(check(server.url, 2, method="POST", files=parts)).passed
    body, form = (seen["body"].encode("latin-1") for seen in server.seen[::2])
    assert body == content
    assert form.count(b"\r\n\r\n%b\r\n--" % content) == 3
    assert form.count(b'filename="a.png"') == 2
