"""What a model holds."""

from dataclasses import asdict
from typing import Any

import numpy as np

from tinyrads.files import PathLike
from tinyrads.model import AnyModel, Model, load


def inspect(model: AnyModel | PathLike) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    model = load(model)
    if not isinstance(model, Model):
        return model.describe()
    detector, history = model.detector, model.history
    network, contents = detector.blueprint.network, model.contents()
    last = history.losses[-1].tolist() if len(history.losses) else []
    return {
        "kind": model.kind.name,
        "features": len(model.kind.features) if detector.blueprint.frames else model.kind.features,
        "network": str(network),
        "activations": [str(layer.activation) for layer in network.layers],
        "weights": network.size,
        "training": asdict(detector.blueprint.training),
        "epochs": len(history.losses),
        "samples": history.samples,
        "last_loss": [None if np.isnan(loss) else loss for loss in last],
        "set_aside": history.set_aside,
        "score": str(detector.blueprint.score),
        "threshold": {
            "float": detector.float_threshold,
            "int8": detector.int8_threshold,
            **asdict(detector.rule),
        },
        "alarm": asdict(model.alarm),
        "fingerprint": f"{contents.fingerprint:08x}",
        "checksum": f"{contents.checksum:08x}",
    }
