"""A channel over a socket between two processes of one user on one machine."""

import pickle
import socket
import threading
from typing import Any


class SocketChannel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._reader = connection.makefile("rb")
        self._lock = threading.Lock()

    def send(self, message: Any) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            # One call, so that an interrupted iteration cannot leave half a message behind.
            with self._lock:
                self.socket.sendall(data)
        except OSError as error:
            raise EOFError from error

    def receive(self) -> Any:
        try:
            return pickle.load(self._reader)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._reader.close()
            self.socket.close()
            raise EOFError from error
