"""Renders an adversarial autoencoder as C, with its float weights in flash."""

from collections.abc import Mapping

from tinyrads_codegen import memory
from tinyrads_codegen.network import LEAK, Floats, Network
from tinyrads_codegen.render import Files, renamed, rendered, within

Part = tuple[Network, Floats]


def render_project(
    encoder: Part, decoder: Part, constants: Mapping[str, Floats], name: str
) -> Files:
    """A PlatformIO project, in which every name of ours starts with `name`."""
    whole = Network(encoder[0].layers + decoder[0].layers)
    hidden, code = max(whole.widths[1:-1]), decoder[0].inputs
    ram = 4 * (3 * whole.inputs + 2 * hidden + code)  # the state, and the sketch's sample
    flash = memory.CODE + 4 * (whole.size + sum(array.size for array in constants.values()))
    memory.check_room(whole, ram, flash)
    context = {
        "network": whole,
        "parts": {"encode": encoder, "decode": decoder},
        "constants": constants,
        "hidden": hidden,
        "code": code,
        "leak": LEAK,
    }
    files = within("src/model", rendered("aae/model", context))
    files |= within("src", rendered("aae/port", context))
    files |= rendered("project", {"plan": {"program": memory.FLASH}, "sensor": {"library": None}})
    return renamed(files, name)
