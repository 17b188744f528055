from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

import tinyrads
from bench import Bench, Meddler, lesson, rows, table_model
from tinyrads.boards.session import open_boards
from tinyrads.events import Epoch, unheard
from tinyrads.federation.averaging import AVERAGINGS
from tinyrads.federation.packing import pack, unpack
from tinyrads.federation.participants import HostParticipant, Task
from tinyrads.federation.rounds import Schedule, federate
from tinyrads.federation.summaries import Moments, merged_scaler
from tinyrads.fleet import SuppliedParticipant, enlisted
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads.vision.scene import Scene
from tinyrads_codegen.protocol import Region, State


def on_both(model, shares, schedule):
    """The outcome of one run on boards, and in NumPy."""
    detector, contents = model.detector, model.contents()
    with open_boards(f"virtual:{len(shares)}", contents.blank()) as boards:
        members = [SuppliedParticipant(b, contents, s) for b, s in zip(boards, shares, strict=True)]
        with enlisted(members):
            theirs = federate(members, detector.weights, schedule, unheard)
    hosts = [HostParticipant("host", detector, share) for share in shares]
    return theirs, federate(hosts, detector.weights, schedule, unheard)


@pytest.mark.parametrize(
    ("preset", "packed", "tolerance"),
    [(None, False, 1e-3), ("rads", False, 1e-3), (None, True, 0.05)],
)
def test_a_run_on_boards_matches_the_same_run_in_numpy(preset, packed, tolerance):
    model = table_model(epochs=0, preset=preset)
    shares = [rows(count, seed=count) for count in (530, 701, 600)]
    schedule = Schedule(model.detector.blueprint.training, epochs=10, packed=packed)
    theirs, ours = on_both(model, shares, schedule)
    moved = np.linalg.norm(ours.weights - model.detector.weights)
    assert np.linalg.norm(theirs.weights - ours.weights) < tolerance * moved
    np.testing.assert_allclose(theirs.losses, ours.losses, rtol=tolerance)


def test_plain_averaging_weighs_by_sample_count():
    detector = table_model(epochs=0, preset="rads").detector
    training, shares = detector.blueprint.training, [rows(1), rows(1, seed=1).repeat(3, axis=0)]
    task = Task(detector.weights, None, False, True, 0, 1, 0, training.rate)
    a, b = (HostParticipant("", detector, share).round(task).change for share in shares)
    hosts = [HostParticipant("", detector, share) for share in shares]
    outcome = federate(hosts, detector.weights, Schedule(training, 1, averaging="plain"), unheard)
    np.testing.assert_allclose(outcome.weights, detector.weights + (a + 3 * b) / 4, atol=1e-7)


def test_data_beyond_a_boards_ram_is_streamed():
    model = table_model(epochs=0)
    detector, samples, rate = model.detector, rows(9000), 0.01
    with Bench(model) as bench, bench.board() as board:
        room = board.hello.capacity
        assert 2 * room < len(samples)
        member = SuppliedParticipant(board, model.contents(), samples)
        member.enlist()
        update = member.round(Task(detector.weights, None, False, True, 0, 1, 8, rate))
    twin = HostParticipant("", detector, samples)
    for n, first in enumerate(range(0, len(samples), room)):
        twin.trainer.epoch(twin.rows[first : first + room], 8 ^ n, rate)
    np.testing.assert_allclose(detector.weights + update.change, twin.trainer.weights, atol=2e-3)


def test_packing_errs_by_half_a_step_at_most_and_a_board_packs_the_same():
    model, rng = table_model(), np.random.default_rng(0)
    weights = model.detector.weights
    with Bench(model) as bench, bench.board() as board:
        for scale in (0, 1e-6, 1, 1e20):
            board.load(model.contents())
            moved = weights + np.float32(scale) * rng.standard_normal(weights.size, np.float32)
            board.write(Region.WEIGHTS, moved.tobytes())
            change = moved - weights
            sent = unpack(pack(change), change.size)
            assert np.abs(sent - change).max() <= np.abs(change).max() / 13.8
            np.testing.assert_array_equal(unpack(board.pack(), change.size), sent)
            board.unpack(pack(change), weights + sent)  # raises unless they agree in every bit
        moved[70] = np.nan
        board.write(Region.WEIGHTS, moved.tobytes())
        assert np.isnan(unpack(board.pack(), moved.size)).any()


def test_a_round_of_the_published_network_takes_under_3000_bytes():
    data = lesson(rows(32, 100))
    start, used = fit(data, Options(preset="rads", epochs=0)), []
    wire = Meddler(lambda packet, toward_board: packet)

    def count(event):
        if isinstance(event, Epoch):
            used.append(wire.bytes)

    with Bench(start, wire=wire):
        fit(data, Options(start=start, epochs=21, boards=wire.port), count)
    assert 2000 < np.median(np.diff(used)) <= 3000


