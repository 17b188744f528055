"""The ARM build with a camera or a sensor, a button and lights."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

import tinyrads
from bench import Bench, rows, table_model
from tinyrads.boards.chip import Chip, Flash, Peripherals
from tinyrads.boards.errors import BoardError
from tinyrads.boards.virtual import firmware_image
from tinyrads.pictures import write_picture
from tinyrads.starter import starter
from tinyrads.streams import AlarmRule
from tinyrads.vision.reading import read_frames
from tinyrads_codegen.protocol import Light, Region, State

NORMAL = Light.GREEN | Light.CLEAR_PIN
ALARM = Light.RED | Light.ALARM_PIN
FAULT = Light.RED | Light.BLUE | Light.ALARM_PIN
LEARNING = Light.BLUE


class Alone:
    """A board with no host, on a clock that moves a tenth of a second at each poll."""

    port = ""

    def __init__(self, model, sense, flash=None):
        self.now, self.held, self.sense, self.lights = 0.0, False, sense, []
        parts = Peripherals(
            wire=self,
            flash=flash or Flash(),
            sense=lambda: None if (reading := self.sense()) is None else reading.tobytes(),
            show=self.lights.append,
            button=lambda: self.held,
            clock=lambda: self.now,
        )
        self.chip = Chip(firmware_image(model.contents()), parts)
        self.chip.step()

    def receive(self, most):
        self.now += 0.101

    def send(self, data):
        raise AssertionError("a write that nobody asked for could block for ever")

    def run(self, ticks, sense=None):
        self.sense, first = sense or self.sense, len(self.lights)
        while len(self.lights) < first + ticks:
            self.chip.step()
        return self.lights[first:]

    def press(self, ticks=12):
        self.held = True
        self.run(ticks)
        self.held = False

    def learn(self):
        self.press()
        assert self.run(2)[-1] == LEARNING
        while self.run(1) == [LEARNING]:
            pass


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_it_alarms_on_two_of_three_and_clears_after_three_calm(track_model, scene, rng):
    empty, person = lambda: scene.frame(rng), lambda: scene.frame(rng, scene.person(rng))
    board = Alone(track_model, empty)
    assert board.run(3) == [NORMAL] * 3
    assert board.run(3, person) == [NORMAL | Light.RED, ALARM, ALARM]
    assert board.run(4, empty) == [ALARM, ALARM, NORMAL, NORMAL]


def test_a_missing_covered_or_frozen_camera_is_a_fault(track_model, scene, rng):
    board, still = Alone(track_model, lambda: None), scene.frame(rng)
    assert board.run(2) == [FAULT] * 2
    assert board.run(2, lambda: rng.integers(3, 9, still.shape, np.uint8)) == [FAULT] * 2
    assert board.run(6, lambda: still)[3:] == [NORMAL, FAULT, FAULT]
    assert board.run(1, lambda: scene.frame(rng)) == [NORMAL]


def test_the_button_teaches_a_new_board_its_scene_for_good(scene, rng):
    passers = [[scene.person(rng)] * (n % 8 == 7 and n > 40) for n in range(61)]
    flash, frames = Flash(), cycle([scene.frame(rng, *things) for things in passers])
    board = Alone(starter(), lambda: next(frames), flash)
    assert board.run(2) == [FAULT] * 2  # untrained
    board.press(ticks=3)
    assert LEARNING not in board.run(3)
    board.learn()
    restarted = Alone(starter(), lambda: scene.frame(rng), flash)
    assert restarted.run(10) == [NORMAL] * 10
    assert restarted.run(3, lambda: scene.frame(rng, scene.person(rng)))[-1] == ALARM


def test_a_sensor_board_learns_its_own_scale():
    readings = cycle(rows(2000) * 100)
    board = Alone(starter("accelerometer-rev1"), lambda: next(readings))
    board.learn()
    assert board.run(200).count(NORMAL) > 180
    assert board.run(1, lambda: next(readings) + np.float32([0, 900, 0, 0, 0, 0])) == [ALARM]
    assert board.run(1, lambda: np.full(6, np.nan, np.float32)) == [FAULT]


def test_a_lesson_with_a_covered_camera_keeps_the_old_model(track_model, scene, rng):
    flash = Flash()
    board = Alone(track_model, lambda: rng.integers(3, 9, (240, 320), np.uint8), flash)
    board.learn()
    assert not flash.pages and board.run(2, lambda: scene.frame(rng)) == [NORMAL] * 2


def streamed(model, frames):
    """What a board tells of these frames, as the host asks for each."""
    feed = iter(frames)
    with Bench(model) as bench, bench.board() as board:
        board.apply()  # from now on it takes no reading unasked
        bench.parts.sense = lambda: next(feed).tobytes()
        return [board.tick() for _ in frames]


def test_a_stream_on_the_host_is_the_boards_bit_for_bit(track_model, scene, rng, tmp_path):
    model = replace(track_model, alarm=AlarmRule(2, 4, adapt=True))
    frames = [scene.frame(rng, wet=n / 20) for n in range(20)]
    frames += [scene.frame(rng, *[scene.person(rng)] * int(n)) for n in "1001011000000"]
    frames += frames[-1:] * 5
    for n, frame in enumerate(frames):
        write_picture(tmp_path / f"{n:02}.png", frame)
    ours, ticks = tinyrads.score(model, tmp_path, stream=True), streamed(model, frames)
    assert [tick["verdict"]["score"] for tick in ticks] == ours["score"].tolist()
    assert [State(tick["state"]).name.lower() for tick in ticks] == ours["state"].tolist()
    assert 0 < ours["alarm"].sum() < 13 and ours["fault"][-1] == "frozen"


@pytest.mark.parametrize("name", ["snow", "thawed"])
def test_a_board_equals_numpy_on_real_frames(shared_data, name):
    model = tinyrads.train(shared_data / "frames" / name / "train")
    data = shared_data / "frames" / name / "test"
    ours, theirs = (tinyrads.score(model, data, int8=True, board=b) for b in (None, "virtual"))
    for heading in ours:
        np.testing.assert_array_equal(theirs[heading], ours[heading])


def test_watch_tells_each_change_and_where(track_model, scene, rng):
    person = scene.person(rng)
    with Bench(track_model) as bench:
        events = tinyrads.watch(board=bench.port)
        assert next(events)["fault"] == "no reading"
        bench.parts.sense = lambda: scene.frame(rng).tobytes()
        assert next(events)["state"] == "normal"
        bench.parts.sense = lambda: scene.frame(rng, person).tobytes()
        assert next(events)["state"] == "suspect"
        event = next(events)
        events.close()
    (x, y, width, height), waist = event["box"], scene.pixel(person.along, person.aside, 0.9)
    assert event["state"] == "alarm" and event["score"] > event["threshold"]
    assert x <= waist[0] <= x + width and y <= waist[1] <= y + height


def test_watch_names_the_columns():
    with Bench(table_model(), sense=np.float32([5, 5, 90, 5, 5, 5]).tobytes) as bench:
        (event,) = tinyrads.watch(table_model(), bench.port, count=1)
    assert event["why"][0] == table_model().kind.features[2]


def test_capture_adds_to_a_folder_that_train_reads(track_model, scene, rng, tmp_path):
    frame = scene.frame(rng)
    with Bench(track_model, sense=frame.tobytes) as bench:
        tinyrads.capture(tmp_path, bench.port)
        tinyrads.capture(tmp_path, bench.port, count=2)
        bench.parts.sense = lambda: None
        with pytest.raises(BoardError, match="no reading"):
            tinyrads.capture(tmp_path, bench.port)
    assert [(shot.pixels == frame).all() for shot in read_frames(tmp_path)] == [True] * 3


def test_capture_saves_readings_as_a_table(tmp_path):
    readings, path = cycle(rows(40)), tmp_path / "pump.csv"
    with Bench(table_model(), sense=lambda: next(readings).tobytes()) as bench:
        tinyrads.capture(path, bench.port, count=40)
        with pytest.raises(tinyrads.TinyradsError, match="new name"):
            tinyrads.capture(path, bench.port)
    saved = np.loadtxt(path, np.float32, delimiter=",", skiprows=1)
    assert sorted(saved.tolist()) == sorted(rows(40).tolist())


def test_gathered_samples_cannot_be_had_from_a_board():
    readings = cycle(rows())
    with Bench(table_model(), sense=lambda: next(readings).tobytes()) as bench:
        assert tinyrads.learn(bench.port, 32) == {bench.port: "learned from 32 samples"}
        with bench.board() as board:
            assert board.hello.gathered == 32
            for attempt in (lambda: board.read(Region.SAMPLES, 24), lambda: board.probe(0)):
                with pytest.raises(BoardError, match="stays on it"):
                    attempt()
