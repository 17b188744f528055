"""From tables to runs, windows and targets."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from tinyrads.kinds.base import Hints
from tinyrads.sequences.batches import Stretches, Windows
from tinyrads.sequences.log import hold_out
from tinyrads.sequences.reader import Reader
from tinyrads.sequences.targets import Question
from tinyrads_codegen.errors import TinyradsError

ROLES = Hints(unit="pump", time="at", event="broke")


@pytest.fixture
def study(tmp_path):
    def read(*files, hints=ROLES, heading="pump,at,broke,heat"):
        paths = [tmp_path / f"log{n}.csv" for n in range(len(files))]
        for path, rows in zip(paths, files, strict=True):
            path.write_text("\n".join([heading, *(",".join(map(str, row)) for row in rows)]))
        return Reader.study(paths, hints)

    return read


def life(unit, times, failures=()):
    return [(unit, t, int(t in failures), n % 7) for n, t in enumerate(times)]


def test_runs_restart_with_a_unit_a_gap_a_failure_and_a_missing_reading(study):
    rows = life("b", [1, 2, 3, 7, 8, 9, 10], [8]) + life("a", [5, 6, 7, 8])
    rows[8] = ("a", 6, 0, "")
    _, log, notes = study(rows[::-1])
    assert log.times.tolist() == [5, 6, 7, 8, 1, 2, 3, 7, 8, 9, 10]
    assert log.depths(log.values).tolist() == [0, -1, 0, 1, 0, 1, 2, 0, 1, 0, 1]
    assert any("1 gaps" in note for note in notes)


def test_a_unit_goes_on_from_one_file_to_the_next(study):
    _, log, _ = study(
        life("a 1", [3, 4]), life("a\N{NO-BREAK SPACE}1", [1, 2]) + life("b 1", [1, 2])
    )
    assert log.depths(log.values).tolist() == [0, 1, 2, 3, 0, 1]


def test_without_unit_and_time_a_file_is_a_unit_in_the_order_of_its_rows(study):
    _, log, _ = study([(5, 1), (3, 2), (4, 1)], [(9, 2), (1, 1)], hints=Hints(), heading="x,y")
    assert log.values[:, 0].tolist() == [5, 3, 4, 9, 1]
    assert log.depths(log.values).tolist() == [0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ("exactly", "expected"),
    [(False, "001110??" "0001" "00??"), (True, "001000??" "0000" "00??")],
)  # fmt: skip
def test_targets_look_ahead_in_time_and_leave_an_unknown_future_open(study, exactly, expected):
    repaired, after_a_gap = life("a", range(8), [4]), life("b", [0, 1, 2, 9], [9])
    _, log, _ = study(repaired + after_a_gap + life("c", range(4)))
    known, positive, _ = Question(2, exactly).targets(log)
    assert "".join(np.where(known, positive.astype(int).astype(str), "?")) == expected


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y"),
        *("%d-%b-%Y", '"%B %d, %Y"', "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M"),
    ],
)
def test_dates_in_the_usual_spellings(study, spelling):
    days = [0, 1, 2, 3, 4, 5, 12, 13]
    dates = [(datetime(2024, 2, 27) + timedelta(day)).strftime(spelling) for day in days]
    reader, log, _ = study(life("a", dates)[::-1])
    assert reader.step == 86400
    assert (log.times / 86400 - 19780).tolist() == days


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-31T00:00+01:00", "2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00"],
        ["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01"],
        [0.1, 0.21, 0.29, 0.4],
    ],
    ids=["summer time", "months", "jitter"],
)
def test_uneven_steps_are_no_gaps(study, times):
    _, log, _ = study(life("a", times))
    assert log.depths(log.values).tolist() == list(range(len(times)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (life("a", ["01/02/2024", "01/03/2024"]), 'row 1 has "01/02/2024".*day or month'),
        (life("a", ["13/02/2024", "02/14/2024"]), 'row 2 has "02/14/2024".*day or month'),
        (life("a", ["2024-02-28", "2024-02-29", "2024-02-30"]), 'row 3 has "2024-02-30"'),
        (life("a", ["2024-02-28", "2024-02-29", "March 1"]), 'row 3 has "March 1"'),
        (life("a", [1, 2, "", 4]), 'row 3 has ""'),
        (life("a", [1, 2, 3, 2]), 'row 2 and row 4 have the same "at"'),
        (life("a", [1, 2]) + life("", [3]), 'row 3 has no "pump"'),
        ([*life("a", [1, 2]), ("a", 3, 7, 1)], 'row 3 has the label "7"'),
        (life("a", [1]) + life("b", [1]), "has two rows"),
    ],
)
def test_what_is_unclear_is_refused_with_its_row(study, rows, message):
    with pytest.raises(TinyradsError, match=message) as error:
        study(rows)
    assert "log0.csv" in str(error.value)


@pytest.mark.parametrize("step", [1, 100])
def test_data_at_another_interval_is_refused(study, tmp_path, step):
    reader, _, _ = study(life("a", range(0, 50, 10)))
    study(life("a", range(0, 5 * step, step)))
    with pytest.raises(TinyradsError, match=f"{step} apart"):
        reader.read([tmp_path / "log0.csv"])


def test_a_time_is_an_age_only_if_units_start_new_and_end_apart(study):
    def counts_age(times):
        return study([row for n in range(6) for row in life(n, times(n))])[1].counts_age

    assert counts_age(lambda n: range(1, 5 + n))
    assert not counts_age(lambda n: range(1, 9))
    assert not counts_age(lambda n: range(100, 105 + n))


def test_validation_takes_whole_units_of_both_fates(study):
    _, log, _ = study([row for n in range(30) for row in life(n, range(4), [3] * (n < 10))])
    held = hold_out(log, log.events, np.random.default_rng(0)).reshape(30, 4)
    assert (held == held[:, :1]).all()
    assert (held[:10, 0].sum(), held[10:, 0].sum()) == (2, 4)


def test_windows_are_contiguous_with_two_negatives_for_each_positive(study):
    times = [*range(100), *range(110, 200)]
    _, log, _ = study([row for n in range(8) for row in life(n, times, [199])])
    x, targets = log.times[:, None].astype(np.float32), Question(15, False).targets(log)
    source = Windows(x, log.depths(x), targets, 10)
    batches = list(source.epoch(np.random.default_rng(0)))
    drawn = np.concatenate([batch.x[:, 0] for batch in batches], axis=1)
    labels = np.concatenate([batch.targets[0] for batch in batches])
    assert (np.diff(drawn, axis=0) == 1).all()
    assert np.array_equal(labels, drawn[-1] >= 184)
    assert (labels.sum(), len(labels)) == (128, 384)
    assert source.drawn == pytest.approx(256 / (8 * (190 - 18 - 16)))


def test_a_long_run_is_learned_in_stretches_that_follow_on(study):
    _, log, _ = study(life("a", range(3000), [2999]))
    x = 10 * log.times[:, None].astype(np.float32)
    source, end = Stretches(x, log.depths(x), Question(5, False).targets(log)), None
    batches = list(source.epoch(np.random.default_rng(0)))
    assert any(batch.goes_on for batch in batches)
    for batch in batches:
        times = np.rint(batch.x[:, 0] / 10)
        assert (np.diff(times, axis=0) == 1)[batch.counted[1:]].all()
        assert not batch.goes_on or (times[0] == end + 1)[batch.counted[0]].all()
        end = times[-1]


def test_backblaze_dates_and_gaps(shared_data):
    path = shared_data / "sequences/backblaze/smart_daily.csv"
    reader, log, notes = Reader.study([path], Hints(unit="serial_number", time="date"))
    assert (reader.step, len(log.names)) == (86400, 2085)
    assert any("121 gaps" in note for note in notes)
