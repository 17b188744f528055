"""Renders a model as C. Nothing here writes a file: the result is names and their text."""

import functools
import re
import zlib
from importlib import metadata, resources
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from tinyrads_codegen import memory, protocol
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.kernels import net_context
from tinyrads_codegen.literals import c_array, c_float, c_string
from tinyrads_codegen.lstm.packing import lstm_context
from tinyrads_codegen.network import ADAM_EPSILON, PLACES, Floats, Network, Training
from tinyrads_codegen.sensors import Sensor

Files = dict[str, str]


@functools.cache
def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("tinyrads_codegen"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters.update(c_array=c_array, c_float=c_float, c_string=c_string)
    return jinja


def render_net(
    network: Network, training: Training, weights: Floats, ranges: Floats, trainable: bool = True
) -> Files:
    """The bare network."""
    return rendered("net", net_context(network, training, weights, ranges, trainable))


def render_model(contents: Contents) -> Files:
    """The whole detector, which compiles alone."""
    blueprint = contents.blueprint
    context = {
        "blueprint": blueprint,
        "settings": {name: contents.settings[name] for name in contents.settings.dtype.names or ()},
        "view": np.frombuffer(contents.view, np.uint8),
        "features": contents.features,
        "forecasts": bool(contents.lstm),
        "places": PLACES,
        "protocol": protocol,
    }
    if contents.lstm:
        lstm = lstm_context(contents.lstm, contents.weights) | {"unmixing": contents.unmixing}
        return rendered("lstm", lstm) | rendered("model", context)
    net = render_net(
        blueprint.network, blueprint.training, contents.weights, contents.ranges, contents.trainable
    )
    return net | rendered("model", context) | (_copied("vision") if blueprint.frames else {})


def render_firmware(contents: Contents, port: str, sensor: Sensor) -> Files:
    """Model, core and one port, by their paths in a project's `src/`."""
    context = {
        "contents": contents,
        "plan": memory.plan(contents),
        "protocol": protocol,
        "memory": memory,
        "epsilon": ADAM_EPSILON,
        "build": build_id(contents, sensor) if port == "nano33ble" else 0,
        "banner": f"{metadata.version('tinyrads')} {sensor.name} {contents.blueprint.network}",
    }
    return (
        within("model", render_model(contents))
        | within("core", _copied("core") | rendered("core", context))
        | within("port", _copied(f"ports/{port}") | sensor.files)
    )


def render_project(contents: Contents, sensor: Sensor, name: str = "tinyrads") -> Files:
    """A PlatformIO project, in which every name of ours starts with `name`."""
    files = within("src", render_firmware(contents, "nano33ble", sensor))
    files |= rendered("project", {"plan": memory.plan(contents), "sensor": sensor})
    return renamed(files, name)


def renamed(files: Files, name: str) -> Files:
    """With `name` in place of our prefix."""
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", name):
        raise TinyradsError(
            f"{name!r} cannot start a C name. Use up to 24 lower-case letters, digits and "
            "underscores, a letter first."
        )

    def prefixed(text: str) -> str:
        text = re.sub(r"\btinyrads(?=_|\.h\b)", name, text)
        return re.sub(r"\bTINYRADS_", f"{name.upper()}_", text)

    return {prefixed(path): prefixed(text) for path, text in files.items()}


def build_id(contents: Contents, sensor: Sensor) -> int:
    """Tells firmwares apart by their code, whatever weights each was built with."""
    sources = (
        render_model(contents.blank()) | _copied("core") | _copied("ports/nano33ble") | sensor.files
    )
    return zlib.crc32("".join(sources.values()).encode(), contents.fingerprint)


def rendered(folder: str, context: dict[str, Any]) -> Files:
    jinja = environment()
    return {
        found[1]: jinja.get_template(name).render(context)
        for name in jinja.list_templates()
        if (found := re.fullmatch(rf"{folder}/([^_].*)\.j2", name))
    }


def _copied(folder: str) -> Files:
    paths = resources.files("tinyrads_firmware").joinpath(folder).iterdir()
    return {path.name: path.read_text("utf-8") for path in sorted(paths, key=lambda p: p.name)}


def within(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": text for path, text in files.items()}
