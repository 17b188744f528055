"""The random choices of an epoch: pure functions of a seed, so that a board makes the same."""

import math

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.network import Floats, Training


def mix(seed: int, counters: NDArray[np.integer]) -> NDArray[np.uint32]:
    """32 random bits for each counter. The constants are Chris Wellons's lowbias32."""
    x = counters.astype(np.uint32) * np.uint32(0x9E3779B9) + np.uint32(seed)
    x ^= x >> 16
    x *= np.uint32(0x7FEB352D)
    x ^= x >> 15
    x *= np.uint32(0x846CA68B)
    x ^= x >> 16
    return x


def order(seed: int, count: int, batch: int) -> NDArray[np.int64]:
    """Every index below `count`, by a random start and stride, going on to a whole last batch."""
    start, stride = (int(bits) % count for bits in mix(~seed & 0xFFFFFFFF, np.arange(2)))
    while math.gcd(stride, count) != 1:
        stride += 1
    return (start + stride * np.arange(-(-count // batch) * batch)) % count


def disturb(clean: Floats, seed: int, first: int, training: Training) -> Floats:
    """Stretch samples and add bell-shaped noise. They start at number `first` of an epoch."""
    count, width = clean.shape
    counters = np.arange(first * (width + 1), (first + count) * (width + 1), dtype=np.uint32)
    bits = mix(seed, counters).reshape(count, width + 1)
    level = ((bits[:, :1] >> 24) ** training.skew).astype(np.float32)
    pull = ((bits[:, :1] & 0xFF) + (bits[:, :1] >> 8 & 0xFF)).astype(np.float32) - np.float32(255)
    pairs = (bits[:, 1:] & 0x00FF00FF) + (bits[:, 1:] >> 8 & 0x00FF00FF)
    sums = (pairs & 0xFFFF) + (pairs >> 16)
    noise = (sums.astype(np.float32) - np.float32(510)) * (level * training.noise_step)
    stretch = np.float32(1) + pull * (level * training.stretch_step)
    return np.asarray(clean * stretch + noise, np.float32)
