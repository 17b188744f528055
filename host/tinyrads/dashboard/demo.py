"""The dashboard on two virtual boards, whose cameras see short generated stories."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tinyrads.dashboard.server import serve
from tinyrads.files import PathLike
from tinyrads.pictures import write_picture
from tinyrads.vision.grid import Bytes
from tinyrads.vision.scene import Crate, Person, Scene, Shadow


def serve_demo(folder: PathLike, **options: Any) -> None:
    """Serve the folder that `demo` has filled. The options are those of `serve`."""
    folder = Path(folder)
    serve(folder / "track.safetensors", folder=folder, feeds=draw_feeds(folder), **options)


def draw_feeds(folder: Path) -> list[Path]:
    scene, rng = Scene(), np.random.default_rng(1)
    feeds = {folder / "feeds/crossing": _crossing, folder / "feeds/crate": _crate}
    for feed, story in feeds.items():
        for n, frame in enumerate(story(scene, rng)):
            write_picture(feed / f"{n:03}.png", frame)
    return list(feeds)


def _crossing(scene: Scene, rng: np.random.Generator) -> Iterator[Bytes]:
    """A shadow passes. Then someone walks along the path, and crosses the track."""
    yield from (scene.frame(rng) for _ in range(12))
    yield from (scene.frame(rng, Shadow(along)) for along in np.linspace(-3, 3, 14).tolist())
    walk = np.vstack([np.linspace((-4, 4), (-1, 4), 10), np.linspace((-1, 3.8), (2, -4), 20)])
    for n, (along, aside) in enumerate(walk.tolist()):
        yield scene.frame(rng, Person(along, aside, grey=35, stride=(0.08, 0.22)[n % 2]))
    yield from (scene.frame(rng) for _ in range(14))


def _crate(scene: Scene, rng: np.random.Generator) -> Iterator[Bytes]:
    """A crate lies on the track for a while. Later the lens is covered."""
    yield from (scene.frame(rng) for _ in range(36))
    yield from (scene.frame(rng, Crate(-1.5, 0.3, grey=40)) for _ in range(14))
    yield from (scene.frame(rng) for _ in range(36))
    yield from (scene.frame(rng) // 32 for _ in range(10))
