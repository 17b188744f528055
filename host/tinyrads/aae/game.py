"""Adversarial training, in which every sample has a weight. Batches are features x samples."""

import numpy as np

from tinyrads.aae.coder import Coder, Part, perceptron
from tinyrads.aae.priors import Prior
from tinyrads.nn.layers import Stack, initial_weights
from tinyrads.nn.optimizers import Adam
from tinyrads_codegen.network import Floats

BATCH = 128
_CRITIC = 64, 64
_MOMENTUM = 0.5  # with more, the players overshoot each other


class Game:
    """A discriminator learns to tell codes from samples of the prior; the encoder, to fool it.

    A sample of weight 0 takes no part. One of negative weight is taught the opposite: a code
    unlike the prior's, and a reconstruction error of at least `margin`.
    """

    def __init__(self, coder: Coder, prior: Prior, pull: float, rng: np.random.Generator) -> None:
        self.coder, self.prior, self.pull, self.rng, self.margin = coder, prior, pull, rng, 0.0
        network = perceptron(prior.dimensions, *_CRITIC, 1)
        self.discriminator = Part(
            network, initial_weights(network, rng).astype(coder.weights.dtype)
        )
        self.encoder, self.decoder = Stack(*coder.encoder, BATCH), Stack(*coder.decoder, BATCH)
        self.critic = Stack(*self.discriminator, BATCH)
        parts = coder.encoder, coder.decoder, self.discriminator
        self.optimizers = [Adam(part.weights, _MOMENTUM) for part in parts]

    def epoch(self, rows: Floats, weights: Floats, rate: float) -> float:
        """Learn from each scaled sample that has a weight. Returns the autoencoder's mean loss."""
        order = self.rng.permutation(np.flatnonzero(weights))
        losses = []
        for batch in np.resize(order, (-(-len(order) // BATCH), BATCH)):
            losses.append(self.autoencoder_loss(rows[batch].T, weights[batch]))
            real = self.prior.sample(BATCH, self.rng).T
            self.discriminator_loss(self.encoder.values[-1], weights[batch], real)
            stacks = self.encoder, self.decoder, self.critic
            for optimizer, stack in zip(self.optimizers, stacks, strict=True):
                optimizer.step(stack.gradient, rate)
        return float(np.mean(losses))

    def autoencoder_loss(self, x: Floats, weights: Floats) -> float:
        """Also fills the gradients of encoder and decoder."""
        codes = self.encoder.forward(x)
        residuals = self.decoder.forward(codes) - x
        errors = np.einsum("ij,ij->j", residuals, residuals) / len(x)
        # Unbounded, the reward for a bad reconstruction would wreck all the good ones.
        enough = (weights < 0) & (errors > self.margin)
        residuals *= np.where(enough, 0, weights) * (2 / residuals.size)
        fooling, slope = _logistic_loss(self.critic.forward(codes), self.pull * weights)
        self.encoder.backward(_to_inputs(self.decoder, residuals) + _to_inputs(self.critic, slope))
        return float(np.mean(weights * np.where(enough, self.margin, errors))) + fooling

    def discriminator_loss(self, codes: Floats, weights: Floats, real: Floats) -> float:
        """Also fills the discriminator's gradient. `real` are samples of the prior."""
        counted = np.maximum(weights, 0)
        on_codes, slope = _logistic_loss(self.critic.forward(codes), -counted)
        self.critic.backward(slope)
        first = self.critic.gradient.copy()
        on_real, slope = _logistic_loss(self.critic.forward(real), counted)
        self.critic.backward(slope)
        self.critic.gradient += first
        return on_codes + on_real


def _logistic_loss(logits: Floats, weights: Floats) -> tuple[float, Floats]:
    """The mean loss and its gradient. A logit should have the sign of its weight."""
    agreement = np.sign(weights) * logits
    slope = weights * (np.tanh(agreement / 2) - 1) / (2 * len(weights))
    return float(np.mean(np.abs(weights) * np.logaddexp(0, -agreement))), slope


def _to_inputs(stack: Stack, error: Floats) -> Floats:
    """A backward pass that goes on to the inputs."""
    return np.asarray(stack.layers[0].weights.dot(stack.backward(error)))
