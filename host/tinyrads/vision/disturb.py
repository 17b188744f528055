"""Training copies of a frame: the reference for `tinyrads_disturb.c`."""

import numpy as np

from tinyrads.nn.chance import mix
from tinyrads.vision.grid import Bytes

SHIFT = 4  # pixels
SHEAR = 6  # 256ths of a pixel for each row or column: two shears make a turn of 1.3 degrees
BEND = 64  # of the tone curve: 64 lifts or lowers the middle grey by 16 levels
GAINS = (192, 294)  # of 256
NOISE = 16  # the most that a pixel is changed, from end to end of the range


def disturb(pixels: Bytes, seed: int) -> Bytes:
    """The frame after a small knock to the camera, a change of exposure and sensor noise."""
    bits = mix(seed, np.arange(6 + pixels.size // 4))
    ranges = [(-256 * SHIFT, 256 * SHIFT)] * 2 + [(-SHEAR, SHEAR), (-BEND, BEND), GAINS, (0, NOISE)]
    across, down, shear, bend, gain, noise = (
        least + int(draw) % (most - least + 1)
        for draw, (least, most) in zip(bits[:6], ranges, strict=True)
    )
    moved = _slide(_slide(pixels, across, shear).T, down, -shear).T
    grey = np.arange(256, dtype=np.int32)
    curve = (grey + (bend * grey * (255 - grey) >> 16)) * gain >> 8
    grain = (bits[6:].astype("<u4").view(np.int8).astype(np.int16) * noise + 128) >> 8
    return np.asarray((curve.take(moved) + grain.reshape(pixels.shape)).clip(0, 255), np.uint8)


def _slide(lines: Bytes, shift: int, shear: int) -> Bytes:
    """Move each line along itself, by 256ths of a pixel, repeating its ends."""
    count, length = lines.shape
    offsets = shift + shear * (np.arange(count) - count // 2)
    margin = 2 * SHIFT + 1
    padded = np.pad(lines, ((0, 0), (margin, margin)), mode="edge").astype(np.uint16)
    windows = np.lib.stride_tricks.sliding_window_view(padded, length + 1, axis=1)
    taken = windows[np.arange(count), margin + (offsets >> 8)]
    part = (offsets & 255).astype(np.uint16)[:, None]
    return np.asarray((taken[:, :-1] * (256 - part) + taken[:, 1:] * part + 128) >> 8, np.uint8)
