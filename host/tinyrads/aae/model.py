"""An adversarial autoencoder as a model: saved, scored, drawn and generated."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from tinyrads.aae.coder import Coder, autoencoder
from tinyrads.aae.judging import Judge
from tinyrads.aae.priors import Mixture
from tinyrads.detector import UNSEEN, Scaler
from tinyrads.files import PathLike, check_output
from tinyrads.kinds import kind_named
from tinyrads.kinds.base import Kind
from tinyrads.model import AnyModel, Scores, load
from tinyrads.model_file import Facts, Tensors, prefixed, under
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tinyrads.kinds.images import Images
    from tinyrads.kinds.table import Table

_MOST_VALUES = 100_000_000  # generated at a time


@dataclass(frozen=True)
class Findings:
    """What training found in its data."""

    set_aside: dict[str, str]  # id: why it was rejected, or could not be used
    codes: Floats  # of some training samples, to draw
    rejected: NDArray[np.bool_]  # which of those
    percentiles: list[float]  # of the training samples, at which the two thresholds lie


@dataclass(frozen=True)
class Adversarial:
    kind: Kind[Any]
    judge: Judge
    findings: Findings

    def score_runs(self, path: Path, int8: bool, board: str | None) -> Iterator[Scores]:
        if int8 or board:
            raise TinyradsError(
                "An adversarial autoencoder is scored in float on the host. Leave out --int8 and "
                "--board; `tinyrads generate` gives its C."
            )
        most_error, least_likelihood = self.judge.thresholds
        for samples in self.kind.read(path):
            verdicts, errors, log_likelihoods = self.judge(samples.values)
            ours: Scores = {
                "id": samples.ids,
                "score": verdicts.scores,
                "alarm": verdicts.alarms,
                "error": np.nan_to_num(errors, nan=float(UNSEEN)),
                "error_alarm": ~(errors <= most_error),
                "log_likelihood": np.nan_to_num(log_likelihoods, nan=-float(UNSEEN)),
                "likelihood_alarm": ~(log_likelihoods >= least_likelihood),
            }
            explained = self.kind.explain(samples, verdicts).items()
            yield ours | {"input_" * (name in ours) + name: cells for name, cells in explained}

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """New unscaled samples, decoded from the prior."""
        judge = self.judge
        scaled = judge.coder.decoder(judge.prior.sample(count, rng))
        return scaled / judge.scaler.gain + judge.scaler.offset

    def describe(self) -> dict[str, Any]:
        network, criteria = self.judge.coder.network, ("error", "log_likelihood")
        return {
            "kind": self.kind.name,
            "method": "aae",
            "features": self.kind.features if self.kind.name == "table" else network.inputs,
            "network": str(network),
            "weights": network.size,
            "threshold": dict(zip(criteria, self.judge.thresholds.tolist(), strict=True)),
            "threshold_percentile": dict(zip(criteria, self.findings.percentiles, strict=True)),
            "set_aside": self.findings.set_aside,
        }

    def figures(self, path: Path | None) -> dict[str, "Figure"]:
        from tinyrads.aae.plots import latent_space

        return {"latent space": latent_space(self, path)}

    def project(self, name: str) -> dict[str, str]:
        """The files of a PlatformIO project."""
        from tinyrads_codegen.aae import render_project

        judge, prior = self.judge, self._mixture()
        constants = {
            **asdict(judge.scaler),
            "means": prior.means,
            "deviations": prior.deviations,
            "log_peaks": prior.log_peaks,
            "medians": judge.medians,
            "thresholds": judge.thresholds,
        }
        return render_project(judge.coder.encoder, judge.coder.decoder, constants, name)

    def dump(self) -> tuple[Facts, Tensors]:
        judge, findings = self.judge, self.findings
        kind_facts, kind_tensors = self.kind.dump()
        facts = {
            "kind": self.kind.name,
            "data": kind_facts,
            "hidden": judge.coder.network.widths[1:-1],
            "set_aside": findings.set_aside,
            "percentiles": findings.percentiles,
        }
        tensors = {
            **judge.coder.network.tensors(judge.coder.weights),
            **prefixed("scaler", asdict(judge.scaler)),
            **prefixed("prior", asdict(self._mixture())),
            **prefixed("data", kind_tensors),
            "medians": judge.medians,
            "thresholds": judge.thresholds,
            "codes": findings.codes,
            "rejected": findings.rejected,
        }
        return facts, tensors

    @classmethod
    def restore(cls, facts: Facts, tensors: Tensors) -> Self:
        scaler = Scaler(**under("scaler", tensors))
        network = autoencoder(len(scaler.gain), tuple(facts["hidden"]))
        coder = Coder(network, network.flat(tensors))
        prior = Mixture(**under("prior", tensors))
        return cls(
            kind_named(facts["kind"]).load(facts["data"], under("data", tensors)),
            Judge(scaler, coder, prior, tensors["medians"], tensors["thresholds"]),
            Findings(
                facts["set_aside"], tensors["codes"], tensors["rejected"], facts["percentiles"]
            ),
        )

    def _mixture(self) -> Mixture:
        if not isinstance(self.judge.prior, Mixture):
            raise TinyradsError(
                "A prior of your own is code, which neither a model file nor C can hold. Use the "
                "model in memory, or approximate the prior by a Mixture."
            )
        return self.judge.prior


def sample(
    model: AnyModel | PathLike, output: PathLike | None = None, *, count: int = 100, seed: int = 0
) -> Floats:
    """Generate data like the normal training data: a CSV file, or a folder of images."""
    found = load(model)
    if not isinstance(found, Adversarial):
        raise TinyradsError("Only an adversarial model generates data. Train with --method aae.")
    most = _MOST_VALUES // found.judge.coder.network.inputs
    if not 0 < count <= most or seed < 0:
        raise TinyradsError(f"Give --count from 1 to {most:,}, and a --seed of 0 or more.")
    values = found.sample(count, np.random.default_rng(seed))
    if output:
        inputs = [Path(model)] if isinstance(model, str | Path) else []
        check_output(Path(output), inputs, folder=found.kind.name == "images")
        cast("Table | Images", found.kind).write(Path(output), values)
    return values
