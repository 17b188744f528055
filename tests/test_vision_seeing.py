"""What the front end makes of generated scenes, before any network."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from tinyrads.kinds.frames import FLOOR, Frames
from tinyrads.vision.embed import locate, see
from tinyrads.vision.grid import CELL, HEIGHT, WIDTH, V, matrix
from tinyrads.vision.learn import DRIFT_SHARE, adapt, learn_reference
from tinyrads.vision.rails import find_bed
from tinyrads.vision.scene import GROUNDS, LAYOUTS, Crate, Person, Scene, Shadow, knocked
from tinyrads.vision.view import TILES, Fault, Sight, View
from tinyrads.vision.zone import tiled
from vision_helpers import cast_by, overlap, peak, shifted, view_of

SETTINGS = list(zip(LAYOUTS, [*GROUNDS, "dark", "summer"], strict=True))


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="module", params=SETTINGS, ids="-".join)
def setting(request):
    scene = Scene(0, *request.param)
    return scene, view_of(scene)


@pytest.fixture(scope="module")
def usual():
    scene = Scene()
    return scene, view_of(scene)


def alarms(setting, rng, things):
    """Of 20 frames, every other one knocked, how many pass the least threshold."""
    scene, view = setting
    frames = [scene.frame(rng, *things()) for _ in range(20)]
    return sum(peak(view, knocked(f, rng) if n % 2 else f) > FLOOR for n, f in enumerate(frames))


def test_the_empty_track_is_quiet(setting, rng):
    assert alarms(setting, rng, lambda: []) == 0


def test_people_on_the_track_stand_out(setting, rng):
    assert alarms(setting, rng, lambda: [setting[0].person(rng)]) == 20


def test_a_crate_of_30_centimetres_stands_out(setting, rng):
    def crate():
        spot = setting[0].person(rng)
        return [Crate(spot.along, spot.aside, spot.grey, (0.3, 0.3, 0.3))]

    assert alarms(setting, rng, crate) >= 19


def test_most_people_of_low_contrast_stand_out(setting, rng):
    scene, _ = setting
    faint = scene.tones.ballast * 0.65
    assert alarms(setting, rng, lambda: [replace(scene.person(rng), grey=faint)]) >= 14


def test_a_shadow_that_leaves_the_zone_does_not_take_its_person_along(setting, rng):
    def at_the_edge():
        person = replace(setting[0].person(rng), aside=rng.uniform(-2, -1.2))
        return [person, cast_by(person, rng)]

    assert alarms(setting, rng, at_the_edge) >= 18


def test_people_beside_the_track_are_told_apart(setting, rng):
    scene, view = setting
    sights = [see(view, scene.frame(rng, scene.person(rng, beside=True))) for _ in range(20)]
    assert sum(max(sight.tiles) > FLOOR for sight in sights) <= 2
    assert sum(sight.beside > 0 for sight in sights) >= 8


def test_a_bystander_does_not_excuse_a_trespasser(setting, rng):
    scene, _ = setting
    assert alarms(setting, rng, lambda: [scene.person(rng), scene.person(rng, True)]) == 20


def test_soft_shadows_seldom_count(setting, rng):
    assert alarms(setting, rng, lambda: [Shadow(rng.uniform(-2, 2), rng.uniform(0.9, 1.3))]) <= 3


def test_a_sheet_counts_where_a_shadow_as_dark_does_not(rng):
    scene = Scene(0, "up", "snow")
    view, grey = view_of(scene), 0.8 * scene.tones.ballast
    assert peak(view, scene.frame(rng, Crate(0, 0, grey, (3, 4.4, 0)))) > FLOOR
    assert peak(view, scene.frame(rng, Shadow(-1.5, 0, 3, 0.2, (-2.2, 2.2)))) < FLOOR


def test_a_tram_is_an_object_and_no_fault(usual, rng):
    scene, view = usual
    assert peak(view, scene.frame(rng, Crate(7, 0, 40, (12, 2.5, 3)))) > 2 * FLOOR


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ground", GROUNDS)
def test_the_bed_is_found_from_the_rails(layout, ground, rng):
    scene = Scene(3, layout, ground)
    assert overlap(find_bed(scene.frame(rng)), scene.zone) > 0.88


def test_the_bed_ends_at_a_wall(rng):
    scene = Scene(3, "across", "snow")
    picture, expected = scene.frame(rng), scene.zone
    picture[:, 230:], expected[:, 230:] = 40, False
    assert overlap(find_bed(picture), expected) > 0.9


def test_there_is_no_bed_without_a_pair_of_rails(rng):
    lawn = cv2.GaussianBlur(rng.integers(0, 256, (HEIGHT, WIDTH), np.uint8), (0, 0), 2)
    assert find_bed(lawn) is None
    lawn[120:123] = 20
    assert find_bed(lawn) is None
    assert find_bed(np.zeros_like(lawn)) is None


@pytest.mark.parametrize(("right", "down"), [(0, 0), (3, -5), (-6, 40), (10, -55)])
def test_the_zone_and_the_box_follow_the_camera(usual, rng, right, down):
    scene, view = usual
    person = Person(1, 0, 30)
    sight = see(view, shifted(scene.frame(rng, person, shake=0), right, down))
    assert matrix(sight.pose) @ (160, 120, 1) == pytest.approx((160 + right, 120 + down), abs=2)
    x, y, width, height = locate(view, sight, int(np.argmax(list(sight.tiles))))
    feet, head = (
        scene.pixel(person.along, person.aside, up) + np.array([right, down]) for up in (0, 1.75)
    )
    assert x < feet[0] < x + width < x + 8 * CELL
    assert (y, y + height) == pytest.approx((head[1], feet[1]), abs=2.5 * CELL)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda frame: frame // 40, Fault.DARK),
        (lambda frame: frame // 40 + 248, Fault.DAZZLED),
        (lambda frame: frame // 8 + 110, Fault.COVERED),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 16), Fault.LOST),
        (lambda frame: 255 - frame, Fault.LOST),
        (lambda frame: None, Fault.UNREADABLE),
    ],
)
def test_a_blind_camera_says_why(usual, rng, spoil, fault):
    scene, view = usual
    assert see(view, spoil(scene.frame(rng))).fault == fault


def test_a_zone_that_is_half_out_of_the_frame_is_a_fault(usual, rng):
    scene, view = usual
    low = replace(view, tiles=tiled(V >= 20))
    assert see(low, shifted(scene.frame(rng), 0, 32)).fault == Fault.TURNED


def test_a_camera_that_looks_elsewhere_or_is_partly_covered_is_never_quiet(usual, rng):
    scene, view = usual
    frames = [Scene(1, layout).frame(rng) for layout in ("up", "diagonal")]
    frames += [shifted(scene.frame(rng), 0, down) for down in (-150, 150)]
    for grey in range(0, 256, 15):
        frames.append(scene.frame(rng))
        frames[-1][:, 200:] = grey
    for sight in (see(view, pixels) for pixels in frames):
        assert sight.fault or max(sight.tiles) > FLOOR


def test_a_board_learns_its_own_scene(rng):
    scene, view = Scene(4, "diagonal"), Frames.starter()[0].view
    assert see(view, scene.frame(rng)).fault
    for n in range(8):
        view = learn_reference(view, scene.frame(rng), n)
    assert alarms((scene, view), rng, lambda: []) == 0
    assert alarms((scene, view), rng, lambda: [scene.person(rng)]) == 20


def day(scene, rng, frames, things):
    """From dawn to dusk, with rain that sets in and stays."""
    for time in np.linspace(0, 1, frames):
        daylight = 0.45 + 0.65 * np.sin(np.pi * time)
        yield time, scene.frame(rng, *things(time), daylight=daylight, wet=min(3 * time, 1.5))


def test_a_day_of_adapting_follows_the_rain_and_keeps_an_object_in_sight(usual, rng):
    scene, learned = usual
    view, crate = learned, Crate(1, 0.2, 50, (0.4, 0.4, 0.4))
    for time, pixels in day(scene, rng, 600, lambda time: [crate] * int(time > 0.4)):
        assert (peak(view, pixels) > FLOOR) == (time > 0.4)
        view = adapt(view, pixels)  # even in alarm, which no caller does
    wet = [scene.frame(rng, wet=1.5) for _ in range(10)]
    unrest = [sum(sum(see(v, pixels).tiles) for pixels in wet) for v in (view, learned)]
    assert unrest[0] < unrest[1] / 2


def test_an_object_that_fades_in_all_day_is_not_absorbed(usual, rng):
    scene, view = usual
    for time, pixels in day(scene, rng, 400, lambda time: []):
        pixels[145:165, 100:125] = pixels[145:165, 100:125] * (1 - 0.55 * time)
        view = adapt(view, pixels)
    assert peak(view, pixels) > FLOOR
    assert (np.abs(view.drift) // 4 <= view.reference // DRIFT_SHARE).all()


@pytest.mark.parametrize(
    "zone", [V < 99, V == 0, np.abs(V) < 9, np.eye(60, 80, dtype=bool)[::-1].cumsum(1) == 1]
)
def test_tiles_share_a_zone_equally(zone):
    tiles = tiled(zone)
    sizes = np.bincount(tiles[zone], minlength=TILES)
    assert len(sizes) == TILES and np.ptp(sizes) <= 1
    assert (tiles[~zone] >= TILES).all()


def test_views_and_sights_survive_their_bytes(usual, rng):
    scene, view = usual
    pixels = scene.frame(rng, Person(0, 0, 30), Person(2, -4, 30))
    sight = see(View.from_bytes(view.to_bytes()), pixels)
    assert sight.objects and sight.beside
    assert Sight.from_bytes(sight.to_bytes()) == sight == see(view, pixels)
