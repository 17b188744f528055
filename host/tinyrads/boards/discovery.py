"""Finds Nano 33 BLE boards on USB. A board is known by its serial number, as its port changes."""

from dataclasses import dataclass

from serial.tools import list_ports

from tinyrads.boards.errors import BoardError

_ARDUINO = 0x2341
_SKETCH = 0x805A
_BOOTLOADERS = (0x005A, 0x015A, 0x025A)


@dataclass(frozen=True)
class Device:
    port: str
    serial: str = ""  # none, for a port that is no Nano on USB
    bootloader: bool = False
    alias: str = ""  # the name of a virtual board that this process started

    @property
    def name(self) -> str:
        return self.alias or self.serial or self.port

    def now(self) -> "Device":
        """The same board, on whatever port it has now."""
        if not self.serial:
            return self
        for device in nanos():
            if device.serial == self.serial:
                return device
        raise BoardError(f"The board {self.serial} is not on USB. Check its cable.")


def nanos() -> list[Device]:
    """In the order of their serial numbers, so that each gets the same share every time."""
    found = [
        Device(port.device, port.serial_number or "", port.pid in _BOOTLOADERS)
        for port in list_ports.comports()
        if port.vid == _ARDUINO and port.pid in (_SKETCH, *_BOOTLOADERS)
    ]
    return sorted(found, key=lambda device: device.name)


def devices(choice: str) -> list[Device]:
    """All Nanos for "auto"; otherwise ports or serial numbers, between commas."""
    present = nanos()
    if choice == "auto":
        if not present:
            raise BoardError(
                "No Nano 33 BLE is connected. Use a USB cable that carries data, press the "
                "board's reset button twice, or try a virtual board."
            )
        return present
    known = {key.lower(): device for device in present for key in (device.port, device.name)}
    names = [name.strip() for name in choice.split(",") if name.strip()]
    chosen = [known.get(name.lower(), Device(name)) for name in names]
    if not chosen or len(set(chosen)) < len(chosen):
        raise BoardError(f"{choice!r} does not name each board once. Give PORT,PORT or auto.")
    return chosen
