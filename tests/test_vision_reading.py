"""Images, videos, folders and zone files, as cameras and people make them."""

import base64
import json

import cv2
import numpy as np
import pytest
from PIL import Image

from tinyrads.vision import reading
from tinyrads.vision.grid import HEIGHT, WIDTH
from tinyrads.vision.reading import is_frames, read_frames
from tinyrads.vision.zone import read_zone
from tinyrads_codegen.errors import TinyradsError
from vision_helpers import overlap

RAMP = np.add.outer(np.linspace(0, 60, HEIGHT), np.linspace(20, 190, WIDTH)).astype(np.uint8)
BAND = np.zeros((HEIGHT, WIDTH), bool)
BAND[60:180, 40:] = True


def is_ramp(pixels):
    return pixels.shape == RAMP.shape and np.abs(pixels - RAMP.astype(int)).mean() < 3


def filmed(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480))
    for pixels in frames:
        writer.write(cv2.cvtColor(cv2.resize(pixels, (640, 480)), cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


@pytest.mark.parametrize(
    ("name", "mode", "size"),
    [
        ("a.png", "L", (320, 240)),
        ("a.PNG", "RGBA", (160, 120)),
        ("a.png", "P", (333, 777)),
        ("spår 1.JPG", "RGB", (2592, 1944)),
        ("a.jpeg", "CMYK", (640, 360)),
        ("a.BMP", "RGB", (176, 144)),
        ("a.tif", "L", (320, 240)),
        ("a.webp", "RGB", (320, 240)),
        ("a.pgm", "L", (320, 240)),
    ],
)
def test_any_image_becomes_a_grey_frame(tmp_path, name, mode, size):
    Image.fromarray(RAMP).resize(size).convert(mode).save(tmp_path / name)
    [shot] = read_frames(tmp_path / name)
    assert (shot.id, shot.size) == (name, size)
    assert is_ramp(shot.pixels)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert is_ramp(next(read_frames(tmp_path)).pixels)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    large = cv2.resize(RAMP, (2000, 1500))
    Image.fromarray(np.rot90(large, turns)).save(tmp_path / "a.jpg", exif=exif)
    [shot] = read_frames(tmp_path)
    assert is_ramp(shot.pixels) and shot.size == (2000, 1500)


def test_a_folder_is_read_in_natural_order_past_stray_files(tmp_path):
    (tmp_path / "day 2").mkdir()
    (tmp_path / "day 10.png").mkdir()
    names = ["2.png", "10.png", "day 2/B.png", "day 2/c.png", "day 10.png/a.png"]
    for name in names:
        Image.fromarray(RAMP).save(tmp_path / name)
    for stray in ("notes.txt", "Thumbs.db", "._2.png", "day 2/.DS_Store"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "day 2" / "loop").symlink_to(tmp_path)
    filmed(tmp_path / "film.AVI", [RAMP] * 2)
    assert [shot.id for shot in read_frames(tmp_path)] == [*names, "film.AVI#1", "film.AVI#2"]


def test_a_video_is_read_frame_by_frame(tmp_path):
    shots = list(read_frames(filmed(tmp_path / "a.avi", [RAMP, 255 - RAMP, RAMP])))
    assert [is_ramp(shot.pixels) for shot in shots] == [True, False, True]
    assert shots[0].size == (640, 480)


def test_what_cannot_be_decoded_is_a_shot_without_pixels(tmp_path, monkeypatch):
    for name in ("cut.jpg", "cut.png"):
        Image.fromarray(RAMP).save(tmp_path / name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-400])
    (tmp_path / "empty.bmp").touch()
    (tmp_path / "gone.png").symlink_to(tmp_path / "nowhere")
    (tmp_path / "text.mp4").write_text("no video")
    Image.fromarray(RAMP).resize((400, 400)).save(tmp_path / "vast.png")
    monkeypatch.setattr(reading, "MOST_PIXELS", 100_000)
    assert [shot.pixels for shot in read_frames(tmp_path)] == [None] * 6


def test_no_frames_is_an_error_that_names_the_place(tmp_path):
    (tmp_path / "table.csv").write_text("1,2")
    assert not is_frames(tmp_path)
    with pytest.raises(TinyradsError, match=f"{tmp_path} holds no frames.*png"):
        next(read_frames(tmp_path))
    with pytest.raises(TinyradsError, match="missing does not exist"):
        next(read_frames(tmp_path / "missing"))


def labelme(path, shapes, encoding="utf-8", **notes):
    notes = {"shapes": shapes, "imageWidth": 640, "imageHeight": 480, **notes}
    path.write_text(json.dumps(notes), encoding)
    return path


POLYGON = {"shape_type": "polygon", "points": [[80, 120], [640, 120], [640, 358.5], [80, 358.5]]}
HALVES = [
    {"shape_type": "rectangle", "points": [[300, 358], [80, 120]]},
    {"shape_type": "rectangle", "points": [[300, 120], [640, 358]]},
    {"shape_type": "line", "points": [[0, 0], [640, 0]]},
]


@pytest.mark.parametrize("shapes", [[POLYGON], HALVES])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_labelme_zone_is_scaled_to_the_frame(tmp_path, shapes, encoding):
    mask, frame = read_zone(labelme(tmp_path / "zone.JSON", shapes, encoding))
    assert overlap(mask, BAND) > 0.99 and frame is None


def test_a_labelme_zone_brings_the_frame_it_was_drawn_on(tmp_path):
    (tmp_path / "train").mkdir()
    Image.fromarray(RAMP).save(image := tmp_path / "train" / "a.png")
    for notes in (
        {"imagePath": "train\\a.png", "imageData": None},
        {"imagePath": "moved.png", "imageData": base64.b64encode(image.read_bytes()).decode()},
    ):
        assert is_ramp(read_zone(labelme(tmp_path / "zone.json", [POLYGON], **notes)).frame)


@pytest.mark.parametrize("white", [1, 38, 255])
def test_a_mask_image_is_a_zone(tmp_path, white):
    Image.fromarray(BAND.repeat(2, 0).repeat(2, 1) * np.uint8(white)).save(tmp_path / "zone.png")
    assert overlap(read_zone(tmp_path / "zone.png").mask, BAND) > 0.99


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "[" * 100_000,
        '{"shapes": []}',
        '{"shapes": [], "imageWidth": 0, "imageHeight": 0}',
        '{"shapes": [], "imageWidth": 9, "imageHeight": 9}',
        '{"shapes": [{"points": [[1, 2, 3]]}], "imageWidth": 9, "imageHeight": 9}',
        '{"shapes": [{"points": [[NaN, 0], [9, 0], [9, 9]]}], "imageWidth": 9, "imageHeight": 9}',
        '{"shapes": [{"points": [[0, 0], [1, 0], [1, 1]]}], "imageWidth": 90, "imageHeight": 90}',
    ],
    ids=len,
)
@pytest.mark.parametrize("name", ["zone.json", "zone.png"])
def test_a_bad_zone_file_gets_a_remedy(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(TinyradsError, match=f"{name}.*Give a LabelMe file"):
        read_zone(tmp_path / name)
