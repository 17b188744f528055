"""Frames from images, videos and folders of them, one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from tinyrads.vision.grid import HEIGHT, WIDTH, Bytes
from tinyrads_codegen.errors import TinyradsError

IMAGES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
VIDEOS = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"})
MOST_PIXELS = 80_000_000


@dataclass(frozen=True)
class Shot:
    id: str  # the path within the folder; `clip.mp4#7` is the seventh frame of a video
    pixels: Bytes | None  # HEIGHT x WIDTH greys, or None if the file cannot be decoded
    size: tuple[int, int] = (WIDTH, HEIGHT)  # width and height before resizing


def is_frames(path: Path) -> bool:
    """Whether the path is an image or a video, or a folder with one somewhere in it."""
    return any(_files(path))


def read_frames(path: Path) -> Iterator[Shot]:
    """Every frame, in natural order: `2.png` comes before `10.png`."""
    if not path.exists():
        raise TinyradsError(f"{path} does not exist. Give an image, a video or a folder of them.")
    if not is_frames(path):
        raise TinyradsError(
            f"{path} holds no frames. Give images or videos whose names end in one of "
            f"{', '.join(sorted(IMAGES | VIDEOS))}."
        )
    for file in _files(path):
        name = file.name if file == path else file.relative_to(path).as_posix()
        if file.suffix.lower() in VIDEOS:
            yield from _video(file, name)
        else:
            yield read_shot(file, name)


def read_shot(file: Path | BinaryIO, name: str = "") -> Shot:
    """One image, turned as its EXIF data says."""
    try:
        with Image.open(file) as image:
            width, height = image.size
            if width * height > MOST_PIXELS:
                return Shot(name, None)
            image.draft("L", (2 * WIDTH, 2 * WIDTH))  # a JPEG then skips colour and fine detail
            drafted = image.size
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                grey = np.asarray(np.asarray(image) >> 8, np.uint8)
            else:
                grey = np.asarray(image.convert("L"))
            size = (width, height) if image.size == drafted else (height, width)
            return Shot(name, resized(grey), size)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return Shot(name, None)


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        if path.suffix.lower() in IMAGES | VIDEOS:
            yield path
        return
    try:
        entries = sorted(path.iterdir(), key=_natural)
    except OSError as error:
        raise TinyradsError(
            f"Cannot read {path}: {error.strerror}. Allow reading it, or move it away."
        ) from error
    for entry in entries:
        loops = entry.is_symlink() and any(
            entry.resolve() == parent.resolve() for parent in entry.absolute().parents
        )
        if not entry.name.startswith(".") and not loops:
            yield from _files(entry)


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], path.name


def _video(file: Path, name: str) -> Iterator[Shot]:
    capture = cv2.VideoCapture(str(file.absolute()), cv2.CAP_FFMPEG)
    try:
        for number in count(1):
            decoded, picture = capture.read()
            if not decoded:
                break
            grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
            yield Shot(f"{name}#{number}", resized(grey), (grey.shape[1], grey.shape[0]))
        if number == 1:
            yield Shot(name, None)
    finally:
        capture.release()


def resized(grey: Bytes) -> Bytes:
    """The whole picture as a frame, stretched if its sides are not as 4 to 3."""
    method = cv2.INTER_AREA if grey.shape[1] >= WIDTH else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, (WIDTH, HEIGHT), interpolation=method), np.uint8)
