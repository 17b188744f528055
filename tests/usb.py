"""A make-believe USB."""

from contextlib import ExitStack
from types import SimpleNamespace

from bench import Bench
from conftest import ROOT
from tinyrads import flashing
from tinyrads.boards import discovery, platformio, toolchain


class Usb(ExitStack):
    """Nanos that answer an upload by starting that project's code, on a new port."""

    def __init__(self, monkeypatch, tmp_path, sensors=lambda frames: lambda: None):
        super().__init__()
        self.sensors = sensors
        self.ports, self.uploads, self.upload = {}, [], platformio.upload
        monkeypatch.setattr(discovery.list_ports, "comports", lambda: list(self.ports.values()))
        monkeypatch.setattr(platformio, "upload", self._upload)
        monkeypatch.setattr(flashing, "cache_folder", lambda name: tmp_path / name)
        monkeypatch.setattr(flashing, "GREETING", 1.0)

    def plug(self, serial, firmware, pid=0x805A, **parts):
        port = self.enter_context(Bench(firmware, **parts)).port
        self.ports[port] = SimpleNamespace(device=port, vid=0x2341, pid=pid, serial_number=serial)

    def _upload(self, project, port):
        self.upload(project, port)
        self.uploads.append(serial := self.ports.pop(port).serial_number)
        files = {
            str(p.relative_to(project / "src")): p.read_text() for p in project.glob("src/*/*")
        }
        virtual = ROOT / "firmware/tinyrads_firmware/ports/virtual/tinyrads_virtual.c"
        image = toolchain.build(files | {"port/virtual.c": virtual.read_text()})
        self.plug(
            serial.removeprefix("BOOT"),
            image,
            sense=self.sensors("model/tinyrads_vision.h" in files),
        )
