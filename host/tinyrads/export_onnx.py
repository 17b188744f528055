"""Exports a detector's float arithmetic to ONNX. Needs the extra `onnx`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tinyrads.detector import UNSEEN, Detector
from tinyrads.files import PathLike, check_output, write_atomically
from tinyrads.model import AnyModel, load_detector
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import LEAK, Activation, Score

if TYPE_CHECKING:
    import onnx

_OPSET, _IR_VERSION = 17, 8  # those of ONNX 1.12, which runtimes have long accepted
_OPERATORS: dict[Activation, tuple[str, dict[str, float]]] = {
    Activation.LINEAR: ("Identity", {}),
    Activation.RELU: ("Relu", {}),
    Activation.LEAKY_RELU: ("LeakyRelu", {"alpha": LEAK}),
    Activation.SIGMOID: ("Sigmoid", {}),
}


def export(model: AnyModel | PathLike, output: PathLike, driver: str | None = None) -> None:
    """The graph takes `samples`, rows x features, and gives `score`, `alarm` and `residuals`.

    The metadata `features` names the inputs. How a kind makes them from files is not exported.
    """
    try:
        from onnx import helper
    except ImportError as error:
        raise TinyradsError(
            "ONNX is not installed. Install tinyrads with its extra onnx."
        ) from error
    check_output(Path(output), [Path(model)] if isinstance(model, str | Path) else [])
    model = load_detector(model, driver)
    exported = helper.make_model(
        _graph(model.detector),
        producer_name="tinyrads",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    helper.set_model_props(exported, {"features": json.dumps(model.kind.features)})
    write_atomically(Path(output), exported.SerializeToString())


def _graph(detector: Detector) -> "onnx.GraphProto":
    from onnx import TensorProto, helper, numpy_helper

    network = detector.blueprint.network
    tensors = {
        **network.tensors(detector.weights),
        "offset": detector.scaler.offset,
        "gain": detector.scaler.gain,
        "threshold": np.array(detector.float_threshold, np.float32),
        "unseen": np.array(UNSEEN),
    }
    nodes: list[onnx.NodeProto] = []

    def node(operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    x = y = node("Mul", node("Sub", "samples", "offset"), "gain")
    for n, layer in enumerate(network.layers):
        operator, attributes = _OPERATORS[layer.activation]
        sums = node("Gemm", y, f"layers.{n}.weight", f"layers.{n}.bias", transB=1)
        y = node(operator, sums, name="", **attributes)
    residuals = node("Sub", x, y, name="residuals")
    score = square = node("ReduceMean", node("Mul", residuals, residuals), axes=[1], keepdims=0)
    if detector.blueprint.score is Score.PEAK:
        score = node("Relu", node("ReduceMax", residuals, axes=[1], keepdims=0))
    # NaN is less than nothing, so a sample that cannot be judged takes the last branch.
    score = node("Where", node("Less", square, "unseen"), score, "unseen", name="score")
    node("Greater", score, "threshold", name="alarm")

    value, rows = helper.make_tensor_value_info, ("rows", network.inputs)
    return helper.make_graph(
        nodes,
        "detector",
        [value("samples", TensorProto.FLOAT, rows)],
        [
            value("score", TensorProto.FLOAT, rows[:1]),
            value("alarm", TensorProto.BOOL, rows[:1]),
            value("residuals", TensorProto.FLOAT, rows),
        ],
        [numpy_helper.from_array(tensor, name) for name, tensor in tensors.items()],
    )