@pytest.mark.parametrize("name", ["median", "trimmed"])
def test_robust_averaging_is_not_moved_by_one_liar(name):
    changes = np.array([[1.0, 2], [1, 2], [1, 2], [-900, 900]])
    assert AVERAGINGS[name].combine(changes, [1, 1, 1, 1000]).tolist() == [1, 2]


def test_merged_moments_give_the_scaler_of_all_samples():
    parts = [rows(30) + 100, rows(300, seed=1) * 3]
    scaler = merged_scaler([Moments(len(part), part.mean(0), part.var(0)) for part in parts])
    scaled = scaler(np.concatenate(parts))
    np.testing.assert_allclose([scaled.mean(0), scaled.std(0) - 1], 0, atol=1e-4)


def test_boards_end_up_with_the_model(tmp_path):
    np.save(data := tmp_path / "rows.npy", rows())
    with Bench(table_model()) as a, Bench(table_model()) as b:
        model = tinyrads.train(data, start=table_model(), epochs=2, boards=f"{a.port},{b.port}")
        entries = tinyrads.list_boards(f"{a.port},{b.port}")
    assert [entry.model for entry in entries] == [tinyrads.inspect(model)["checksum"]] * 2
    assert model.history.losses.shape == (2, 2)


def gathered_run(start, sensors, **options):
    """Train on what boards gather; returns the model, and each board's next ticks and memory."""
    with ExitStack() as stack:
        benches = [stack.enter_context(Bench(start, sense=sense)) for sense in sensors]
        ports = ",".join(bench.port for bench in benches)
        model, results = tinyrads.train(start=start, boards=ports, **options), []
        for bench in benches:
            bench.reset()
            with bench.board() as board:
                board.confirm(Region.WEIGHTS, model.detector.weights.tobytes())
                results.append([board.tick() for _ in range(20)])
    return model, results


def test_boards_on_different_scenes_share_the_network_and_keep_their_own_view(track_model):
    def camera(scene):
        rng = np.random.default_rng(1)
        frames = cycle([scene.frame(rng).tobytes() for _ in range(17)])
        return lambda: next(frames)

    sensors = [camera(Scene(1, "across", "snow")), camera(Scene(2, "curved", "dark"))]
    model, results = gathered_run(track_model, sensors, gather=32, epochs=5)
    assert model.kind.view.to_bytes() == track_model.kind.view.to_bytes()
    assert not np.array_equal(model.detector.weights, track_model.detector.weights)
    assert {tick["state"] for ticks in results for tick in ticks} == {State.NORMAL}


def test_sensor_boards_merge_their_scaler_and_set_their_own_thresholds():
    parts = [rows(64, seed=1) * 10, rows(64, seed=2) * 30]
    sensors = [cycle(map(np.ndarray.tobytes, part)).__next__ for part in parts]
    model, results = gathered_run(table_model(), sensors, gather=64, epochs=20)
    np.testing.assert_allclose(model.detector.scaler.offset, np.mean(parts, (0, 1)), rtol=1e-5)
    low, high = sorted(float(ticks[0]["threshold"]) for ticks in results)
    assert 0 < low < high == pytest.approx(model.detector.int8_threshold)
    assert model.detector.judge(np.concatenate(parts), int8=True).alarms.mean() < 0.2


def test_a_board_without_room_to_pack_exchanges_exact_weights():
    data = lesson(rows(64, 128))
    model = fit(data, Options(preset="rads", layers=(64, 16, 64), epochs=0))
    options = Options(start=model, epochs=1, boards="virtual")
    packed, exact = (fit(data, o).detector.weights for o in (options, replace(options, exact=True)))
    assert np.array_equal(packed, exact) and not np.array_equal(exact, model.detector.weights)


def test_unlike_participants_learn_what_plain_averaging_does_not():
    rng = np.random.default_rng(0)
    clusters = [rows(400, 10, n) * rng.choice([-1, 1], 10).astype("f4") for n in range(4)]
    data = lesson(*clusters)
    detector = fit(data, Options(epochs=0, layers=(24, 24))).detector

    def error(averaging):
        hosts = [HostParticipant("", detector, share) for share in data.shares]
        schedule = Schedule(detector.blueprint.training, 60, averaging=averaging, packed=True)
        weights = federate(hosts, detector.weights, schedule, unheard).weights
        return replace(detector, weights=weights).judge(data.calibration, False).scores.mean()

    assert error("steady") < 0.7 * error("plain")
