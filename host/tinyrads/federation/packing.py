"""Changes of weights in four bits each: the reference for `tinyrads_exchange.c`.

A block of changes shares one step, stored as the top half of a float32. What rounding leaves
out is owed, and goes into the next change, so that nothing is lost for good.
"""

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.network import Floats
from tinyrads_codegen.protocol import BLOCK_WEIGHTS

BLOCK = np.dtype([("step", "<u2"), ("levels", "u1", BLOCK_WEIGHTS // 2)])


@np.errstate(all="ignore")
def pack(change: Floats) -> bytes:
    """A block with anything in it that is not finite gets a step that is not either."""
    rows = np.pad(change, (0, -len(change) % BLOCK_WEIGHTS)).reshape(-1, BLOCK_WEIGHTS)
    blocks = np.empty(len(rows), BLOCK)
    halves = (np.abs(rows).max(1) / np.float32(7)).view(np.uint32) >> 16
    blocks["step"] = np.minimum(halves + 1, 0x7FC0)  # rounded up; a NaN stays one
    levels = rows * (np.float32(1) / _steps(blocks)) + np.float32(8.5)
    nibbles = np.nan_to_num(levels, nan=8, posinf=8, neginf=8).astype(np.uint8)
    blocks["levels"] = nibbles[:, ::2] | nibbles[:, 1::2] << 4
    return blocks.tobytes()


@np.errstate(all="ignore")
def unpack(data: bytes, size: int) -> Floats:
    blocks = np.frombuffer(data, BLOCK)
    nibbles = np.stack([blocks["levels"] & 15, blocks["levels"] >> 4], axis=2)
    levels = nibbles.reshape(len(blocks), -1).astype(np.float32) - np.float32(8)
    return (levels * _steps(blocks)).ravel()[:size]


def halved(values: Floats) -> Floats:
    """Cut to the top 16 bits, in which a board keeps what it owes."""
    return (values.view(np.uint32) & np.uint32(0xFFFF0000)).view(np.float32)


def _steps(blocks: NDArray[np.void]) -> Floats:
    return (blocks["step"].astype(np.uint32) << 16).view(np.float32)[:, None]
