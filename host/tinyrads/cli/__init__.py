"""The command line. Commands import what they need when they run, so that --help is quick."""

import os
import sys

import click

from tinyrads.cli import boards, exports, firmware, models, pages, sites
from tinyrads.cli.common import say
from tinyrads_codegen.errors import TinyradsError


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Try `tinyrads demo` first. It needs no board and no data.",
)
@click.version_option(package_name="tinyrads")
def tinyrads() -> None:
    """Anomaly detection that learns on the microcontroller."""


for module in (models, exports, firmware, boards, pages, sites):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            tinyrads.add_command(command)


def main() -> None:
    # Our matrices are small: more threads only get in each other's way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        tinyrads.main(standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        say("Stopped.")
        sys.exit(130)
    except TinyradsError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"Error: {place}{error.strerror or error}.")
        sys.exit(1)
