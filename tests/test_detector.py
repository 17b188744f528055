import numpy as np
import pytest

from bench import Bench, lesson, rows, table_model
from tinyrads.boards import toolchain
from tinyrads.boards.virtual import firmware_image
from tinyrads.detector import UNSEEN, ThresholdRule
from tinyrads.options import Options
from tinyrads.training import fit


def awkward_rows(width):
    samples = rows(300, width, seed=5)
    for n, value in enumerate([np.nan, np.inf, -np.inf, 3e38, -1e20, 1e6, 0]):
        samples[n, n % width] = value
    return samples


@pytest.mark.parametrize("int8", [False, True])
def test_what_is_not_a_number_is_never_normal(int8):
    verdicts = table_model().detector.judge(awkward_rows(6)[:4], int8)
    assert (verdicts.scores == UNSEEN).all() and verdicts.alarms.all()
    assert verdicts.places[:3, 0].tolist() == [0, 1, 2]


def test_an_input_beyond_the_int8_range_goes_on_raising_the_score():
    samples = np.repeat(rows(1), 5, axis=0)
    samples[:, 2] += 10.0 ** np.arange(1, 6)
    verdicts = table_model().detector.judge(samples, int8=True)
    assert (np.diff(np.log10(verdicts.scores)) > 1.5).all()
    assert verdicts.alarms.all() and (verdicts.places[:, 0] == 2).all()


def test_the_threshold_keeps_the_rate_that_was_asked_for():
    rng, rule = np.random.default_rng(0), ThresholdRule(0.05)
    rates = [1 - rule(rng.random(99, np.float32)) for _ in range(2000)]
    assert 0.048 < np.mean(rates) < 0.052


def test_each_arithmetic_has_a_threshold_of_its_own():
    data = lesson(rows(4000))
    detector = fit(data, Options(epochs=3, false_alarm_rate=0.1)).detector
    assert detector.float_threshold != detector.int8_threshold
    for int8 in (False, True):
        assert 0.09 < detector.judge(data.calibration, int8).alarms.mean() <= 0.1


@pytest.mark.parametrize(
    ("width", "compiler", "trainable"),
    [(6, "zig", True), (2, None, True), (37, None, True), (37, None, False)],
)
def test_a_board_gives_the_hosts_verdicts(width, compiler, trainable):
    model = fit(lesson(rows(200, width)), Options(epochs=3, layers=(9, 9)))
    contents, samples = model.contents(trainable), awkward_rows(width)
    image = firmware_image(contents.blank(), toolchain.zig() if compiler else None)
    with Bench(image) as bench, bench.board() as board:
        board.load(contents)
        got = model.detector.from_board(board.score(samples, int8=True))
        for theirs, ours in zip(got, model.detector.judge(samples, int8=True), strict=True):
            np.testing.assert_array_equal(theirs, ours)
        if trainable:
            scores = board.score(samples, int8=False)["score"]
            np.testing.assert_allclose(scores, model.detector.judge(samples, False).scores, 1e-3)
