"""The published autoencoder: stacked, pretrained a layer at a time, then tuned as a whole."""

from dataclasses import replace

import numpy as np

from tinyrads.detector import Detector, Scaler, ThresholdRule
from tinyrads.federation.rounds import Diverged
from tinyrads.kinds.base import Recipe
from tinyrads.nn.layers import activations, initial_weights
from tinyrads.nn.trainer import Trainer
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import (
    Activation,
    Blueprint,
    Floats,
    Network,
    Optimizer,
    Score,
    Training,
)

METHODS = {"published": Activation.SIGMOID, "published-relu": Activation.RELU}
WORST = 15 / 200  # of the training trips set the threshold

_RATES = {Activation.SIGMOID: 6e-3, Activation.RELU: 2e-4}
_FIRST_MOMENTUM = 0.5
_LEAST_VARIANCE = 0.05
_BLOWN_UP = 1e3  # times the loss of answering zero


def recipe(method: str, rows: Floats) -> Recipe:
    activation = METHODS[method]
    network = Network.autoencoder(rows.shape[1], (16, 8, 16), activation)
    training = Training(Optimizer.MOMENTUM, _RATES[activation], 0.9, batch=20, anneal=True)
    return Recipe(
        Blueprint(network, training, Score.MEAN_SQUARE),
        Scaler.standard(rows.mean(0, np.float64), rows.std(0, np.float64)),
        ThresholdRule(WORST),
        epochs=40,
    )


def learn(recipe: Recipe, rows: Floats, rng: np.random.Generator) -> tuple[Detector, Floats]:
    """The detector, and the loss in each epoch of tuning."""
    network = recipe.blueprint.network
    if network.widths != network.widths[::-1] or len(network.layers) % 2:
        raise TinyradsError(
            f"The network {network} cannot be stacked from pairs of layers. "
            "Give --layers that mirror around a middle one, such as 16,8,16."
        )
    weights = initial_weights(network, rng)
    blocks, inputs = network.blocks(weights), recipe.scaler(rows)
    for depth in range(len(network.layers) // 2):
        pair = Network((network.layers[depth], network.layers[-1 - depth]))
        start = np.concatenate([blocks[depth].ravel(), blocks[-1 - depth].ravel()])
        learned, _ = _descend(pair, start, inputs, replace(recipe, epochs=recipe.epochs // 2), rng)
        blocks[depth][:], blocks[-1 - depth][:] = pair.blocks(learned)
        inputs = activations(pair, learned, inputs)[1]
    weights, losses = _descend(network, weights, recipe.scaler(rows), recipe, rng)
    return Detector.calibrated(recipe.blueprint, weights, recipe.scaler, recipe.rule, rows), losses


def _descend(
    network: Network, weights: Floats, rows: Floats, recipe: Recipe, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Minibatch SGD, whose rate falls toward zero while its momentum rises."""
    training = recipe.blueprint.training
    trainer, losses = Trainer(network, training, weights), np.zeros(recipe.epochs, np.float32)
    # Behind a sigmoid the rows vary little, and at the plain rate a layer learns only their mean.
    rate = training.rate / max(float(rows.var(0).mean()), _LEAST_VARIANCE)
    for epoch, done in enumerate(np.linspace(0, 1, recipe.epochs, endpoint=False).tolist()):
        trainer.optimizer.momentum = (1 - done) * _FIRST_MOMENTUM + done * training.momentum
        loss = trainer.epoch(rows, int(rng.integers(1 << 32)), rate * (1 - done))
        if not loss <= _BLOWN_UP * network.inputs:
            raise Diverged(f"Training diverged. Give a --rate below {training.rate:g}.")
        losses[epoch] = loss
    return trainer.weights, losses
