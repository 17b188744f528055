"""Every byte from the port is untrusted. TINYRADS_FUZZ sets the number of messages."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from bench import SANITIZERS, STRICT, table_model, write_files
from tinyrads.boards.link import frame, unframe
from tinyrads_codegen.protocol import Opcode, Status
from tinyrads_codegen.render import render_firmware
from tinyrads_codegen.sensors import Sensor

WORDS = [0, 0, 0, 1, 4, 4, 6, 16, 48, 64, 400, 1024, 1028, 19000, 2**31, 2**32 - 4, 0x7FC00000]


def message(rng, sequence):
    opcode = rng.choice([*Opcode, Opcode.WRITE, Opcode.WRITE, Opcode.APPLY, 0, 99])
    words = struct.pack("<5I", *rng.choice(WORDS, 5))[: rng.choice([0, 3, 4, 8, 20, 20, 20])]
    tail = rng.bytes(rng.choice([0, 4, 200, 224, 228, 400]))
    data = bytearray(frame(struct.pack("<HBB", sequence, opcode, rng.integers(8)) + words + tail))
    match rng.integers(12):
        case 0:
            return rng.bytes(rng.integers(600))
        case 1:
            return data[: rng.integers(len(data))]
        case 2:
            data[rng.integers(len(data))] = rng.integers(256)
    return data


@pytest.mark.native_cc
@pytest.mark.parametrize("build", ["table", "inference-only", "frames"])
def test_the_core_survives_any_bytes_and_goes_on_answering(tmp_path, track_model, build):
    model = track_model if build == "frames" else table_model()
    files = render_firmware(model.contents(build != "inference-only"), "virtual", Sensor("none"))
    write_files(tmp_path, files)
    sources = [name for name in files if name.endswith(".c") and not name.startswith("port/")]
    port = Path(__file__).with_name("native_port.c")
    subprocess.run(
        ["cc", *STRICT, *SANITIZERS, "-I.", port, *sources, "-lm"], cwd=tmp_path, check=True
    )

    rng, count = np.random.default_rng(0), int(os.environ.get("TINYRADS_FUZZ", 4000))
    stream = b"".join(message(rng, n % 0xFFFF) for n in range(count))
    last = struct.pack("<HBB", 0xFFFF, Opcode.HELLO, 0)
    done = subprocess.run(tmp_path / "a.out", input=stream + frame(last), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    replies = [unframe(part) for part in done.stdout.split(b"\0") if part]
    assert all(replies) and replies[-1].startswith(last)
    assert {Status.OK, Status.DAMAGED, Status.MALFORMED} <= {reply[3] for reply in replies}
    served = {reply[2] for reply in replies if reply[3] == Status.OK}
    assert len(served) >= (10 if build == "inference-only" else 15)
