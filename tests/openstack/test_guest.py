"""SSH against a server that does what the lab's guests cannot: take passwords, and misbehave."""

import socket
import threading

import pytest

from pacenote import api
from pacenote.errors import InvalidWorkload
from pacenote.openstack.guest import Guest, GuestError
from pacenote.openstack.service.nova import new_key

paramiko = pytest.importorskip("paramiko")


class Server(paramiko.ServerInterface):
    def get_allowed_auths(self, username):
        return "publickey,password"

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == "gocubsgo" else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        def answer():
            channel.recv(1)  # the end of its input, which follows our reply to this request
            if command == b"vanish":
                channel.transport.close()
            else:  # the status comes first, and a daemon keeps the output open
                channel.send_exit_status(4)
                channel.sendall(b"started \xff")

        threading.Thread(target=answer, daemon=True).start()
        return True


@pytest.fixture
def guest():
    transports = []

    def serve():
        listener.accept()[0].close()  # as a server does that is still booting
        transports.append(paramiko.Transport(listener.accept()[0]))
        transports[0].add_server_key(paramiko.ECDSAKey.generate())
        transports[0].start_server(server=Server())

    key = new_key({"task": {"uuid": "t"}})["private_key"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        port = listener.getsockname()[1]
        with Guest("127.0.0.1", "cirros", private_key=key, password="gocubsgo", port=port) as made:
            yield made
    transports[0].close()


def test_a_password_follows_a_refused_key_and_a_daemon_is_not_awaited(guest):
    assert guest.run("start") == (4, "started \ufffd", "")


def test_a_lost_connection_is_no_success(guest):
    with pytest.raises(GuestError):
        guest.run("vanish")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ({"script_inline": "ls"}, "needs an interpreter or a remote_path"),
        ({"interpreter": "/bin/sh"}, "nothing to run"),
        ({"interpreter": "sh", "script_inline": "ls", "script_file": __file__}, "not both"),
        ({"interpreter": "sh", "local_path": __file__}, "needs a remote_path"),
        ({"interpreter": "sh", "script_file": "absent.sh"}, "absent.sh"),
    ],
)
def test_a_command_that_cannot_work_is_refused(command, message, monkeypatch):
    monkeypatch.setenv("PATH", "")
    arguments = {"image": "i", "flavor": "f", "username": "u", "command": command}
    with pytest.raises(InvalidWorkload, match=message) as refusal:
        api.check_task({"VMTasks.boot_runcommand_delete": [{"args": arguments}]})
    lacking = [each.message for each in refusal.value.problems if each.unavailable]
    assert lacking == ["This machine has no program called ping."]


def test_an_empty_script_is_refused(tmp_path):
    (tmp_path / "check.sh").touch()
    command = {"interpreter": "sh", "script_file": str(tmp_path / "check.sh")}
    arguments = {"image": "i", "flavor": "f", "username": "u", "command": command}
    arguments["wait_for_ping"] = False  # so that the refusal is the same on a machine without ping
    with pytest.raises(InvalidWorkload, match=r"script_file.*at least 1 character"):
        api.check_task({"VMTasks.boot_runcommand_delete": [{"args": arguments}]})
