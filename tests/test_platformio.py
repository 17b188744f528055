"""The real PlatformIO, offline, on the stand-in platform."""

import configparser
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import tinyrads
from bench import Meddler, rows, table_model
from conftest import ROOT
from tinyrads import flashing
from tinyrads.boards import platformio
from tinyrads.boards.errors import BoardError
from usb import Usb

pytestmark = pytest.mark.arm_gcc
STANDIN = Path(__file__).parent / "standin"


def installed(folder, kind, name, version, **spec):
    """Make PlatformIO believe that it has installed this folder."""
    folder.mkdir(parents=True, exist_ok=True)
    spec = {"owner": None, "id": None, "name": name, "requirements": None, "uri": None} | spec
    manifest = {"name": name, "version": version}
    (folder / ("package.json" if kind == "tool" else "library.json")).write_text(
        json.dumps(manifest)
    )
    (folder / ".piopm").write_text(json.dumps({"type": kind, **manifest, "spec": spec}))


def settings(project):
    parser = configparser.ConfigParser()
    parser.read(project / "platformio.ini")
    return {
        key: value
        for name in ("env", "env:nano33ble")
        if name in parser
        for key, value in parser[name].items()
    }


def stock(project):
    """Put in the library that the project asks for."""
    wanted, shelf = settings(project).get("lib_deps"), project / ".pio/libdeps/nano33ble"
    if wanted and "=" in wanted:
        name, uri = wanted.split("=")
        installed(shelf / name, "library", name, "0.0.2", uri=uri)
        shutil.copy(STANDIN / f"libraries/{name}.h", shelf / name)
    elif wanted:
        owner, name, version = wanted.replace("@", "/").split("/")
        installed(shelf / name, "library", name, version, owner=owner)
        shutil.copy(STANDIN / "libraries/imu.h", shelf / name / f"{name}.h")


@pytest.fixture(autouse=True)
def core(tmp_path, monkeypatch, offline):
    """PlatformIO's own folder. All that runs PlatformIO does so offline."""
    core = tmp_path / "core"
    shutil.copytree(STANDIN / "platform", core / "platforms/nordicnrf52")
    shutil.copytree(STANDIN / "arduino", core / "platforms/nordicnrf52/arduino")
    installed(core / "packages/tool-scons", "tool", "tool-scons", "4.41101.0", owner="platformio")
    (core / "packages/tool-scons/scons.py").write_text("import SCons.Script\nSCons.Script.main()\n")
    monkeypatch.setenv("PLATFORMIO_CORE_DIR", str(core))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(command, **options):
        return subprocess.run([*offline, *command], **options)

    monkeypatch.setattr(
        platformio, "subprocess", SimpleNamespace(**vars(subprocess) | {"run": run})
    )
    return core


def check_build(project, environment="nano33ble"):
    build = project / ".pio/build" / environment
    objects = list(build.glob("src/model/*.o"))
    code = subprocess.check_output(["arm-none-eabi-objdump", "-dr", *objects], text=True)
    assert "vmul.f32" in code and "__aeabi_f" not in code and "vfma" not in code
    with (build / "program.elf").open("rb") as stream:
        sections = {s.name: s.data_size for s in ELFFile(stream).iter_sections()}
    assert sections[".bss"] + sections[".data"] < 190_000
    return subprocess.check_output(["arm-none-eabi-nm", build / "program.elf"], text=True)


def test_a_fresh_clone_builds_with_and_without_the_camera(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "tools", clone / "tools")
    shutil.copy(ROOT / "platformio.ini", clone)
    stock(clone)
    platformio.build(clone)
    assert " T tinyrads_sense" in check_build(clone)
    assert not platformio._run(clone, "-e", "bare")
    assert " W tinyrads_sense" in check_build(clone, "bare")
    assert settings(clone / ".pio/starter").items() <= settings(clone).items()


@pytest.mark.parametrize(
    "options",
    [
        {"sensor": "accelerometer-rev1", "name": "pump"},
        {"sensor": "accelerometer-rev2", "inference_only": True},
    ],
    ids=str,
)
def test_a_generated_project_builds_and_uploads(tmp_path, options):
    project = tmp_path / "project"
    tinyrads.generate(table_model(), project, **options)
    stock(project)
    platformio.upload(project, "the-port")
    assert f" T {options.get('name', 'tinyrads')}_sense" in check_build(project)
    assert (project / ".pio/uploaded").read_text() == "the-port"
    with pytest.raises(BoardError, match="upload to stuck failed"):
        platformio.upload(project, "stuck")


