"""One request and one reply over a Unix socket, between a command and the Flower app under it.

Each side ends its bytes by hanging up. An empty reply means that the request failed.
"""

import socket
from collections.abc import Callable
from contextlib import suppress

VARIABLE = "TINYRADS_PIPE"  # of the app's environment: the socket's path, in a private folder


def listen(path: str) -> socket.socket:
    return socket.create_server(path, family=socket.AF_UNIX)


def ask(path: str, request: bytes, patience: float | None = None) -> bytes:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(patience)
        connection.connect(path)
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return _drain(connection)
    return b""


def serve(connection: socket.socket, answer: Callable[[bytes], bytes]) -> None:
    with connection:
        reply = answer(_drain(connection))
        with suppress(ConnectionError):  # nobody waits for it any more
            connection.sendall(reply)


def _drain(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.read()
