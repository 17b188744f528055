"""Commands whose result is a web page."""

import sys
from collections.abc import Callable
from typing import Any

import click
from click import argument, option

from tinyrads.cli.common import command, progress, say, show, with_driver


def announcer(as_json: bool, browser: bool = True) -> Callable[[str], None]:
    """Tells the dashboard's address, and for someone at a terminal opens it."""

    def announce(url: str) -> None:
        if as_json:
            show({"url": url}, as_json)
        else:
            click.echo(url)
        say("The dashboard is at this address until you press Ctrl-C. Keep the address private.")
        if browser and sys.stdout.isatty():
            click.launch(url)

    return announce


@command("dashboard track.safetensors --board auto")
@argument("model", required=False)
@option("--board", metavar="auto|PORT,PORT", help="Connect to these boards at once.")
@option(
    "--feed", "feeds", metavar="DATA", multiple=True, help="Add a virtual board that sees this."
)
@option("--folder", metavar="DIR", default=".", help="The page reads and writes only here.  [.]")
@option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@option("--browser/--no-browser", default=True, help="Open the page.  [on a terminal]")
@with_driver
def dashboard(model: str | None, browser: bool, as_json: bool, **options: Any) -> None:
    """Watch, teach and load boards from a page on this machine, until stopped.

    The first line of output is the page's address.
    """
    from tinyrads.dashboard import serve

    serve(model, ready=announcer(as_json, browser), **options)


@command("report track.safetensors test/ -o report.html")
@argument("model")
@argument("data")
@option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write.")
@option("--labels", metavar="FILE", help="A table of id and label, or of one label a sample.")
@option("--label", metavar="COLUMN", help="The column of DATA that holds the labels.")
@option("--normal", metavar="FOLDER", multiple=True, help="Holds the normal samples.  [normal]")
@option("--training", metavar="DATA", help="Compare with its scores, not those that MODEL keeps.")
def report(model: str, data: str, output: str, as_json: bool, **options: Any) -> None:
    """Write one self-contained HTML file on how a model does on DATA.

    Labels are found as by `evaluate`. Without any, what needs them is left out.
    """
    from tinyrads.report import write_report

    with progress() as listener:
        result = write_report(model, data, output, listener=listener, **options)
    say(f"Wrote {output}.")
    if as_json:
        show(result, as_json)
