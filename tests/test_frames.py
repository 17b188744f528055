"""From folders of frames to a detector, and to what it tells."""

import json
import tracemalloc

import cv2
import numpy as np
import pytest

from tinyrads.kinds import frames
from tinyrads.kinds.base import Hints
from tinyrads.kinds.frames import Frames
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads.vision import pictures
from tinyrads.vision.embed import see
from tinyrads.vision.scene import Crate, Person, Scene, Shadow
from tinyrads.vision.zone import cells_of
from tinyrads_codegen.errors import TinyradsError
from vision_helpers import overlap, saved, shifted

SCENE = Scene()
STATES = [[], [Shadow(-3, depth=0.45), Shadow(-1.5, depth=0.45)], [Shadow(2, -0.4, depth=0.45)]]


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.fixture
def few_copies(monkeypatch):
    monkeypatch.setattr(frames, "COPIES", 8)


def study(*paths, known=None, **hints):
    return Frames.study(paths, Hints(**hints), np.random.default_rng(0), known)


def values(kind, pictures):
    return kind.samples([""] * len(pictures), [see(kind.view, p) for p in pictures]).values


def told(model, path):
    """The columns for a path that holds one run of frames."""
    [samples] = model.kind.read(path)
    verdicts = model.detector.judge(samples.values, int8=True)
    return {"alarm": verdicts.alarms.tolist(), **model.kind.explain(samples, verdicts)}


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """Hard shadows recur in two places. Three people, a tram and two bad frames are mixed in."""
    rng = np.random.default_rng(0)
    pictures = [SCENE.frame(rng, *STATES[n % 3]) for n in range(42)]
    pictures[0] = SCENE.frame(rng, Crate(6, 0, 40, (12, 2.5, 3)))
    for n in (9, 10, 11):
        pictures[n] = SCENE.frame(rng, Person(n - 10, 0.5, 40))
    pictures[20] = pictures[20] // 50
    folder = saved(tmp_path_factory.mktemp("train"), pictures)
    (folder / "30.png").write_text("damaged")
    return study(folder)


@pytest.fixture(scope="module")
def model(lesson):
    return fit(lesson, Options())


def test_what_is_not_normal_is_set_aside_by_name(lesson):
    assert lesson.set_aside == {
        **dict.fromkeys(["0.png", "9.png", "10.png", "11.png"], "something is on the track"),
        "20.png": "fault: dark",
        "30.png": "fault: unreadable",
    }
    assert overlap(lesson.kind.view.zone, cells_of(SCENE.zone)) > 0.88


def test_every_seed_learns_the_shadows_that_the_mean_cannot(lesson, rng):
    states = STATES * 8
    empty = values(lesson.kind, [SCENE.frame(rng, *state) for state in states])
    people = values(lesson.kind, [SCENE.frame(rng, *state, SCENE.person(rng)) for state in states])
    beyond_the_mean = (empty - lesson.shares[0].mean(0)).max(1) / frames.UNIT
    for seed in range(4):
        detector = fit(lesson, Options(seed=seed)).detector
        assert detector.judge(empty, int8=True).alarms.sum() <= 1
        assert detector.judge(people, int8=True).alarms.sum() >= 23
        assert np.median(detector.judge(empty, int8=True).scores) < np.median(beyond_the_mean) / 2


