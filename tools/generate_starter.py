"""PlatformIO runs this, in a Python of its own, before a build at the repository's root."""

import shutil
import subprocess

tinyrads = ["tinyrads"] if shutil.which("tinyrads") else ["uv", "run", "tinyrads"]
subprocess.run([*tinyrads, "generate", "--output", ".pio/starter"], check=True)
