import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TOOLS = {"arm_gcc": "arm-none-eabi-gcc", "native_cc": "cc", "chromium": "chromium"}

for threads in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(threads, "1")
os.environ.setdefault("TINYRADS_CACHE", str(ROOT / ".tinyrads_cache"))
os.environ["PLATFORMIO_SETTING_ENABLE_TELEMETRY"] = "no"
os.environ["PLATFORMIO_DISABLE_UPGRADE_CHECK"] = "true"


def pytest_configure(config):
    for mark, tool in TOOLS.items():
        config.addinivalue_line("markers", f"{mark}: needs {tool}")


def lacking(what):
    """Skip for want of a tool, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def pytest_runtest_setup(item):
    for mark, tool in TOOLS.items():
        if item.get_closest_marker(mark) and not shutil.which(tool):
            lacking(tool)


@pytest.fixture(scope="session")
def shared_data():
    """Real data, which may not be redistributed, so lies beside the checkout if anywhere."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the evaluation data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def scene():
    from tinyrads.vision.scene import Scene

    return Scene()


@pytest.fixture(scope="session")
def track_model(scene, tmp_path_factory):
    """Trained on generated frames of `scene`."""
    import numpy as np

    import tinyrads
    from tinyrads.pictures import write_picture

    folder, rng = tmp_path_factory.mktemp("frames"), np.random.default_rng(0)
    for n in range(16):
        write_picture(folder / f"{n}.png", scene.frame(rng))
    return tinyrads.train(folder)


@pytest.fixture(scope="session")
def offline():
    """The start of a command that then runs in a network namespace of its own."""
    command = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        lacking("network namespaces")
    return command
