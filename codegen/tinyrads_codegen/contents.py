"""A model as a board holds it."""

import zlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.lstm.network import Lstm
from tinyrads_codegen.network import Blueprint, Floats, Network

FRAME_SHAPE = 240, 320
FRAME_BYTES = FRAME_SHAPE[0] * FRAME_SHAPE[1]


def settings_type(network: Network) -> np.dtype[np.void]:
    """`tinyrads_settings`: all that belongs to a model but its weights and its view."""
    return np.dtype(
        [
            ("offset", "<f4", (network.inputs,)),
            ("gain", "<f4", (network.inputs,)),
            ("ranges", "<f4", (2 * len(network.widths),)),
            ("float_threshold", "<f4"),
            ("int8_threshold", "<f4"),
            ("false_alarm_rate", "<f4"),
            ("margin", "<f4"),
            ("least_threshold", "<f4"),
            ("alarm_needs", "<u4"),
            ("alarm_window", "<u4"),
            ("alarm_release", "<f4"),
            ("adapt", "<u4"),
        ]
    )


def value_type(blueprint: Blueprint) -> np.dtype[Any]:
    """`tinyrads_value`: one unscaled feature."""
    return np.dtype("u1" if blueprint.frames else "<f4")


@dataclass(frozen=True)
class Contents:
    blueprint: Blueprint
    weights: Floats
    settings: NDArray[np.void]  # of `settings_type`, with no dimensions
    view: bytes
    features: tuple[str, ...]
    trainable: bool = True  # otherwise a board has the int8 weights alone, and cannot change them
    unmixing: Floats | None = None  # before an LSTM: a row for each scaled reading, then a bias

    @property
    def lstm(self) -> Lstm | None:
        """The network, if it forecasts an event and is no autoencoder."""
        network = self.blueprint.network
        return network if isinstance(network, Lstm) else None

    @property
    def ranges(self) -> Floats:
        return self.settings["ranges"].reshape(-1, 2)

    @property
    def parts(self) -> tuple[bytes, bytes, bytes]:
        """The regions WEIGHTS, SETTINGS and VIEW."""
        weights = self.weights.astype("<f4").tobytes() if self.trainable else b""
        return weights, self.settings.tobytes(), self.view

    @property
    def checksum(self) -> int:
        return zlib.crc32(b"".join(self.parts))

    @property
    def constants(self) -> bytes:
        """What a firmware holds beside its network, and cannot change."""
        return b"" if self.unmixing is None else self.unmixing.tobytes()

    @property
    def fingerprint(self) -> int:
        """Equal for all models that one firmware can hold."""
        fixed = b"" if self.trainable else self.weights.tobytes() + self.ranges.tobytes()
        return zlib.crc32(fixed + self.constants, self.blueprint.fingerprint)

    def blank(self) -> Self:
        """Contents with the same fingerprint, and as little else as can be."""
        if not self.trainable:
            return self
        settings = np.zeros_like(self.settings)
        settings["int8_threshold"] = settings["float_threshold"] = -1
        return replace(
            self,
            weights=np.zeros_like(self.weights),
            settings=settings,
            view=bytes(len(self.view)),
            features=("",) * len(self.features),
        )
