"""A virtual board in this process, with a sensor fed from files and flash kept in one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tinyrads.boards.chip import PAGE, Chip, Flash, Peripherals, serve
from tinyrads.boards.cortex import FLASH_END
from tinyrads.boards.virtual import firmware_image, port_of, running
from tinyrads.files import PathLike, existing, write_atomically
from tinyrads.model import AnyModel, Model, load_for_board, save
from tinyrads.sequences.model import Forecaster
from tinyrads.starter import starter
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.memory import plan
from tinyrads_codegen.protocol import Light

_PRESS = 1.5  # seconds: long enough to start a lesson


class FlashFile(Flash):
    """The top of the flash, as an image in a file."""

    def __init__(self, path: Path, size: int) -> None:
        super().__init__()
        self.path, self.starts = path, range(FLASH_END - size, FLASH_END, PAGE)
        image = path.read_bytes() if path.exists() else b"\xff" * size
        if len(image) != size:
            raise TinyradsError(f"{path} is not the flash of this network. Give a new name.")
        self.pages = {at: image[n * PAGE : (n + 1) * PAGE] for n, at in enumerate(self.starts)}

    def program(self, address: int, data: bytes) -> bool:
        done = super().program(address, data)
        write_atomically(self.path, b"".join(self.pages[at] for at in self.starts))
        return done


class Simulation:
    def __init__(
        self,
        model: AnyModel | PathLike | None = None,
        *,
        feed: PathLike | None = None,
        flash: PathLike | None = None,
        show: Callable[[str], None] = lambda lights: None,
    ) -> None:
        """With no model, it runs an untrained one for frames. `show` hears changes of lights."""
        model = load_for_board(model) if model else starter()
        contents = model.contents()
        self.show, self.lights, self.pressed = show, -1, -_PRESS
        parts = Peripherals(
            show=self._show, button=lambda: time.monotonic() < self.pressed + _PRESS
        )
        if feed:
            readings = _over_and_over(model, existing(feed))
            next(_readings(model, Path(feed)))  # a file that cannot be read is refused now
            parts.sense = lambda: next(readings)
        if flash:
            parts.flash = FlashFile(Path(flash), 2 * plan(contents).slot)
        self.chip, self.port = Chip(firmware_image(contents), parts), parts.wire.port

    def press(self) -> None:
        """Hold the button down for long enough. Any thread may call this."""
        self.pressed = time.monotonic()

    def run(self) -> None:
        """For ever."""
        self.chip.run()

    def _show(self, lights: int) -> None:
        if lights != self.lights:
            self.lights = lights
            self.show(" ".join(str(light.name).lower() for light in Light(lights)))


@contextmanager
def simulated(model: Model | Forecaster, feed: Path) -> Iterator[str]:
    """The port of a `Simulation` in a process of its own, which never outlives this one."""
    # What can go wrong does so here, where the caller hears of it. The build is then cached.
    next(_readings(model, existing(feed)))
    firmware_image(model.contents())
    with ExitStack() as stack:
        with TemporaryDirectory() as folder:
            save(model, saved := Path(folder, "model"))
            port = port_of(stack.enter_context(running(__name__, saved, feed)))
        yield port


def _readings(model: Model | Forecaster, path: Path) -> Iterator[bytes | None]:
    if isinstance(model, Forecaster):
        return (row.tobytes() for row in model.readings(path))
    if model.detector.blueprint.frames:
        from tinyrads.vision.reading import read_frames

        return (None if s.pixels is None else s.pixels.tobytes() for s in read_frames(path))
    return (row.tobytes() for samples in model.kind.read(path) for row in samples.values)


def _over_and_over(model: Model | Forecaster, path: Path) -> Iterator[bytes | None]:
    while True:
        yield from _readings(model, path)


if __name__ == "__main__":
    serve(Simulation(sys.argv[1], feed=sys.argv[2]).chip)
