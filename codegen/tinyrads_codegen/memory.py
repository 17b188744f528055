"""Where everything goes on a Nano 33 BLE, settled before any C exists."""

from dataclasses import dataclass

from tinyrads_codegen import protocol
from tinyrads_codegen.contents import FRAME_BYTES, Contents, value_type
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.kernels import net_memory
from tinyrads_codegen.lstm.packing import lstm_memory
from tinyrads_codegen.network import Network

RAM = 188_000  # of 262,144: the rest is for the Arduino core, its libraries and its stacks
FLASH = 983_040  # above the bootloader
PAGE = 4096
SLOT_HEADER = 28

CODE = 160_000  # upper estimate: Arduino core, sensor library, firmware core, camera front end
_EYE_AND_VIEW = 45 * 1024  # the firmware fails to compile if they outgrow this
_CORE = protocol.REQUEST_BYTES + protocol.READ_BYTES + 768  # link buffers and small state
_MOST_SAMPLES = 4096


class DoesNotFit(TinyradsError):
    pass


@dataclass(frozen=True)
class Plan:
    ram: int  # static bytes, at most
    capacity: int  # samples held at a time
    packs: bool  # there is room to exchange changes in four bits
    slot: int  # bytes of flash for each of the two saved models
    program: int  # bytes of flash left for the firmware


def plan(contents: Contents) -> Plan:
    """Plan the firmware's memory, or refuse a model that does not fit."""
    blueprint = contents.blueprint
    network, batch = blueprint.network, blueprint.training.batch
    if contents.lstm:
        net = lstm_memory(contents.lstm)
    else:
        net = net_memory(network, blueprint.training, contents.trainable)
    sample = network.inputs * value_type(blueprint).itemsize
    rows = batch * (2 if blueprint.training.noise else 1) if contents.trainable else 0
    buffers = network.inputs * (4 * rows + 4 + 4 + 1 + 1)
    reading, seeing = (FRAME_BYTES, _EYE_AND_VIEW) if blueprint.frames else (sample, 0)
    fixed = net.state + buffers + contents.settings.nbytes + reading + seeing + _CORE
    fewest = max(2 * batch, 64 if blueprint.frames else 4) if contents.trainable else 1
    slot = -(-(SLOT_HEADER + sum(map(len, contents.parts))) // PAGE) * PAGE
    program = FLASH - max(2 * slot, 16 * PAGE)
    constants = contents.settings.nbytes + len(contents.view) + len(contents.constants)
    names = sum(len(name.encode(errors="replace")) + 8 for name in contents.features)
    remedy = ", or generate it with --inference-only" if contents.trainable else ""
    flash = CODE + net.flash + constants + names
    check_room(network, fixed + fewest * sample, flash, program, remedy)
    # The state of a packed exchange lies over the reading, which a round has no use for.
    exchange = max(0, 6 * network.size + protocol.packed_bytes(network.size) - reading)
    packs = contents.trainable and fixed + exchange + fewest * sample <= RAM
    fixed += exchange * packs
    capacity = min((RAM - fixed) // sample, _MOST_SAMPLES)
    return Plan(fixed + capacity * sample, capacity, packs, slot, program)


def check_room(
    network: Network, ram: int, flash: int, program: int = FLASH, remedy: str = ""
) -> None:
    """Refuse a network that needs these bytes, if a Nano has fewer."""
    for memory, needed, room in (("RAM", ram, RAM), ("flash", flash, program)):
        if needed > room:
            raise DoesNotFit(
                f"The network {network} does not fit a Nano 33 BLE: it needs {needed:,} bytes of "
                f"{memory}, {needed - room:,} more than the {room:,} there are. "
                f"Train a smaller one with --layers{remedy}."
            )


def fits(contents: Contents) -> bool:
    try:
        plan(contents)
    except DoesNotFit:
        return False
    return True
