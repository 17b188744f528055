"""The whole job, on a generated track scene and virtual boards."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tinyrads.events import Listener, Note, Step, unheard
from tinyrads.files import PathLike, check_output
from tinyrads.generating import generate
from tinyrads.pictures import write_picture
from tinyrads.scoring import score
from tinyrads.training import train
from tinyrads.vision.scene import Crate, Scene, Shadow

_TRAINING_FRAMES = 32


def demo(output: PathLike = "tinyrads-demo", listener: Listener = unheard) -> dict[str, Any]:
    """Leave frames, a model, its firmware and a picture in `output`; return what was seen."""
    folder = Path(output)
    check_output(folder, [], folder=True)
    listener(Note("The track scene is generated, and the boards are emulated."))
    listener(Step("Drawing the scene"))
    _draw(folder)
    model = folder / "track.safetensors"
    train(folder / "train", model, boards="virtual:4", listener=listener)
    generate(model, folder / "firmware")
    overlays = folder / "overlays"
    scores = score(
        model, folder / "test", int8=True, board="virtual", overlay=overlays, listener=listener
    )
    seen = dict(zip(scores["id"].tolist(), scores["state"].tolist(), strict=True))
    shown = {name.split("/")[0]: name for name in seen}.values()
    tiles = [np.asarray(cv2.imdecode(np.fromfile(overlays / name, np.uint8), 1)) for name in shown]
    sheet = np.vstack([np.hstack(tiles[first : first + 3]) for first in (0, 3)])
    write_picture(folder / "caught.png", sheet)
    return {
        "unseen_frames": seen,
        "model": model,
        "firmware": folder / "firmware",
        "picture": folder / "caught.png",
    }


def _draw(folder: Path) -> None:
    scene, rng = Scene(), np.random.default_rng(0)
    for n in range(_TRAINING_FRAMES):
        frame = scene.frame(rng, daylight=rng.uniform(0.85, 1.1))
        write_picture(folder / f"train/{n:02}.png", frame)
    for n in (1, 2):
        unseen = {
            "normal": scene.frame(rng),
            "shadow": scene.frame(rng, Shadow(rng.uniform(-2, 2))),
            "beside": scene.frame(rng, scene.person(rng, beside=True)),
            "person": scene.frame(rng, scene.person(rng)),
            "crate": scene.frame(rng, Crate(rng.uniform(-2, 2), rng.uniform(-1, 1), grey=40)),
            "covered": rng.integers(4, 9, frame.shape, np.uint8),
        }
        for name, frame in unseen.items():
            write_picture(folder / f"test/{name}/{n}.png", frame)
