import subprocess
from dataclasses import replace

import pytest

import tinyrads
from bench import SANITIZERS, STRICT, lesson, rows, table_model
from tinyrads import TinyradsError
from tinyrads.options import Options
from tinyrads.training import fit

NAMES = ['a"b\\', "*/ #error", "what??/", "größe\n", "tinyrads_x", "%s{{ 1 }}"]

PROGRAM = r"""
#include <stdio.h>
#include "pump.h"
#include "track.h"

static pump_detector pump;
static track_detector track;
static uint32_t dark[TRACK_READING / 4];

int main(void) {
    const float sample[PUMP_INPUTS] = {5, 5, 50, 5, 5, 5};
    pump_verdict verdict;
    track_event event;
    pump_start(&pump);
    pump_score(&pump, sample, &verdict);
    track_start(&track);
    int blind = track_watch(&track, (uint8_t *)dark, &event) == TRACK_STATE_FAULT;
    printf("%a|%d|%d", (double)verdict.score, verdict.alarm, blind);
    for (int n = 0; n < PUMP_INPUTS; n++) {
        printf("|%s", pump_feature_names[n]);
    }
}
"""


@pytest.mark.native_cc
@pytest.mark.parametrize("inference_only", [False, True])
def test_two_models_compile_alone_into_one_program(tmp_path, track_model, inference_only):
    pump = fit(lesson(rows(), names=NAMES), Options(epochs=30, layers=(5,)))
    for name, model in (("pump", pump), ("track", track_model)):
        tinyrads.generate(model, tmp_path / name, name=name, inference_only=inference_only)
    (tmp_path / "main.c").write_text(PROGRAM)
    includes = ["-Ipump/src/model", "-Itrack/src/model"]
    sources = ["main.c", *tmp_path.glob("*/src/model/*.c")]
    command = ["cc", *STRICT, *SANITIZERS, *includes, *sources, "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    score, alarm, blind, *names = subprocess.check_output(tmp_path / "a.out").decode().split("|")
    sample = rows(1) * 0 + 5
    sample[0, 2] = 50
    assert float.fromhex(score) == pump.detector.judge(sample, int8=True).scores[0]
    assert (alarm, blind, tuple(names)) == ("1", "1", pump.kind.features)
    assert names[:3] == NAMES[:3]


def test_the_same_model_gives_the_same_bytes(tmp_path):
    first, second = (tinyrads.generate(table_model(), tmp_path / name) for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_a_model_that_does_not_fit_is_refused_and_by_how_much(tmp_path):
    model = fit(lesson(rows()), Options(epochs=0, layers=(200, 200)))
    with pytest.raises(TinyradsError, match=r"bytes of RAM, [\d,]+ more than.*--inference-only"):
        tinyrads.generate(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert tinyrads.generate(model, tmp_path / "out", inference_only=True)


def test_generating_again_removes_its_own_leftovers_and_nothing_of_the_users(tmp_path, track_model):
    tinyrads.generate(track_model, tmp_path, sensor="none")
    own, settings = tmp_path / "src/mine.cpp", tmp_path / "platformio.ini"
    own.write_text("// mine")
    settings.write_text(edited := settings.read_text() + "upload_port = COM3\n")
    tinyrads.generate(table_model(), tmp_path)
    assert not list(tmp_path.rglob("*vision*"))
    assert (own.read_text(), settings.read_text()) == ("// mine", edited)
    with pytest.raises(TinyradsError, match=r"platformio\.ini holds changes of yours"):
        tinyrads.generate(track_model, tmp_path)
    assert settings.read_text() == edited and not list(tmp_path.rglob("*vision*"))


@pytest.mark.parametrize("name", ["", "9lives", "a b", "x;y", "../up"])
def test_a_prefix_must_be_a_c_name(tmp_path, name):
    with pytest.raises(TinyradsError, match="cannot start a C name"):
        tinyrads.generate(table_model(), tmp_path, name=name)


def test_new_weights_keep_the_fingerprint_unless_they_are_compiled_in():
    a, b = table_model(seed=0).contents(), table_model(seed=1).contents()
    assert a.fingerprint == b.fingerprint == a.blank().fingerprint
    assert replace(a, trainable=False).fingerprint != replace(b, trainable=False).fingerprint