def test_each_state_is_told_with_a_box_in_the_frames_own_pixels(model, tmp_path, rng):
    on, beside = Person(1, 0, 30), Person(-2, -3.9, 30)
    small = [SCENE.frame(rng), SCENE.frame(rng, on), SCENE.frame(rng, beside)]
    large = [cv2.resize(pixels, (960, 480)) for pixels in small]
    columns = told(model, saved(tmp_path, [*large, large[0] // 50]))
    assert columns["state"] == ("normal", "alarm", "beside", "fault")
    assert columns["alarm"] == [False, True, False, True]
    assert columns["fault"] == ("", "", "", "dark")
    boxes = list(zip(*(columns[side] for side in ("x", "y", "width", "height")), strict=True))
    assert boxes[0] == boxes[3] == (None,) * 4
    for box, person in zip(boxes[1:3], (on, beside), strict=True):
        x, y, width, height = box
        middle = SCENE.pixel(person.along, person.aside, 0.85) * (3, 2)
        assert (x + width / 2, y + height / 2) == pytest.approx(middle, abs=16)


def test_pictures_show_the_zone_and_the_box(model, rng):
    def coloured(picture, colour):
        return np.argwhere((np.abs(picture - np.array(colour)) < 30).all(2))[:, ::-1] / 2

    pixels = SCENE.frame(rng, Person(1, 0, 30))
    sight = see(model.kind.view, pixels)
    picture = model.kind.overlay(pixels, sight, True, int(np.argmax(list(sight.tiles))))
    red = coloured(picture, pictures.RED)
    assert red[red[:, 1] > 20].mean(0) == pytest.approx(SCENE.pixel(1, 0, 0.85), abs=10)
    for kind in (model.kind, Frames.load(*model.kind.dump())):
        green = kind.zone_picture().astype(int)[::2, ::2]
        assert overlap(green[..., 1] > green[..., 2] + 8, SCENE.zone) > 0.85
    assert model.kind.overlay(None, see(model.kind.view, None), True, 0).shape == picture.shape


def test_a_view_survives_the_model_file(model):
    assert Frames.load(*model.kind.dump()).view.to_bytes() == model.kind.view.to_bytes()


def test_a_zone_is_laid_on_the_frame_it_was_drawn_on(tmp_path, rng, few_copies):
    folder = saved(tmp_path / "a", [shifted(SCENE.frame(rng), 0, 30 * (n == 3)) for n in range(6)])
    shapes = [{"points": [[0, 125], [320, 125], [320, 165], [0, 165]]}]
    notes = {"shapes": shapes, "imageWidth": 320, "imageHeight": 240, "imagePath": "a/3.png"}
    (tmp_path / "zone.json").write_text(json.dumps(notes))
    view = study(folder, zone=tmp_path / "zone.json").kind.view
    on_the_rails, below_them = (SCENE.frame(rng, Crate(0, aside, 20)) for aside in (0, -2))
    assert see(view, on_the_rails).objects and not see(view, below_them).objects


def test_each_path_gets_its_share_and_a_known_view_is_kept(lesson, tmp_path, rng, few_copies):
    shaded = saved(tmp_path / "a", [SCENE.frame(rng, *STATES[1]) for _ in range(8)])
    clear = saved(tmp_path / "b", [SCENE.frame(rng) for _ in range(4)])
    again = study(shaded, clear, known=lesson.kind)
    assert again.kind.view is lesson.kind.view
    assert again.shares[0].max(1).min() > frames.FLOOR > again.shares[1].max()
    assert again.support == 3


def test_memory_does_not_grow_with_the_pictures(lesson, tmp_path, rng, few_copies, monkeypatch):
    monkeypatch.setattr(frames, "KEPT_FRAMES", 8)
    pictures, peaks = [SCENE.frame(rng) for _ in range(10)], []
    for times in (1, 10):
        folder = saved(tmp_path / str(times), pictures * times)
        tracemalloc.start()
        study(folder, known=lesson.kind)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 10 * pictures[0].nbytes


def test_mistakes_get_a_remedy(lesson, tmp_path, rng):
    noise = cv2.GaussianBlur(rng.integers(0, 256, (240, 320), np.uint8), (0, 0), 2)
    with pytest.raises(TinyradsError, match=r"no rails in .*lawn.*--zone"):
        study(lawn := saved(tmp_path / "lawn", [noise] * 5))
    with pytest.raises(TinyradsError, match=r"Only 1 of the frames in .*night.*at least 4"):
        study(saved(tmp_path / "night", [noise // 50] * 5 + [noise]))
    with pytest.raises(TinyradsError, match=r"frames in .*lawn do not show.*one camera position"):
        study(lawn, known=lesson.kind)
    with pytest.raises(TinyradsError, match="keeps its zone"):
        study(lawn, known=lesson.kind, zone=lawn / "0.png")


@pytest.mark.parametrize("name", ["snow", "thawed"])
def test_real_people_and_trams_are_caught_with_no_zone_given(shared_data, name):
    scene = shared_data / "frames" / name
    model = fit(study(scene / "train"), Options())
    for group, alarm in (("normal", False), ("people", True), ("tram", True)):
        runs = [run.values for run in model.kind.read(scene / "test" / group)]
        assert (model.detector.judge(np.vstack(runs), int8=True).alarms == alarm).all()
