"""Puts a model on real boards, one after the other."""

import time
from collections.abc import Callable

from tinyrads.boards import discovery, platformio
from tinyrads.boards.board import Board, Hello
from tinyrads.boards.cache import cache_folder
from tinyrads.boards.discovery import Device
from tinyrads.boards.errors import BoardError, Foreign
from tinyrads.boards.session import GREETING, greet, is_virtual
from tinyrads.events import Listener, Note, Step, unheard
from tinyrads.files import PathLike
from tinyrads.generating import write_project
from tinyrads.model import AnyModel, Model, load_for_board
from tinyrads.starter import starter
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.render import build_id, render_project
from tinyrads_codegen.sensors import Sensor, find_sensor

RETURN = 30.0  # seconds for a board to come back after an upload


def flash(
    model: AnyModel | PathLike | None = None,
    board: str = "auto",
    *,
    sensor: str | None = None,
    rebuild: bool = False,
    listener: Listener = unheard,
) -> dict[str, str]:
    """Return what was done to each board. With no model, they get an untrained one."""
    if is_virtual(board):
        raise BoardError("A virtual board needs no flashing. Start one with `tinyrads simulate`.")
    contents = (load_for_board(model) if model else starter(sensor)).contents()
    done = {}
    for device in discovery.devices(board):
        hello = _hello(device)
        if hello and not (model or sensor or rebuild):  # it may hold what it learned by itself
            done[device.name] = (
                "keeps the model that it has; give a MODEL, or --rebuild to erase it"
            )
            continue
        chosen = _sensor(sensor, contents, hello)
        ready = hello and (
            hello.build == build_id(contents, chosen)
            if sensor
            else hello.fingerprint == contents.fingerprint
        )
        upload = rebuild or not ready
        with _upload(device, contents, chosen, listener) if upload else greet(device) as session:
            session.install(contents)
            what = f"firmware with sensor {chosen.name}" if upload else "the model, over serial"
            done[session.name] = f"sent {what}; it is on {session.port}"
    return done


def offer_flash(
    model: Model, choice: str, confirm: Callable[[str], bool], listener: Listener
) -> None:
    """Flash each board that cannot train this model, if the user agrees."""
    contents = model.contents(trainable=True)
    for device in discovery.devices(choice):
        if not device.serial and not device.bootloader:
            continue  # no Nano on USB
        hello = _hello(device)
        if hello and hello.fingerprint == contents.fingerprint:
            continue
        now = f"runs {hello.network}" if hello else "does not run tinyrads"
        wanted = f"the network {contents.blueprint.network}"
        listener(Note(f"{device.name} {now}."))
        if not confirm(f"Replace all on {device.name} with {wanted}?"):
            raise BoardError(
                f"The board at {device.port} {now}, and training needs {wanted}. "
                "Add --yes to flash it, or leave it out of --boards."
            )
        _upload(device, contents, _sensor(None, contents, hello), listener).close()
        listener(Note(f"Flashed {device.name}."))


def _hello(device: Device) -> Hello | None:
    """None, unless it runs a firmware that we can speak to."""
    if device.bootloader:
        return None
    try:
        with greet(device, GREETING) as board:
            return board.hello
    except Foreign:
        return None


def _sensor(choice: str | None, contents: Contents, hello: Hello | None) -> Sensor:
    """With no choice, a board keeps its accelerometer for as long as the model suits it."""
    suits = hello and hello.inputs == contents.blueprint.network.inputs
    if not choice and hello and suits and hello.sensor.startswith("accelerometer"):
        choice = hello.sensor
    return find_sensor(choice, contents.blueprint)


def _upload(device: Device, contents: Contents, sensor: Sensor, listener: Listener) -> Board:
    project = cache_folder(f"projects/{sensor.name}")
    write_project(project, render_project(contents, sensor))
    listener(Step("Building the firmware"))
    platformio.build(project)
    listener(Step("Uploading"))
    others = {other.name for other in discovery.nanos() if other.port != device.port}
    platformio.upload(project, device.port)
    return _returned(device, others, build_id(contents, sensor))


def _returned(device: Device, others: set[str], build: int) -> Board:
    """Wait for the board. Its port may change, and its bootloader has another serial number."""
    deadline, trouble = time.monotonic() + RETURN, "It is not on USB."
    while time.monotonic() < deadline:
        on_usb = device.serial or device.bootloader
        for found in discovery.nanos() if on_usb else [device]:
            if found.name in others:
                continue
            try:
                board = greet(found, GREETING)
            except BoardError as error:
                trouble = str(error)
                continue
            if board.hello.build == build:
                return board
            board.close()
            trouble = "It still runs its old firmware."
        time.sleep(0.2)
    raise BoardError(
        f"The board from {device.port} did not come back with the new firmware. {trouble} "
        "Press its reset button twice, and flash it again."
    )
