"""Serves the dashboard on loopback."""

import secrets
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from werkzeug.serving import WSGIRequestHandler, make_server

from tinyrads.dashboard.desk import Desk
from tinyrads.dashboard.web import LOOPBACK, create_app
from tinyrads.files import PathLike
from tinyrads.model import Model
from tinyrads_codegen.errors import TinyradsError


class _Unlogged(WSGIRequestHandler):
    def log_request(self, *details: Any) -> None:
        """A page asks several times a second, and each path holds the token."""


class Dashboard:
    """Runs in the background until closed. Whoever has `url` can drive it."""

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        folder: PathLike = ".",
        board: str | None = None,
        feeds: Sequence[PathLike] = (),
        port: int = 0,
    ) -> None:
        """The page reads and writes under `folder` alone. Each feed gets a virtual board."""
        with ExitStack() as stack:
            listening = stack.enter_context(_listen(port))
            port, token = listening.getsockname()[1], secrets.token_urlsafe(24)
            self.url = f"http://{LOOPBACK}:{port}/{token}/"
            self.desk = Desk(folder, model)
            stack.callback(self.desk.close)
            if board:
                self.desk.stations.connect(board)
            for feed in feeds:
                self.desk.add_virtual(Path(feed))
            server = make_server(
                LOOPBACK,
                port,
                create_app(self.desk, port, token),
                threaded=True,
                request_handler=_Unlogged,
                fd=listening.fileno(),
            )
            threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
            stack.callback(server.shutdown)
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def serve(
    model: Model | PathLike | None = None, *, ready: Callable[[str], object], **options: Any
) -> None:
    """Run a `Dashboard` with these options until interrupted. `ready` hears its address."""
    with Dashboard(model, **options) as dashboard:
        ready(dashboard.url)
        while True:
            time.sleep(60)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise TinyradsError(
            f"Port {port} is in use or not allowed. Give another --port, or none for any free one."
        ) from error
