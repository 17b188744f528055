"""Runs a program until our standard input closes, then ends it and all that it started.

The input closes however our parent ends, so Flower's processes never outlive a command.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

_FAREWELL = 3.0  # seconds in which a SuperNode can tell its SuperLink that it leaves


def main(arguments: list[str]) -> int:
    program = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, start_new_session=True)

    def watch() -> None:
        os.read(0, 1)
        program.terminate()
        time.sleep(_FAREWELL)
        program.kill()

    threading.Thread(target=watch, daemon=True).start()
    status = program.wait()
    with suppress(ProcessLookupError):
        os.killpg(program.pid, signal.SIGKILL)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
