"""Runs PlatformIO, with its telemetry and update checks off."""

import os
import subprocess
import sys
from pathlib import Path

from tinyrads.boards.errors import BoardError

_QUIET = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}


def build(project: Path) -> None:
    if log := _run(project):
        remedy = (
            "Mend the error below."
            if " error: " in log
            else "Its toolchain may be missing: PlatformIO downloads that on the first build, "
            "so connect to the internet and try again."
        )
        raise BoardError(f"The firmware in {project} did not build. {remedy}\n{log}")


def upload(project: Path, port: str) -> None:
    if log := _run(project, "--target", "upload", "--upload-port", port):
        raise BoardError(
            f"The upload to {port} failed. Press the board's reset button twice, and flash it "
            f"again. On Linux, stop ModemManager first.\n{log}"
        )


def _run(project: Path, *options: str) -> str:
    """The end of PlatformIO's output, if it failed."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "platformio", "run", "--project-dir", project, *options],
        env=os.environ | _QUIET,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    last = "\n".join(done.stdout.strip().splitlines()[-15:])
    return f"PlatformIO said:\n{last}" if done.returncode else ""
