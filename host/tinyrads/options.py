"""What a user can choose about training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tinyrads.aae.priors import Prior
from tinyrads.federation.averaging import AVERAGINGS
from tinyrads.files import PathLike
from tinyrads.kinds.base import Recipe
from tinyrads.model import Model
from tinyrads.presets import PRESETS
from tinyrads.streams import AlarmRule
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Network

MOST_EPOCHS = 100_000
MOST_LAYERS = 16
MOST_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class Options:
    """The options of `tinyrads train`. None leaves the choice to `start`, or else to the kind."""

    kind: str | None = None
    boards: str | None = None
    epochs: int | None = None
    seed: int = 0
    start: Model | PathLike | None = None  # --from
    preset: str | None = None
    layers: Sequence[int] | None = None
    rate: float | None = None
    false_alarm_rate: float | None = None
    contamination: float = 0.0
    zone: PathLike | None = None
    carry: Sequence[str] = ()
    alarm: tuple[int, int] | None = None  # k of n
    adapt: bool | None = None
    gather: int | None = None  # samples that each board takes from its own sensor; 0: the usual
    averaging: str = "steady"
    exact: bool = False  # boards exchange float32 weights, not packed changes
    method: str | None = None
    prior: Prior | str | None = None
    unit: str | None = None
    time: str | None = None
    event: str | None = None
    horizon: int | None = None
    exactly: bool = False  # the event comes at the horizon, not within it
    confirm: Callable[[str], bool] = lambda question: False  # asked before a board is flashed

    def __post_init__(self) -> None:
        layers = self.layers
        for wrong, remedy in (
            (not 0 <= (self.epochs or 0) <= MOST_EPOCHS, f"--epochs from 0 to {MOST_EPOCHS:,}"),
            (self.seed < 0, "a --seed of 0 or more"),
            (self.averaging not in AVERAGINGS, f"--averaging as one of {', '.join(AVERAGINGS)}"),
            (
                layers is not None and not (1 <= len(layers) <= MOST_LAYERS and min(layers) > 0),
                f"--layers as 1 to {MOST_LAYERS} sizes above 0",
            ),
            (self.rate is not None and not 0 < self.rate < 1e6, "a --rate above 0"),
            (
                self.false_alarm_rate is not None and not 0 < self.false_alarm_rate < 1,
                "--false-alarm-rate as a share between 0 and 1, such as 0.02",
            ),
            (not 0 <= self.contamination < 0.5, "--contamination as a share from 0 to below 0.5"),
            (self.start and (self.preset or layers), "--from without --preset and --layers"),
        ):
            if wrong:
                raise TinyradsError(f"That choice of options cannot work. Give {remedy}.")

    def recipe(self, default: Recipe) -> Recipe:
        """The default, with these choices in it."""
        blueprint, rule = default.blueprint, default.rule
        network, training = blueprint.network, blueprint.training
        if self.preset:
            if self.preset not in PRESETS:
                raise TinyradsError(
                    f"This data has no preset {self.preset!r}. Give {' or '.join(PRESETS)}."
                )
            preset = PRESETS[self.preset]
            network = Network.autoencoder(network.inputs, preset.hidden, preset.activation)
            training = preset.training
        if self.layers:
            activation = network.layers[0].activation
            network = Network.autoencoder(network.inputs, tuple(self.layers), activation)
        check_size(network)
        training = replace(training, rate=self.rate or training.rate)
        return replace(
            default,
            blueprint=replace(blueprint, network=network, training=training),
            rule=replace(rule, false_alarm_rate=self.false_alarm_rate or rule.false_alarm_rate),
            epochs=default.epochs if self.epochs is None else self.epochs,
        )

    def alarm_rule(self, default: AlarmRule) -> AlarmRule:
        needs, window = self.alarm or (default.needs, default.window)
        adapt = default.adapt if self.adapt is None else self.adapt
        return replace(default, needs=needs, window=window, adapt=adapt)


def check_size(network: Network) -> None:
    if network.size > MOST_WEIGHTS:
        raise TinyradsError(
            f"The network {network} has {network.size:,} weights, and the limit is "
            f"{MOST_WEIGHTS:,}. Give smaller --layers."
        )
