"""What a release has stored opens in every later one. The files in stored/ are never remade."""

import json
from pathlib import Path

import numpy as np
import pytest

import tinyrads
from bench import Bench
from tinyrads.federation.checkpoint import Checkpoint
from tinyrads.model_file import read_model_file
from tinyrads.simulating import FlashFile

STORED = Path(__file__).parent / "stored" / "1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_a_model_gives_the_scores_that_it_gave(name):
    data, scores = EXPECTED["scores"][name]
    found = tinyrads.score(STORED / name, STORED / data)["score"]
    np.testing.assert_allclose(found[: len(scores)], scores, rtol=1e-3, atol=1e-5)


def test_a_board_wakes_with_what_it_saved(tmp_path):
    image = (STORED / "table.flash").read_bytes()
    (tmp_path / "flash").write_bytes(image)
    flash = FlashFile(tmp_path / "flash", len(image))
    with Bench(tinyrads.load(STORED / "table.safetensors"), flash=flash) as bench:
        (entry,) = tinyrads.list_boards(bench.port)
    assert (
        entry.model
        == EXPECTED["saved"]
        != tinyrads.inspect(STORED / "table.safetensors")["checksum"]
    )


def test_a_checkpoint_opens():
    checkpoint = Checkpoint(STORED / "run", None, [])
    checkpoint.run = read_model_file(checkpoint.path)[0]["run"]
    standing = checkpoint.load()
    assert standing.done == 20 and standing.moments.shape == (2, standing.weights.size)
    assert np.isfinite(standing.losses[:20]).all() and np.array_equal(
        standing.shared, standing.weights
    )
