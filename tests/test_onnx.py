import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from tinyrads.detector import UNSEEN
from tinyrads.export_onnx import export
from tinyrads.kinds.base import Hints
from tinyrads.kinds.table import Table
from tinyrads.options import Options
from tinyrads.training import fit
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Activation, Network, Score


@pytest.mark.parametrize("score", Score)
@pytest.mark.parametrize("activation", Activation)
def test_onnxruntime_agrees_with_numpy(tmp_path, activation, score):
    rng = np.random.default_rng(0)
    rows = rng.normal(50, 5, (300, 3)).astype(np.float32)
    lesson = Table.study_rows([rows], ["a", "b", "c"], Hints(), rng, None)
    network = Network.autoencoder(3, (7, 5), activation)
    blueprint = replace(lesson.recipe.blueprint, network=network, score=score)
    lesson = replace(lesson, recipe=replace(lesson.recipe, blueprint=blueprint))
    model = fit(lesson, Options(epochs=3, false_alarm_rate=0.3))
    export(model, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)

    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    samples = rng.normal(50, 7, (100, 3)).astype(np.float32)
    samples[:3, 1] = np.nan, np.inf, -np.inf
    scores, alarms = session.run(["score", "alarm"], {"samples": samples})
    expected = model.detector.judge(samples, int8=False)
    np.testing.assert_allclose(scores, expected.scores, rtol=1e-3, atol=1e-4)
    np.testing.assert_array_equal(alarms, expected.alarms)
    assert (scores[:3] == UNSEEN).all() and not alarms.all()
    assert json.loads(session.get_modelmeta().custom_metadata_map["features"]) == ["a", "b", "c"]


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(TinyradsError, match="extra onnx"):
        export("m.safetensors", tmp_path / "m.onnx")
