"""Commands that federate across hosts."""

import signal
from typing import Any

from click import argument, option

from tinyrads.cli.common import command, confirmer, progress, say, show, whole_numbers

_ADDRESS: dict[str, Any] = {
    "metavar": "HOST:PORT",
    "default": "127.0.0.1:9092",
    "show_default": True,
}
_CA = option("--ca", metavar="FILE", help="TLS: the authority that signed the run's certificate.")


@command("federate start.safetensors --gateways 2 --epochs 20 -o track.safetensors")
@argument("model")
@option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@option("--gateways", type=int, metavar="N", help="How many to wait for.  [all that are allowed]")
@option("--listen", **_ADDRESS, help="Beyond loopback, the next four options are needed.")
@_CA
@option("--cert", metavar="FILE", help="TLS: this host's certificate.")
@option("--key", metavar="FILE", help="TLS: its private key.")
@option("--allow", metavar="KEY.pub", multiple=True, help="A gateway's public key. Repeat it.")
@option("--epochs", type=int, help="Passes over the data. Each round takes some seconds.")
@option("--seed", type=int, default=0, help="The same seed gives the same model.")
@option("--rate", type=float, help="The learning rate.")
@option("--false-alarm-rate", type=float, metavar="R", help="Share of normal samples that alarm.")
@option("--alarm", metavar="K/N", callback=whole_numbers("/", 2), help="Streams: K of N raise it.")
@option("--averaging", default="steady", metavar="HOW", help="steady, plain, median or trimmed.")
@option("--exact", is_flag=True, help="Boards exchange float32 weights, not 4-bit changes.")
def federate(model: str, output: str, as_json: bool, **options: Any) -> None:
    """Train MODEL on the boards of several sites, each of which runs `tinyrads gateway`.

    Whoever reaches the port can run code on the gateways: keep it on a private network.
    """
    from tinyrads.flower import federating

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress() as listener:
        result = federating.federate(model, output, listener=listener, **options)
    _tell(result, output, as_json)


@command("gateway north.csv --boards virtual:2 --name north")
@argument("data", nargs=-1)
@option("--boards", metavar="virtual:N|auto|PORT,PORT", default="auto", show_default=True)
@option("--run", **_ADDRESS, help="Where it listens. Beyond loopback, --ca and --key are needed.")
@_CA
@option("--key", metavar="FILE", help="This gateway's private key, from ssh-keygen.")
@option("--name", metavar="NAME", help="Of this site, unlike any other's.  [the host's name]")
@option("--gather", type=int, metavar="N", help="No DATA: each board takes N samples of its own.")
@option("--contamination", type=float, default=0.0, metavar="R", help="Share of anomalies in DATA.")
@option("--zone", metavar="FILE", help="Frames: a LabelMe polygon or a mask image to watch.")
@option("-o", "--output", metavar="MODEL", help="Also write the finished model here.")
@option("--yes", is_flag=True, help="Flash boards that have another network, without asking.")
def gateway(
    data: tuple[str, ...], output: str | None, yes: bool, as_json: bool, **options: Any
) -> None:
    """Lend this site's boards to a run of `tinyrads federate`, until they have its model.

    They train on DATA, or else on what they gather. Only weights, sums and histograms leave.
    """
    from tinyrads.flower.gateway import gateway

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress() as listener:
        result = gateway(data, output, listener=listener, confirm=confirmer(yes), **options)
    _tell(result, output, as_json)


def _tell(model: Any, output: str | None, as_json: bool) -> None:
    say(f"Wrote {output}." if output else "The run is over.")
    if as_json:
        from tinyrads.inspecting import inspect

        show(inspect(model), as_json)
