"""What a user should know about a run of training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tinyrads.detector import Detector
from tinyrads.federation.rounds import Diverged
from tinyrads.kinds.base import Lesson
from tinyrads.nn.layers import activations
from tinyrads_codegen.network import Activation, Floats

_NAMED = 20  # samples that were set aside, for each reason
_LEAP = 1  # times the size of the weights


def set_aside(lesson: Lesson) -> Iterator[str]:
    groups = defaultdict(list)
    for name, reason in lesson.set_aside.items():
        groups[reason].append(name)
    for reason, names in groups.items():
        rest = f" and {len(names) - _NAMED:,} more, which `inspect` lists" * (len(names) > _NAMED)
        yield f"Set aside ({reason}): {', '.join(names[:_NAMED])}{rest}."


def first_loss(detector: Detector, survey: Floats, shares: Sequence[Floats]) -> float:
    """A loss that sound training may show: one glitch in the data can dominate a short round."""
    x = detector.scaler(survey)
    untrained = np.square(detector.reconstruct(x, int8=False) - x, dtype=np.float64).sum(1).mean()
    ends = detector.scaler(np.array([end for s in shares for end in (s.min(0), s.max(0))]))
    return 0.5 * float(max(untrained, np.square(ends, dtype=np.float64).max()))


def dead_units(detector: Detector, before: Floats, samples: Floats) -> Iterator[str]:
    """Raises if the weights leapt and killed a whole layer, which then hides that they did."""
    network = detector.blueprint.network
    outputs = activations(network, detector.weights, detector.scaler(samples))[1:]
    leap = np.linalg.norm(detector.weights - before) / np.maximum(np.linalg.norm(before), 1)
    for n, (layer, output) in enumerate(zip(network.layers, outputs, strict=True), 1):
        dead = int((output.max(0) <= 0).sum()) if layer.activation is Activation.RELU else 0
        if dead == layer.outputs and leap > _LEAP:
            raise Diverged(
                f"Training diverged: the weights moved by {leap:.3g} times their size, and all of "
                f"hidden layer {n} died. No model was saved. Give a lower --rate."
            )
        if dead:
            yield (
                f"{dead} of the {layer.outputs} units of hidden layer {n} are dead: no training "
                "sample switches them on. Another --seed or wider --layers may learn more."
            )


def thin_support(detector: Detector, support: int) -> list[str]:
    rate = detector.rule.false_alarm_rate
    if (support + 1) * rate >= 1:
        return []
    return [
        f"The threshold rests on {support} normal samples that were not trained on: too few to "
        f"support a false-alarm rate of {rate:g}, which takes {np.ceil(1 / rate) - 1:.0f}. "
        "Give more normal data, or measure the rate with `tinyrads evaluate`."
    ]
