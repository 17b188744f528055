"""One site's part in a run: a SuperNode, and the boards behind it."""

import os
import select
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from tinyrads.events import Listener, Note, unheard
from tinyrads.files import PathLike, check_output, existing
from tinyrads.flower import pipe
from tinyrads.flower.endpoint import LOOPBACK, Endpoint
from tinyrads.flower.programs import Flower, flower
from tinyrads.flower.site import Site
from tinyrads.model import Model
from tinyrads.options import Options
from tinyrads_codegen.errors import TinyradsError

_POLL = 1.0  # seconds


def gateway(
    data: PathLike | Sequence[PathLike] = (),
    output: PathLike | None = None,
    *,
    boards: str = "auto",
    run: str = LOOPBACK,
    name: str | None = None,
    ca: PathLike | None = None,
    key: PathLike | None = None,
    gather: int | None = None,
    zone: PathLike | None = None,
    contamination: float = 0.0,
    confirm: Callable[[str], bool] = lambda question: False,
    listener: Listener = unheard,
) -> Model:
    """Lend boards to the run at `run`, for however long it takes to come and to finish.

    They train on `data`, or else on what they gather. Returns the model that they end with.
    """
    endpoint = Endpoint.parse(run, ca, {"--key": key})
    node_key = existing(key).absolute() if key else None
    paths = [existing(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]
    if gather is not None if paths else zone or contamination:
        raise TinyradsError(
            "Give --zone and --contamination only with DATA, --gather only without."
        )
    if output:
        check_output(Path(output), paths)
    options = Options(
        boards=boards, gather=gather, zone=zone, contamination=contamination, confirm=confirm
    )
    site = Site(name or socket.gethostname(), paths, options, listener)
    with flower(endpoint) as programs, pipe.listen(programs.pipe) as requests:
        listener(Note(f"Waiting for a run at {endpoint}."))
        told = None
        while not site.result:
            time.sleep(_POLL)
            if not endpoint.answers():
                continue
            with closing(site):
                reason = _attend(programs, node_key, requests, site)
            if not site.result and reason != told:
                told, remedy = reason, "If it lasts, check --ca, and that the run allows --key."
                listener(Note(f"Calling {endpoint} again. Flower says: {reason}. {remedy}"))
    if output:
        site.result.save(output)
    return site.result


def _attend(programs: Flower, key: Path | None, requests: socket.socket, site: Site) -> str:
    """Answer for as long as one SuperNode lasts; returns its last words."""
    with programs.supernode(key) as node:
        # The last reply is known to have arrived only when the run has gone.
        while node.running and not (site.result and not programs.endpoint.answers()):
            if select.select([requests], [], [], _POLL)[0]:
                pipe.serve(requests.accept()[0], site.answer)
            else:
                site.idle()
        return node.last_words()