@pytest.mark.parametrize("family", ["forecaster", "adversarial"])
def test_the_projects_of_other_families_build(tmp_path, family):
    tinyrads.generate(ROOT / f"tests/stored/1/{family}.safetensors", tmp_path / "project")
    platformio.build(tmp_path / "project")
    assert " T tinyrads_score" in check_build(tmp_path / "project")


def test_our_optimization_wins_and_a_build_without_the_fpu_stops(tmp_path):
    project, sensor = tmp_path / "project", tmp_path / "mine.c"
    sensor.write_text(
        '#include "../core/tinyrads_port.h"\n#ifdef __OPTIMIZE_SIZE__\n#error -Os won\n#endif\n'
        "bool tinyrads_sense(tinyrads_value *reading) { return reading; }\n"
    )
    tinyrads.generate(table_model(), project, sensor=str(sensor))
    platformio.build(project)
    assert " T tinyrads_sense" in check_build(project)
    ini = project / "platformio.ini"
    ini.write_text(ini.read_text().replace("build_unflags", "; build_unflags"))
    with pytest.raises(BoardError, match="The FPU is off"):
        platformio.build(project)


def test_a_missing_toolchain_has_its_remedy(tmp_path, core):
    (core / "platforms/nordicnrf52/builder/main.py").write_text("raise SystemExit('no compiler')")
    tinyrads.generate(table_model(), tmp_path / "project")
    with pytest.raises(BoardError, match=r"toolchain may be missing.*connect to the internet"):
        platformio.build(tmp_path / "project")


@pytest.fixture
def usb(monkeypatch, tmp_path):
    with Usb(monkeypatch, tmp_path) as made:
        yield made


def models():
    return {entry.name: entry.model for entry in tinyrads.list_boards()}


def test_flash_uploads_only_where_it_must_and_follows_the_port(usb):
    usb.plug("A", table_model(seed=1))
    usb.plug("B", table_model(), wire=Meddler(lambda packet, toward_board: b""))  # another sketch
    usb.plug("BOOTC", table_model(), pid=0x005A)
    statuses = [entry.status for entry in tinyrads.list_boards()]
    assert statuses[0] == "ready" and "not answer" in statuses[1] and "bootloader" in statuses[2]

    done = tinyrads.flash(table_model())
    assert usb.uploads == ["B", "BOOTC"] and "over serial" in done["A"]
    assert models() == dict.fromkeys("ABC", tinyrads.inspect(table_model())["checksum"])

    assert "keeps the model" in tinyrads.flash(board="A")["A"]
    tinyrads.flash(table_model(seed=2), "b")
    assert len(usb.uploads) == 2
    assert models()["B"] == tinyrads.inspect(table_model(seed=2))["checksum"] != models()["A"]


def test_a_board_that_keeps_its_old_firmware_is_not_called_flashed(usb, monkeypatch):
    usb.plug("A", table_model())
    monkeypatch.setattr(platformio, "build", lambda project: None)
    monkeypatch.setattr(platformio, "upload", lambda project, port: None)
    monkeypatch.setattr(flashing, "RETURN", 0.5)
    with pytest.raises(BoardError, match="still runs its old firmware"):
        tinyrads.flash(table_model(), rebuild=True)


def test_training_offers_to_flash_a_board_with_another_network(usb, tmp_path):
    np.save(data := tmp_path / "rows.npy", rows())
    usb.plug("A", table_model())
    usb.plug("B", table_model(preset="rads", epochs=0))
    options = {"boards": "auto", "layers": (9, 9), "epochs": 2}
    with pytest.raises(BoardError, match="--yes"):
        tinyrads.train(data, **options)
    assert not usb.uploads
    model = tinyrads.train(data, confirm=lambda question: " B " in question, **options)
    assert usb.uploads == ["B"]
    assert models() == dict.fromkeys("AB", tinyrads.inspect(model)["checksum"])
