"""Adam on the host, over the boards' combined change.

Adam scales each weight's step by that weight's own gradients. Boards with unlike samples scale
unlike, and the mean of their steps then leads somewhere else than their mean gradient does. So
boards get an epsilon that all but switches the scaling off, rounds are short, and the host
scales the combined change instead. Reddi et al. call this FedAdam.
"""

import numpy as np

from tinyrads.nn.optimizers import Adam
from tinyrads_codegen.network import Floats, Optimizer, Training

BOARD_EPSILON = 3.0
_ROUNDS = 400  # in a run, if there are steps enough
_FEWEST_ROUNDS = 100  # with fewer, the host's steps would not get far enough
_ROUND_STEPS = 3  # at least
_GAIN = 3.0  # of the host's rate over a board's: its gradients are less noisy
_MOMENTUM, _DECAY = 0.3, 0.99  # low, as boards add momentum of their own, and rounds are few


def rounds_an_epoch(training: Training, epochs: int, steps: int) -> int:
    """For boards that take at least `steps` in an epoch; 0 if such a run is not to be steered."""
    parts = max(1, min(round(_ROUNDS / max(epochs, 1)), steps // _ROUND_STEPS))
    return parts if training.optimizer is Optimizer.ADAM and parts * epochs >= _FEWEST_ROUNDS else 0


def steer(weights: Floats, moments: Floats, change: Floats, rounds: int, rate: float) -> Floats:
    """The weights after one more round than `rounds`. The moments are updated in place."""
    adam = Adam(weights.copy(), _MOMENTUM)
    adam.state, adam.steps, adam.decay, adam.epsilon = moments, rounds, _DECAY, 1e-12
    adam.step(np.negative(change), _GAIN * rate)
    return adam.weights
