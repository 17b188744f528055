"""The Nano's sensor sources, run on a PC against stand-in libraries."""

import shutil
import subprocess
from pathlib import Path

import pytest

import tinyrads

STANDIN = Path(__file__).parent / "standin"

CAMERA = """
    assert(!tinyrads_sense(reading) && !tinyrads_sense(reading) && world.begun == 1);
    world.connected = true;
    world.millis += 5000;
    assert(tinyrads_sense(reading) && world.frames == 1);
    for (uint32_t pin : {8, 14, 15}) {
        world.stuck_pin = pin;
        uint32_t start = world.millis;
        assert(!tinyrads_sense(reading) && world.millis - start < 2000);
        world.stuck_pin = 0;
        world.millis += 5000;
        assert(tinyrads_sense(reading));
    }
    assert(world.ended == 3 && world.frames == 4);
    assert(NRF_TIMER4->TASKS_STOP && !NRF_WDT->TASKS_START);
"""
ACCELEROMETER = """
    assert(!tinyrads_sense(reading));
    world.connected = true;
    assert(tinyrads_sense(reading));
    const float expected[] = {0, 0, 1, 0.5f, 0, 0};
    for (int n = 0; n < 6; n++) {
        assert(fabsf(reading[n] - expected[n]) < 1e-5f);
    }
    world.connected = false;
    assert(!tinyrads_sense(reading) && world.millis < 2000);
"""
PROGRAM = """
#include <Arduino.h>
#include <assert.h>
#include <mbed.h>
#include <initializer_list>
#include "src/core/tinyrads_port.h"
World world;
Registers registers[6];
tinyrads_value reading[TINYRADS_READING];
int main() { %s }
"""


@pytest.mark.native_cc
@pytest.mark.parametrize(
    ("sensor", "header", "script"),
    [
        ("camera", "", CAMERA),
        ("accelerometer-rev1", "Arduino_LSM9DS1.h", ACCELEROMETER),
        ("accelerometer-rev2", "Arduino_BMI270_BMM150.h", ACCELEROMETER),
    ],
    ids=lambda value: value[:18],
)
def test_a_sensor_that_is_missing_or_comes_loose_never_hangs(tmp_path, sensor, header, script):
    tinyrads.generate(None, tmp_path, sensor=sensor)
    if header:
        shutil.copy(STANDIN / "libraries/imu.h", tmp_path / header)
    (tmp_path / "main.cpp").write_text(PROGRAM % script)
    includes = ["-I.", f"-I{STANDIN}/arduino", f"-I{STANDIN}/libraries"]
    source = f"src/port/tinyrads_{sensor.partition('-')[0]}.cpp"
    subprocess.run(["c++", "-std=gnu++14", *includes, "main.cpp", source], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out", timeout=60).returncode == 0
