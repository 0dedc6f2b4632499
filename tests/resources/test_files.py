"""The built-in types for files, URLs and secrets."""

import hashlib
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest

from pacenote import context, platform, testing
from pacenote._core import masking
from pacenote.errors import InvalidInput


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_file_is_text_or_bytes(tmp_path):
    content = "\ufeffgrüß\r\n".encode()
    (tmp_path / "a").write_bytes(content)
    assert testing.resolve("file", "a") == "grüß\n"
    assert testing.resolve("file", "a", output_type=bytes | None) == content
    assert testing.resolve("file_dict", ["a"], output_type=dict[str, bytes]) == {"a": content}
    (match,) = testing.preview("file", "a").matches
    assert match.checksum == f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_other_encodings_are_named_and_never_guessed(tmp_path):
    (tmp_path / "a").write_bytes("x\nü".encode("latin-1"))
    assert testing.resolve("file", "a", encoding="latin-1") == "x\nü"
    assert testing.resolve("file", {"path": "a", "encoding": "latin-1"}) == "x\nü"
    with pytest.raises(InvalidInput, match="a:2: this is not UTF-8"):
        testing.resolve("file", "a")


def test_the_working_directory_comes_before_the_tasks_folder(tmp_path):
    (tmp_path / "task").mkdir()
    for name, text in {"both": "here", "task/both": "beside", "task/only": "beside"}.items():
        (tmp_path / name).write_text(text)
    found = testing.resolve("file_dict", ["both", "only"], context={"task_folder": "task"})
    assert found == {"both": "here", "only": "beside"}


def test_every_missing_file_is_reported_with_the_nearest_name(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InvalidInput, match=r"(?s)Did you mean 'notes\.txt'.*no file 'other'"):
        testing.preview("file_dict", ["note.txt", "other"])
    with pytest.raises(InvalidInput, match="is a folder"):
        testing.resolve("file", ".")


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.truncate(2**31)
    with pytest.raises(InvalidInput, match="larger than the limit"):
        testing.resolve("file", "sparse")


def test_a_preview_leaves_a_pipe_unread(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert testing.preview("file", "pipe").note == "read at run time"


@context.configure(name="files_writer", order=1)
class Writer(context.Context):
    pass


def test_a_preview_waits_for_a_file_that_a_context_may_write(monkeypatch):
    def preview():
        return testing.preview("file", "out/a", context={"config": {"files_writer": None}})

    assert "As things stand: There is no file 'a'" in preview().note
    monkeypatch.setattr(Writer, "PROVIDES", ("file",))
    assert preview().note == "to be created by the context 'files_writer'"
    monkeypatch.setattr(Writer, "PROVIDES", ())
    with pytest.raises(InvalidInput, match="no file 'a'"):
        preview()


def test_paths_are_expanded_and_arrive_as_plain_text():
    home = os.environ["HOME"]
    assert testing.resolve("expand_user_path", "~/absent") == f"{home}/absent"
    with open(f"{home}/a", "w"):
        pass
    for name in ("expand_user_path", "path_or_url"):
        path = testing.resolve(name, "~/a")
        assert (path, type(path)) == (f"{home}/a", str)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if self.path == "/hang":
            self.server.released.wait(60)
        elif self.path != "/drops-head":
            self.answer({"/ok": 200, "/moved": 302, "/no-head": 405}.get(self.path, 404))

    def do_GET(self):
        self.answer(200 if self.path in ("/no-head", "/drops-head") else 404)

    def answer(self, status):
        self.send_response_only(status)
        self.send_header("Location", "/ok")
        self.send_header("Content-Length", "0")
        self.end_headers()


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.released = threading.Event()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.released.set()
            server.shutdown()


def test_a_url_must_answer():
    with serving() as base:
        for path in ("/ok", "/moved", "/no-head", "/drops-head"):
            assert testing.resolve("path_or_url", base + path) == base + path
        with pytest.raises(InvalidInput, match="404"):
            testing.resolve("path_or_url", f"{base}/absent")
        with pytest.raises(InvalidInput, match=r"0\.2 s"):
            testing.resolve("path_or_url", f"{base}/hang", timeout=0.2)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_is_refused_unless_a_platform_of_the_env_trusts_it():
    @platform.configure(name="existing", platform="trusting")
    class Site(platform.Platform):
        @classmethod
        def tls_options(cls, platform_data, url):
            return [{"verify": platform_data["authority"]}]

    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout k -out c"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("c", "k")
    env = {
        "spec": {"existing@absent": {}, "existing@trusting": {}},
        "platforms": {"absent": {}, "trusting": {"authority": os.path.abspath("c")}},
    }
    with serving(tls) as base:
        with pytest.raises(InvalidInput, match="certificate"):
            testing.resolve("path_or_url", f"{base}/ok")
        assert testing.resolve("path_or_url", f"{base}/ok", context={"env": env}) == f"{base}/ok"
    Site.unregister()


def test_a_secret_comes_from_the_environment_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("THE_SECRET", 'tango "7" & more')
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbffoxtrot-9\r\n")
    assert testing.resolve("secret", {"env": "THE_SECRET"}) == 'tango "7" & more'
    assert testing.resolve("secret", {"file": "key"}) == "foxtrot-9"
    assert masking.mask(r'foxtrot-9, "tango \"7\" & more"') == '***, "***"'
    shown = testing.preview("secret", {"env": "THE_SECRET"})
    assert (shown.spec, shown.matches) == ({"env": "THE_SECRET"}, ())


def test_an_unset_or_empty_secret_is_refused(monkeypatch):
    monkeypatch.setenv("THE_SECRET", "")
    with pytest.raises(InvalidInput, match="THE_SECRET is empty"):
        testing.preview("secret", {"env": "THE_SECRET"})
    with pytest.raises(InvalidInput, match=r"(?s)THE_SECRT is not set.*'THE_SECRET'"):
        testing.preview("secret", {"env": "THE_SECRT"})


@pytest.mark.parametrize(
    ("takes", "options", "expected"),
    [
        (str | bytes, {}, b"a\r\n"),
        (str | bytes, {"encoding": "latin-1"}, b"a\r\n"),
        (str | bytes, {"as": "text"}, "a\n"),
        (Any, {}, "a\n"),
        (Any, {"as": "bytes"}, b"a\r\n"),
    ],
)
def test_bytes_where_the_place_takes_them_or_as_says_so(tmp_path, takes, options, expected):
    (tmp_path / "a").write_bytes(b"a\r\n")
    spec = {"path": str(tmp_path / "a"), **options}
    assert testing.resolve("file", spec, output_type=takes) == expected
    files = testing.resolve("file_dict", [spec], output_type=dict[str, takes] | None)
    assert files == {spec["path"]: expected}


@pytest.mark.parametrize(("takes", "form"), [(str, "bytes"), (bytes, "text")])
def test_as_cannot_overrule_the_place(takes, form):
    with pytest.raises(InvalidInput, match=f"does not take {form}"):
        testing.resolve("file", {"path": __file__, "as": form}, output_type=takes)
