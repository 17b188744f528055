"""A virtual board's end of its serial port."""

import os
import select
import socket
import sys
import time
from contextlib import suppress
from typing import Protocol

_WAIT = 0.02  # seconds that a board with nothing to read sleeps


class Wire(Protocol):
    port: str  # for pyserial to open

    def receive(self, most: int) -> bytes | None:
        """What has arrived, or None if no host has the port open."""

    def send(self, data: bytes) -> None:
        """Like the Nano, block on a host that does not read, and discard if there is none."""

    def close(self) -> None: ...


class Terminal:
    """A pseudo-terminal. Only the host holds its far end, so the board sees it come and go."""

    def __init__(self) -> None:
        import tty

        self.near, far = os.openpty()
        tty.setraw(far)
        self.port = os.ttyname(far)
        os.close(far)

    def receive(self, most: int) -> bytes | None:
        if not select.select([self.near], [], [], _WAIT)[0]:
            return b""
        with suppress(OSError):
            if data := os.read(self.near, most):
                return data
        time.sleep(_WAIT / 4)
        return None

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            os.write(self.near, data)

    def close(self) -> None:
        os.close(self.near)


class Socket:
    """A TCP port on loopback, for systems without pseudo-terminals."""

    def __init__(self) -> None:
        self.server = socket.create_server(("127.0.0.1", 0))
        self.port = f"socket://127.0.0.1:{self.server.getsockname()[1]}"
        self.host: socket.socket | None = None

    def receive(self, most: int) -> bytes | None:
        if not select.select([self.host or self.server], [], [], _WAIT)[0]:
            return b"" if self.host else None
        if not self.host:
            self.host = self.server.accept()[0]
            self.host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return b""
        with suppress(OSError):
            if data := self.host.recv(most):
                return data
        self.host.close()
        self.host = None
        return None

    def send(self, data: bytes) -> None:
        if self.host:
            with suppress(OSError):
                self.host.sendall(data)

    def close(self) -> None:
        self.server.close()
        if self.host:
            self.host.close()


def new_wire() -> Wire:
    return Socket() if sys.platform == "win32" else Terminal()
