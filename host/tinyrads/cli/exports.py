"""Commands that take something out of a model, or out of data."""

from typing import Any

from click import argument, option

from tinyrads.cli.common import command, show, tabulate, with_driver


@command("export pump.safetensors -o pump.onnx")
@argument("model")
@option("-o", "--output", metavar="FILE", required=True, help="The ONNX file to write.")
@with_driver
def export(model: str, output: str, as_json: bool) -> None:
    """Write a detector as ONNX. Needs the extra `onnx`."""
    from tinyrads.export_onnx import export

    export(model, output)
    show({"output": output}, as_json)


@command("plot engines.safetensors fleet.csv -o plots/")
@argument("model")
@argument("data", required=False)
@option("-o", "--output", metavar="DIR", required=True, help="The folder for the pictures.")
def plot(model: str, data: str | None, output: str, as_json: bool) -> None:
    """Plot drivers' errors, machines' histories or an adversarial model's latent space."""
    from tinyrads import plotting

    show({"files": plotting.plot(model, output, data)}, as_json)


@command("features drivers/")
@argument("data")
def features(data: str, as_json: bool) -> None:
    """Give the features of trips as CSV: what a driver's autoencoder reads."""
    from tinyrads.trips.measuring import feature_table

    tabulate([feature_table(data)], as_json)


@command("sample parts.safetensors -o new.csv --count 500")
@argument("model")
@option("-o", "--output", metavar="FILE|DIR", required=True, help="CSV, or a folder of images.")
@option("--count", type=int, default=100, show_default=True)
@option("--seed", type=int, default=0)
def sample(model: str, output: str, as_json: bool, **options: Any) -> None:
    """Generate normal data from a model trained with --method aae."""
    from tinyrads.aae import model as adversarial

    show({"samples": len(adversarial.sample(model, output, **options)), "output": output}, as_json)
