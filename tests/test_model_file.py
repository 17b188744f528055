import os

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import tinyrads
from bench import rows, table_model
from tinyrads import TinyradsError, model_file


@pytest.fixture
def path(tmp_path):
    table_model().save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_model_comes_back_whole(path, track_model):
    for model in (table_model(), track_model):
        model.save(path)
        assert tinyrads.load(path).contents().parts == model.contents().parts
        assert tinyrads.inspect(path) == tinyrads.inspect(model)


def test_other_programs_can_read_the_layers(path):
    tensors, detector = load_file(path), table_model().detector
    x = y = detector.scaler(rows(5))
    for n in range(3):
        y = y @ tensors[f"layers.{n}.weight"].T + tensors[f"layers.{n}.bias"]
        y = 1 / (1 + np.exp(-y)) if n < 2 else y
    np.testing.assert_allclose(y, detector.reconstruct(x, int8=False), atol=1e-5)


def test_no_cut_or_flipped_bit_changes_a_model_unnoticed(path):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for at in rng.integers(len(whole), size=400):
        flipped = bytearray(whole)
        flipped[at] ^= 1 << rng.integers(8)
        for damaged in (whole[:at], flipped):
            path.write_bytes(damaged)
            try:
                parts = tinyrads.load(path).contents().parts
            except TinyradsError as error:
                assert str(path) in str(error)
            else:
                assert parts == table_model().contents().parts


def test_a_newer_or_foreign_file_is_refused_with_the_reason(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
        table_model().save(path)
    with pytest.raises(TinyradsError, match=r"newer format.*Upgrade"):
        tinyrads.load(path)
    save_file({"weight": np.zeros(3)}, path)
    with pytest.raises(TinyradsError, match="no tinyrads model"):
        tinyrads.load(path)


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TinyradsError, match="No space left"):
        table_model(seed=1).save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_saving_keeps_links_and_permissions_and_replaces_no_device(path):
    link, pipe = path.with_name("link"), path.with_name("pipe")
    link.symlink_to(path)
    path.chmod(0o600)
    table_model(seed=1).save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert tinyrads.load(path).contents().parts == table_model(seed=1).contents().parts
    os.mkfifo(pipe)
    with pytest.raises(TinyradsError, match="device or a pipe"):
        table_model().save(pipe)
