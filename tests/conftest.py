import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TOOLS = {"arm_gcc": "arm-none-eabi-gcc", "native_cc": "cc"}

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
