"""What is learned of a scene, and what one frame shows: the structs of `tinyrads_vision.h`."""

import struct
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from tinyrads.vision.align import Aligner
from tinyrads.vision.grid import AROUND, COLUMNS, ROWS, STILL, Bytes, Ints, Mask, Pose

TILES = 100
OUTSIDE = 255  # in place of a tile's number
OBJECTS = 4  # objects on the track whose boxes a sight keeps

_SIGHT = struct.Struct(f"<{TILES}sBB2x6i{4 * (OBJECTS + 1)}s")


class Fault(IntEnum):
    """Why a frame cannot be judged."""

    NONE = 0
    DARK = 1
    DAZZLED = 2
    COVERED = 3  # no contrast
    LOST = 4  # the frame does not show the learned scene
    TURNED = 5  # too much of the zone is out of the frame
    UNREADABLE = 6
    FROZEN = 17  # found in a stream and not in one frame: a board has it as a tinyrads_trouble


class Box(NamedTuple):
    """In cells of the view. Right and bottom lie just outside, so all zeros is no box."""

    left: int
    top: int
    right: int
    bottom: int


NO_BOX = Box(0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class View:
    """Planes of ROWS x COLUMNS cells. The cached properties are what C keeps in its eye."""

    reference: Bytes  # the empty scene
    tiles: Bytes  # the zone: a tile's number, or OUTSIDE
    slack: Bytes  # grey levels by which an edge wavers
    drift: NDArray[np.int8]  # quarter grey levels that adaptation has added

    @classmethod
    def plain(cls, reference: Bytes, tiles: Bytes) -> Self:
        return cls(reference, tiles, np.zeros_like(reference), np.zeros(reference.shape, np.int8))

    def to_bytes(self) -> bytes:
        return b"".join(p.tobytes() for p in (self.reference, self.tiles, self.slack, self.drift))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        reference, tiles, slack, drift = np.frombuffer(data, np.uint8).reshape(4, ROWS, COLUMNS)
        return cls(reference, tiles, slack, drift.view(np.int8))

    @cached_property
    def zone(self) -> Mask:
        return self.tiles < TILES

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.reference)

    @cached_property
    def greys(self) -> Ints:
        """The reference with its drift."""
        return (self.reference.astype(np.int32) + (self.drift >> 2)).clip(0, 255)

    @cached_property
    def relief(self) -> tuple[Ints, Ints]:
        """How much darker, and how much lighter, the reference gets next to each cell."""
        least, most = cv2.erode(self.reference, AROUND), cv2.dilate(self.reference, AROUND)
        return (self.reference - least).astype(np.int32), (most - self.reference).astype(np.int32)


@dataclass(frozen=True)
class Sight:
    tiles: bytes = field(default=bytes(TILES), repr=False)  # how much is new in each tile
    fault: Fault = Fault.NONE  # if set, the tiles mean nothing
    beside: int = 0  # how many objects stand beside the track
    pose: Pose = STILL
    objects: tuple[Box, ...] = ()  # on the track, the strongest first
    bystander: Box = NO_BOX  # the strongest beside it

    def to_bytes(self) -> bytes:
        boxes = [*self.objects, *[NO_BOX] * (OBJECTS - len(self.objects)), self.bystander]
        return _SIGHT.pack(
            self.tiles, self.fault, self.beside, *self.pose, b"".join(map(bytes, boxes))
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tiles, fault, beside, *pose, boxes = _SIGHT.unpack(data)
        *objects, bystander = (Box(*box) for box in struct.iter_unpack("4B", boxes))
        return cls(tiles, Fault(fault), beside, tuple(pose), tuple(filter(any, objects)), bystander)
