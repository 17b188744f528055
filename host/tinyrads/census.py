"""Which boards are there, and what they run."""

from dataclasses import dataclass

from tinyrads.boards import discovery
from tinyrads.boards.errors import BoardError
from tinyrads.boards.session import GREETING, greet
from tinyrads.federation.roster import in_parallel


@dataclass(frozen=True)
class Entry:
    name: str  # the USB serial number, if it has one
    port: str
    status: str  # "ready", or what is wrong and the remedy
    firmware: str | None = None
    sensor: str | None = None
    network: str | None = None
    model: str | None = None  # its checksum, which `inspect` also shows
    gathered: int | None = None


def list_boards(ports: str | None = None) -> list[Entry]:
    """The Nanos on USB, or the boards at these ports."""
    return in_parallel(_entry, discovery.devices(ports) if ports else discovery.nanos())


def _entry(device: discovery.Device) -> Entry:
    try:
        with greet(device, GREETING) as board:
            hello = board.hello
    except BoardError as error:
        return Entry(device.name, device.port, str(error))
    return Entry(
        device.name,
        device.port,
        "ready",
        f"{hello.version}, build {hello.build:08x}",
        hello.sensor,
        hello.network,
        f"{hello.checksum:08x}",
        hello.gathered,
    )
