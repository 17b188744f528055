"""From a user's files to an adversarial autoencoder."""

import io
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from tinyrads.aae.coder import Coder, autoencoder
from tinyrads.aae.game import BATCH, Game
from tinyrads.aae.judging import Judge
from tinyrads.aae.model import Adversarial, Findings
from tinyrads.aae.priors import Mixture
from tinyrads.aae.refining import Stages, refine
from tinyrads.detector import Scaler
from tinyrads.events import Listener, Note, unheard
from tinyrads.files import PathLike, write_atomically
from tinyrads.kinds.base import Hints
from tinyrads.kinds.images import Images
from tinyrads.kinds.table import Table
from tinyrads.model import save
from tinyrads.nn.layers import initial_weights
from tinyrads.options import Options, check_size
from tinyrads.tables import write_csv
from tinyrads.tables.lesson import Gathered
from tinyrads.tables.recipe import scaler_for
from tinyrads.tables.screening import screen
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

HIDDEN = 32, 2, 32
RATE = 1e-3
PULL = 0.01  # while anomalies are sought: a stronger one folds them into the prior too
_STEPS = 300  # of pretraining
_FLOOR = 0.1  # of a feature's deviation, as a share of what its range suggests
_FURTHEST = 100  # deviations: the gradient of one glitch would stall Adam
_DRAWN = 5000  # codes that a model keeps
_OPTIONS = "kind method prior seed epochs layers rate false_alarm_rate contamination carry confirm"


def train(
    paths: Sequence[Path], kind: str, options: Options, listener: Listener, output: PathLike | None
) -> Adversarial:
    """Beside an output go the list of rejected samples and a plot of the latent space."""
    for option in fields(options):
        if option.name not in _OPTIONS.split() and getattr(options, option.name) != option.default:
            flag = "from" if option.name == "start" else option.name
            raise TinyradsError(f"--method aae has no use for --{flag}. Leave one of them out.")
    hints = Hints(carry=tuple(options.carry))
    gathered = (Table if kind == "table" else Images).gather(paths, hints, None)
    for note in gathered.notes:
        listener(Note(note))
    model = fit(gathered, options, listener)
    set_aside = model.findings.set_aside
    listener(Note(f"Set aside {len(set_aside):,} samples, which `inspect` lists."))
    if output:
        save(model, output)
        listing, plot = (Path(output).with_suffix(end) for end in (".rejected.csv", ".latent.png"))
        write_csv(listing, {"id": list(set_aside), "why": list(set_aside.values())})
        picture = io.BytesIO()
        model.figures(None)["latent space"].savefig(picture, format="png")
        write_atomically(plot, picture.getvalue())
        listener(Note(f"See them in {listing}, and the latent space in {plot}."))
    return model


def fit(
    gathered: Gathered, options: Options, listener: Listener = unheard, pull: float = PULL
) -> Adversarial:
    """`pull` is what the adversarial loss counts beside the mean squared error."""
    rng, contamination = np.random.default_rng(options.seed), options.contamination
    scaler = robust_scaler(gathered.rows, contamination, rng)
    rows = scaler(gathered.rows)
    network = autoencoder(rows.shape[1], tuple(options.layers or HIDDEN))
    check_size(network)
    coder = Coder(network, initial_weights(network, rng))
    # Training is too short to wear large random weights off the features that seldom move.
    network.blocks(coder.weights)[0] *= 0.1
    dimensions, prior = coder.decoder.network.inputs, options.prior or "gaussian"
    if isinstance(prior, str):
        prior = Mixture.named(prior, dimensions)
    if prior.dimensions != dimensions:
        raise TinyradsError(
            f"The prior has {prior.dimensions} dimensions, and the code {dimensions}. "
            "Give layers of which the narrowest fits the prior."
        )
    steps = _STEPS
    if options.prior not in (None, "gaussian"):  # its mean and covariance do not give its shape
        steps, pull = 4 * steps, 30 * pull
    epochs = -(-steps // -(-len(rows) // BATCH)) if options.epochs is None else options.epochs
    stages = Stages.planned(epochs, contamination)
    game = Game(coder, prior, pull, rng)
    learned = rows.clip(-_FURTHEST, _FURTHEST)
    rounds = refine(game, learned, contamination, stages, options.rate or RATE, listener)

    alarms = 1 - (1 - contamination) * (1 - (options.false_alarm_rate or 0.01))
    judge = Judge.calibrated(scaler, coder, prior, learned, rounds == 0, alarms)
    codes = coder.encoder(learned)
    criteria = coder.errors(learned), prior.log_density(codes)
    below = np.mean(np.transpose(criteria) < judge.thresholds, axis=0)
    rejected = {
        gathered.id(n): f"rejected in round {rounds[n]}" for n in np.flatnonzero(rounds).tolist()
    }
    drawn = rng.permutation(len(rows))[:_DRAWN]
    findings = Findings(
        gathered.set_aside | rejected, codes[drawn], rounds[drawn] > 0, (100 * below).tolist()
    )
    return Adversarial(gathered.kind, judge, findings)


def robust_scaler(rows: Floats, contamination: float, rng: np.random.Generator) -> Scaler:
    """By the least isolated samples, so that a feature which only anomalies move stands out."""
    usual = rows[screen(rows, contamination, rng).trained]
    floor = _FLOOR / scaler_for(rows).gain
    return Scaler.standard(usual.mean(0, np.float64), usual.std(0, np.float64) + floor)
