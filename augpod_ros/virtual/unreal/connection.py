"""Commands to an UnrealCV server, with each failure turned into a clear error."""

import io
import logging
import socket
from contextlib import redirect_stdout

import numpy as np
import unrealcv

from augpod_ros.errors import InputError
from augpod_ros.virtual.meshes import Vector

TIMEOUT_SECONDS = 30.0


class Connection:
    """Reads replies on the caller's thread: the client's own hides a lost server for a minute."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
            raise InputError(f"--unrealcv takes HOST:PORT, such as localhost:9000, not '{address}'")
        self._address, self._sent = address, 0
        self._client = unrealcv.Client((host, int(port)))
        logging.getLogger("unrealcv").disabled = True
        # The client ignores its own timeout argument, and prints as it connects.
        usual_timeout = socket.getdefaulttimeout()
        socket.setdefaulttimeout(TIMEOUT_SECONDS)
        try:
            with redirect_stdout(io.StringIO()):
                connected = self._client.connect(start_receive_thread=False)
        finally:
            socket.setdefaulttimeout(usual_timeout)
        if not connected:
            raise self.error("no server answers; start the game, and close any other client")

    def close(self) -> None:
        self._client.disconnect()

    def error(self, problem: str) -> InputError:
        return InputError(f"UnrealCV at {self._address}: {problem}")

    def request(self, command: str) -> bytes:
        prefix = b"%d:" % self._sent
        self._sent += 1
        sent = self._client.send(prefix + command.encode())
        try:
            reply = unrealcv.SocketMessage.ReceivePayload(self._client.sock) if sent else None
        except OSError:
            reply = None
        if reply is None or not reply.startswith(prefix):
            raise self.error(f"no reply to '{command}'; the game closed or hangs")
        body: bytes = reply.removeprefix(prefix)
        if body.startswith(b"error"):
            raise self.error(f"'{command}' gave: {body[:200].decode(errors='replace')}")
        return body

    def numbers(self, command: str, count: int) -> Vector:
        reply = self.request(command)
        try:
            return np.array([float(word) for word in reply.split()]).reshape(count)
        except ValueError as error:
            raise self.error(f"'{command}' gave {reply[:60]!r}, not {count} numbers") from error
