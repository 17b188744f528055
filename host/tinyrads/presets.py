"""Published networks, with their exact settings."""

from dataclasses import dataclass

from tinyrads_codegen.network import Activation, Optimizer, Training


@dataclass(frozen=True)
class Preset:
    hidden: tuple[int, ...]
    activation: Activation
    training: Training


PRESETS = {
    # The Railway Anomaly Detection System of Celoria, Javeed, Elessawi and Lopez Jimenez.
    "rads": Preset(
        hidden=(10, 2, 10),
        activation=Activation.RELU,
        training=Training(Optimizer.MOMENTUM, rate=1e-4, momentum=0.2, batch=2),
    ),
}
