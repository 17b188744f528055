"""The C front end gives the same bytes as NumPy, under ASan and UBSan."""

import re
import struct
import subprocess
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import pytest

from tinyrads.vision.disturb import disturb
from tinyrads.vision.embed import locate, see
from tinyrads.vision.grid import COLUMNS, HEIGHT, ROWS, WIDTH, V
from tinyrads.vision.learn import adapt, first_view, learn_reference
from tinyrads.vision.reading import read_frames
from tinyrads.vision.scene import Crate, Scene, Shadow, knocked
from tinyrads.vision.study import learn_scene
from tinyrads.vision.view import Fault, Sight, View
from tinyrads.vision.zone import tiled
from vision_helpers import cast_by, shifted, view_of

SOURCE = Path(str(files("tinyrads_firmware") / "vision"))
STRICT = ["-Wall", "-Wextra", "-Werror", "-Wdouble-promotion", "-Wconversion", "-pedantic"]
VIEW_BYTES = 4 * ROWS * COLUMNS


class Twin:
    def __init__(self, process):
        self.process = process

    def ask(self, command, word=0, payload=b"", answer=0):
        self.process.stdin.write(struct.pack("<cI", command, word) + payload)
        self.process.stdin.flush()
        return self.process.stdout.read(answer)

    def show(self, view):
        self.view = view
        self.ask(b"v", payload=view.to_bytes())

    def agrees(self, pixels):
        """Compare the sight and two boxes; return the sight."""
        sight = see(self.view, pixels)
        answer = self.ask(b"e", payload=pixels.tobytes(), answer=len(sight.to_bytes()))
        assert Sight.from_bytes(answer) == sight
        assert answer == sight.to_bytes()
        for tile in (int(np.argmax(list(sight.tiles))), 37):
            box = struct.unpack("<4h", self.ask(b"w", tile, answer=8))
            assert box == locate(self.view, sight, tile)
        return sight


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("vision") / "harness"
    sources = [Path(__file__).with_name("vision_harness.c"), *SOURCE.glob("*.c")]
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    command = ["cc", "-std=c99", "-O1", *STRICT, *checks, "-I", SOURCE, *sources, "-o", path]
    subprocess.run(command, check=True)
    return path


@pytest.fixture
def twin(program):
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Twin(process)
    assert process.returncode == 0


def test_fault_codes_match_the_header():
    header = (SOURCE / "tinyrads_vision.h").read_text()
    codes = {name: int(code) for name, code in re.findall(r"TINYRADS_FAULT_(\w+) = (\d+)", header)}
    assert codes == {fault.name: fault.value for fault in Fault if fault < 16}


@pytest.mark.native_cc
@pytest.mark.parametrize(
    ("layout", "ground"), [("curved", "summer"), ("converging", "dark"), ("diagonal", "snow")]
)
def test_sights_agree_on_busy_scenes(twin, layout, ground):
    scene, rng = Scene(0, layout, ground), np.random.default_rng(0)
    twin.show(view_of(scene))
    sights = []
    for n in range(60):
        things = [scene.person(rng, beside=rng.random() < 0.5) for _ in range(n % 8)]
        if n % 3 == 1 and things:
            things.append(cast_by(things[0], rng))
        if n % 3 == 0:
            things.append(Shadow(*rng.uniform([-3, -1, 0.2, 0.1], [3, 1, 3, 0.4])))
        if n % 5 == 0:
            things.append(Crate(rng.uniform(-3, 3), 0, rng.uniform(0, 230), rng.uniform(0.2, 4, 3)))
        sights.append(twin.agrees(knocked(scene.frame(rng, *things, shake=n / 3), rng)))
    for grey in range(40, 220, 30):
        twin.agrees(np.where(np.arange(WIDTH) < 150, np.uint8(grey), scene.frame(rng, shake=9)))
    assert any(sight.beside for sight in sights)
    assert max(len(sight.objects) for sight in sights) >= 3


@pytest.mark.native_cc
def test_every_fault_agrees(twin):
    scene, rng = Scene(), np.random.default_rng(0)
    twin.show(view_of(scene))
    frame = scene.frame(rng)
    frames = [np.full_like(frame, level) for level in (0, 128, 255)]
    frames += [frame // 6, Scene(1, "up").frame(rng), rng.integers(0, 256, frame.shape, np.uint8)]
    faults = {twin.agrees(pixels).fault for pixels in frames}
    twin.show(replace(twin.view, tiles=tiled(V >= 20)))
    faults.add(twin.agrees(shifted(frame, 0, 32)).fault)
    assert faults >= set(Fault) - {Fault.NONE, Fault.UNREADABLE, Fault.FROZEN}


@pytest.mark.native_cc
def test_any_view_is_safe_with_any_frame(twin):
    rng = np.random.default_rng(0)

    def blocks():
        small = rng.integers(0, 256, rng.integers(1, 90, 2), np.uint8)
        small = small if rng.random() < 0.5 else (small >> 7) * np.uint8(255)
        return cv2.resize(small, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)

    judged = 0
    for n in range(60):
        pixels, junk = blocks(), View.from_bytes(rng.bytes(VIEW_BYTES))
        view = replace(first_view(pixels, junk.tiles), slack=junk.slack >> n % 9, drift=junk.drift)
        twin.show(
            [view, view, junk, View.from_bytes(bytes([255 * (n % 8 > 3)]) * VIEW_BYTES)][n % 4]
        )
        twin.agrees(blocks())
        mixed = np.where(blocks() < 60, blocks(), pixels)
        judged += not twin.agrees(mixed).fault
        assert twin.ask(b"a", answer=VIEW_BYTES) == adapt(twin.view, mixed).to_bytes()
    assert judged >= 10


@pytest.mark.native_cc
def test_learning_and_adapting_agree(twin):
    scene, rng = Scene(2), np.random.default_rng(0)
    twin.show(view := view_of(Scene()))
    blank = np.zeros((HEIGHT, WIDTH), np.uint8)
    frames = [scene.frame(rng, scene.person(rng)) for _ in range(5)]
    for n, pixels in zip(
        [0, 0, 1, 2, 2, 3, 2**32 - 1], [blank, *frames[:2], blank, *frames[2:]], strict=True
    ):
        learned = learn_reference(view, pixels, n)
        assert (learned is None) == (pixels is blank)
        view = learned or view
        answer = twin.ask(b"l", n, pixels.tobytes(), 1 + VIEW_BYTES)
        assert answer == bytes([learned is not None]) + view.to_bytes()
    twin.show(view)
    for _ in range(20):
        twin.agrees(pixels := scene.frame(rng, scene.person(rng, beside=True), wet=1))
        twin.view = adapt(twin.view, pixels)
        assert twin.ask(b"a", answer=VIEW_BYTES) == twin.view.to_bytes()
    assert np.abs(twin.view.drift).max() >= 16


@pytest.mark.native_cc
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 2**32 - 1])
def test_disturbed_copies_agree(twin, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (HEIGHT, WIDTH), np.uint8)
    assert twin.ask(b"d", seed, pixels.tobytes(), pixels.size) == disturb(pixels, seed).tobytes()


@pytest.mark.native_cc
def test_sights_agree_on_real_frames(twin, shared_data):
    for scene in sorted((shared_data / "frames").iterdir()):
        training = [shot.pixels for shot in read_frames(scene / "train")]
        twin.show(learn_scene(training, scene / "zone.json", scene.name)[0])
        sights = [twin.agrees(shot.pixels) for shot in read_frames(scene)]
        assert any(sight.objects for sight in sights)
