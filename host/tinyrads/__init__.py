"""Anomaly detection that learns on the microcontroller.

Each command has a twin here. Names are imported on first use, so that importing is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinyrads.aae.model import sample as sample
    from tinyrads.capturing import capture as capture
    from tinyrads.census import list_boards as list_boards
    from tinyrads.dashboard import Dashboard as Dashboard
    from tinyrads.demonstration import demo as demo
    from tinyrads.estimator import AnomalyDetector as AnomalyDetector
    from tinyrads.evaluating import evaluate as evaluate
    from tinyrads.export_onnx import export as export
    from tinyrads.flashing import flash as flash
    from tinyrads.flower.federating import federate as federate
    from tinyrads.flower.gateway import gateway as gateway
    from tinyrads.gathering import learn as learn
    from tinyrads.generating import generate as generate
    from tinyrads.inspecting import inspect as inspect
    from tinyrads.model import Model as Model
    from tinyrads.model import load as load
    from tinyrads.model import save as save
    from tinyrads.plotting import plot as plot
    from tinyrads.profiling import profile as profile
    from tinyrads.report import write_report as write_report
    from tinyrads.scoring import score as score
    from tinyrads.scoring import score_runs as score_runs
    from tinyrads.simulating import Simulation as Simulation
    from tinyrads.training import train as train
    from tinyrads.trips.measuring import feature_table as feature_table
    from tinyrads.verifying import verify as verify
    from tinyrads.watching import watch as watch
    from tinyrads_codegen.errors import TinyradsError as TinyradsError

_HOMES = {
    "AnomalyDetector": "tinyrads.estimator",
    "Dashboard": "tinyrads.dashboard",
    "Model": "tinyrads.model",
    "Simulation": "tinyrads.simulating",
    "TinyradsError": "tinyrads_codegen.errors",
    "capture": "tinyrads.capturing",
    "demo": "tinyrads.demonstration",
    "evaluate": "tinyrads.evaluating",
    "export": "tinyrads.export_onnx",
    "feature_table": "tinyrads.trips.measuring",
    "federate": "tinyrads.flower.federating",
    "flash": "tinyrads.flashing",
    "gateway": "tinyrads.flower.gateway",
    "generate": "tinyrads.generating",
    "inspect": "tinyrads.inspecting",
    "learn": "tinyrads.gathering",
    "list_boards": "tinyrads.census",
    "load": "tinyrads.model",
    "plot": "tinyrads.plotting",
    "profile": "tinyrads.profiling",
    "sample": "tinyrads.aae.model",
    "save": "tinyrads.model",
    "score": "tinyrads.scoring",
    "score_runs": "tinyrads.scoring",
    "train": "tinyrads.training",
    "verify": "tinyrads.verifying",
    "watch": "tinyrads.watching",
    "write_report": "tinyrads.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
