"""Where a run listens, and what it takes to meet it there safely."""

import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Self

from tinyrads.files import PathLike, existing
from tinyrads_codegen.errors import TinyradsError

LOOPBACK = "127.0.0.1:9092"

_PATIENCE = 5.0  # seconds


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    ca: Path | None  # the authority that signed the run's certificate; None: no TLS

    @classmethod
    def parse(cls, address: str, ca: PathLike | None, credentials: Mapping[str, object]) -> Self:
        """`credentials` are by option. With `ca` they come all or none, and none on loopback."""
        found = re.fullmatch(r"(?:\[([0-9a-fA-F:]+)\]|([a-zA-Z0-9.-]+)):([0-9]{1,5})", address)
        if not found or not 0 < int(found[3]) < 65536:
            raise TinyradsError(f"{address!r} is no address. Give HOST:PORT, such as {LOOPBACK}.")
        host = found[1] or found[2]
        number = _number(host)
        if number and number.is_unspecified:
            raise TinyradsError(
                f"{address} stands for every network, and whoever reaches a run's port can run "
                "code on its gateways. Give the host's address on a private network."
            )
        options = {"--ca": ca, **credentials}
        local = number.is_loopback if number else host == "localhost"
        missing = [option for option, value in options.items() if not value]
        if missing and (len(missing) < len(options) or not local):
            why = "go together" if local else "are needed beyond this host"
            raise TinyradsError(
                f"For {address}, TLS and node keys {why}. Add {', '.join(missing)}."
            )
        return cls(host, int(found[3]), existing(ca).absolute() if ca else None)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def require_free(self) -> None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            socket.create_server((self.host, self.port), family=family).close()
        except OSError as error:
            raise TinyradsError(
                f"Cannot listen on {self}: {str(error.strerror).partition(' (')[0]}. "
                "Give --listen a free port at an address of this host."
            ) from error

    def answers(self) -> bool:
        """Whether something listens there. If it cannot prove to be the run, that is an error."""
        try:
            context = ssl.create_default_context(cafile=self.ca) if self.ca else None
            with socket.create_connection((self.host, self.port), _PATIENCE) as connection:
                if context:
                    context.wrap_socket(connection, server_hostname=self.host).close()
        except ssl.SSLEOFError:
            return False  # a tunnel, with nothing behind it yet
        except ssl.SSLError as error:
            raise TinyradsError(
                f"TLS to {self} fails ({getattr(error, 'verify_message', error.reason)}). The run "
                f"needs a --cert that names {self.host}, signed by the authority in {self.ca}."
            ) from error
        except OSError:
            return False
        return True


def _number(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(OSError):  # it also reads "0" and "127.1", as a socket would
        return ip_address(socket.inet_aton(host))
    with suppress(ValueError):
        return ip_address(host)
    return None
