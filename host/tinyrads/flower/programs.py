"""Starts Flower's own programs, with every call to the outside switched off."""

import json
import os
import re
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tinyrads.files import write_atomically
from tinyrads.flower import pipe
from tinyrads.flower.endpoint import Endpoint
from tinyrads_codegen.errors import TinyradsError

_SETTINGS = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
    "FLWR_LOG_LEVEL": "ERROR",
    "FLWR_SUPEREXEC_TASK_POLL_INTERVAL": "0.2",
    "no_proxy": "*",  # a web proxy must not see what is meant for loopback or a private network
}

_PROJECT = b"""\
[project]
name = "tinyrads-relay"
version = "1.0.0"

[tool.flwr.app]
publisher = "tinyrads"

[tool.flwr.app.components]
serverapp = "tinyrads.flower.app:server"
clientapp = "tinyrads.flower.app:client"
"""

_STARTING = 120.0  # seconds that a SuperLink or its app may take to start
_SILENCE = 30  # seconds for which a SuperNode keeps calling a SuperLink that has gone


class Credentials(NamedTuple):
    """Of a run."""

    cert: Path
    key: Path
    allowed: Sequence[Path]  # the gateways' public keys


class Program(NamedTuple):
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def last_words(self) -> str:
        """The reason that follows an exit code of Flower's, or else its last complaint."""
        text = self.log.read_text(errors="replace")
        reasons = re.findall(r"Exit Code: \d+\n(.+)", text)
        lines = re.findall(r"(?m)^(?!INFO|For more information).*\w.*", text)
        return str((reasons or lines or ["nothing"])[-1]).strip(". │")


class Flower:
    """Flower's programs for one command, at home in a folder that only this user can enter."""

    def __init__(self, home: Path, endpoint: Endpoint) -> None:
        self.home, self.endpoint, self.pipe = home, endpoint, str(home / "pipe")
        self.trust = f"--root-certificates={endpoint.ca}" if endpoint.ca else "--insecure"
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("FLWR_")},
            **_SETTINGS,
            "FLWR_HOME": str(home),
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
            pipe.VARIABLE: self.pipe,
        }

    @contextmanager
    def supernode(self, key: Path | None) -> Iterator[Program]:
        with socket.create_server(("127.0.0.1", 0)) as vacant:
            port = vacant.getsockname()[1]
        with self._start(
            "flower-supernode",
            self.trust,
            f"--superlink={self.endpoint}",
            f"--max-wait-time={_SILENCE}",
            "--host=127.0.0.1",
            f"--port={port}",
            *([f"--auth-supernode-private-key={key}"] if key else []),
        ) as node:
            yield node

    @contextmanager
    def superlink(self, credentials: Credentials | None) -> Iterator[None]:
        """A SuperLink on which our app runs."""
        endpoint = self.endpoint
        endpoint.require_free()
        self._write_settings()
        guard = ["--insecure"]
        if credentials:
            guard = [
                f"--ssl-ca-certfile={endpoint.ca}",
                f"--ssl-certfile={credentials.cert}",
                f"--ssl-keyfile={credentials.key}",
                "--enable-supernode-auth",
            ]
        place = f"--host={endpoint.host}", f"--port={endpoint.port}"
        with ExitStack() as stack:
            # Left to itself, a SuperLink starts its SuperExec out of a tether's reach.
            link = self._start("flower-superlink", "--isolation=process", *place, *guard)
            self._await(endpoint.answers, stack.enter_context(link))
            for key in credentials.allowed if credentials else ():
                remedy = f"Is {key} the .pub file of `ssh-keygen -t ecdsa -b 384`, and given once?"
                self._command(remedy, "supernode", "register", str(key))
            runner = self._start(
                "flower-superexec", self.trust, f"--runtime-api-address={endpoint}"
            )
            program = stack.enter_context(runner)
            self._command("Reinstall the extra flower.", "run", str(self.home / "app"))
            self._await(lambda: bool(pipe.ask(self.pipe, b"")), program)
            yield

    def nodes(self) -> list[int]:
        """Those that are connected to our SuperLink."""
        if not (reply := pipe.ask(self.pipe, b"")):
            raise TinyradsError(f"The SuperLink at {self.endpoint} has stopped. Run this again.")
        return list(json.loads(reply))

    def ask(self, node: int, request: bytes, patience: float | None = None) -> bytes:
        """A gateway's reply, which is empty if it gives none."""
        return pipe.ask(self.pipe, b"%d %b" % (node, request), patience)

    def _write_settings(self) -> None:
        ca = self.endpoint.ca and json.dumps(str(self.endpoint.ca), ensure_ascii=False)
        trust = f"root-certificates = {ca}" if ca else "insecure = true"
        settings = f'[superlink]\ndefault = "run"\n[superlink.run]\naddress = "{self.endpoint}"\n'
        write_atomically(self.home / "config.toml", f"{settings}{trust}\n".encode())
        write_atomically(self.home / "app" / "pyproject.toml", _PROJECT)

    @contextmanager
    def _start(self, *arguments: str) -> Iterator[Program]:
        log = self.home / f"{arguments[0]}.log"
        # In its own session, Ctrl-C reaches us alone. Leaving closes its input, and waits for it.
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "tinyrads.flower.tether", *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=self.home,
                env=self.environment,
                start_new_session=True,
            )
        try:
            yield Program(process, log)
        finally:
            process.communicate()

    def _command(self, remedy: str, *arguments: str) -> None:
        with self._start("flwr", *arguments) as program:
            if program.process.wait():
                raise TinyradsError(f"Flower says: {program.last_words()}. {remedy}")

    def _await(self, ready: Callable[[], bool], program: Program) -> None:
        deadline = time.monotonic() + _STARTING
        while not ready():
            if not program.running or time.monotonic() > deadline:
                raise TinyradsError(
                    f"Flower did not start on {self.endpoint}, and says: {program.last_words()}. "
                    "Check that any --key belongs to its --cert, or reinstall the extra flower."
                )
            time.sleep(0.2)


@contextmanager
def flower(endpoint: Endpoint) -> Iterator[Flower]:
    if not find_spec("flwr"):
        raise TinyradsError("Gateways need Flower. In a clone, run `pip install '.[flower]'`.")
    if os.name != "posix":
        raise TinyradsError("Gateways and their runs need Linux or macOS. On Windows, use WSL.")
    with tempfile.TemporaryDirectory(prefix="tinyrads-") as home:
        yield Flower(Path(home), endpoint)
