import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import tinyrads as api
from bench import rows, table_model, tinyrads
from tinyrads import cli
from tinyrads.pictures import write_picture
from tinyrads.vision.scene import Person

TWINS = {
    "boards": "list_boards",
    "dashboard": "Dashboard",
    "features": "feature_table",
    "report": "write_report",
    "simulate": "Simulation",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", rows())
    table_model().save("model")
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.md").write_text("hello")


@pytest.mark.parametrize("name", cli.tinyrads.commands)
def test_every_command_has_an_example_json_trace_and_a_python_twin(name):
    text = CliRunner().invoke(cli.tinyrads, [name, "--help"]).output
    assert all(part in text for part in (f"tinyrads {name}", "Example:", "--json", "--trace"))
    assert callable(getattr(api, TWINS.get(name, name)))


def test_help_imports_nothing_heavy():
    code = "import sys, tinyrads.cli; print({'numpy', 'rich', 'cv2', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("train missing.csv -o out", 1, "missing.csv does not exist"),
        ("train empty -o out", 1, "empty"),
        ("train notes.md -o out", 1, "notes.md"),
        ("train -o out", 1, "Give either DATA"),
        ("train rows.npy -o rows.npy", 1, "would spoil rows.npy"),
        ("train rows.npy -o empty", 1, "is a folder"),
        ("train rows.npy -o notes.md/out", 1, "is a file"),
        ("train rows.npy -o out --layers 4,x", 2, "64,16,64"),
        ("train rows.npy -o out --layers 4,0", 1, "sizes above 0"),
        ("train rows.npy -o out --layers 9000,9000", 1, "the limit is"),
        ("train rows.npy -o out --false-alarm-rate 2", 1, "between 0 and 1"),
        ("train rows.npy -o out --alarm 3/2", 1, "K/N"),
        ("train rows.npy -o out --zone notes.md", 1, "--zone"),
        ("train rows.npy -o out --boards virtual:0", 3, "virtual:1 to"),
        ("train rows.npy -o out --boards nowhere", 3, "Cannot open nowhere"),
        ("train rows.npy -o out --boards virtual --layers 200,200", 1, "does not fit"),
        ("train rows.npy -o out --preset rads --rate 9", 4, "diverged"),
        ("score rows.npy model", 1, "no tinyrads model"),
        ("score model rows.npy --overlay pictures", 1, "--overlay"),
        ("generate model -o out --sensor camera", 1, "does not give the samples"),
        ("watch --board virtual", 3, "simulate"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(monkeypatch, capsys, words, code, message):
    before = sorted(os.listdir())  # noqa: PTH208
    monkeypatch.setattr(sys, "argv", ["tinyrads", *words.split()])
    with pytest.raises(SystemExit) as leaving:
        cli.main()
    output, errors = capsys.readouterr()
    assert (leaving.value.code, output, errors.count("Error: ")) == (code, "", 1)
    assert message in errors and sorted(os.listdir()) == before  # noqa: PTH208


def test_results_go_to_standard_output_as_csv_or_json():
    table = list(csv.DictReader(io.StringIO(tinyrads("score", "model", "rows.npy").stdout)))
    lines = tinyrads("score", "model", "rows.npy", "--json").stdout.splitlines()
    expected = api.score("model", "rows.npy")
    assert list(table[0])[:3] == ["id", "score", "alarm"] and table[0]["id"] == "1"
    assert np.float32([row["score"] for row in table]).tolist() == expected["score"].tolist()
    assert [json.loads(line)["score"] for line in lines] == expected["score"].tolist()


def test_a_pipe_that_closes_is_no_error():
    np.save("many.npy", rows(100_000))
    command = [sys.executable, "-m", "tinyrads", "score", "model", "many.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"id,")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_bars_are_for_terminals_only():
    words = ["train", "rows.npy", "-o", "out", "--epochs", "20"]
    piped = tinyrads(*words).stderr
    assert "\x1b" not in piped and "Epoch 20/20, loss  host:" in piped
    near, far = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "tinyrads", *words], stderr=far, env=os.environ | {"TERM": "xterm"}
    ):
        shown = b""
        while b"Wrote" not in shown:
            shown += os.read(near, 4096)
    os.close(near)
    os.close(far)
    assert b"\x1b" in shown and b"Training" in shown


def test_a_simulated_board_is_verified_traced_taught_and_keeps_its_flash():
    command = [sys.executable, "-m", "tinyrads", "simulate", "model", "--feed", "rows.npy"]
    models = []
    for first in (True, False):
        with subprocess.Popen([*command, "--flash", "flash"], stdout=subprocess.PIPE) as board:
            try:
                port = board.stdout.readline().decode().strip()
                if first:
                    done = tinyrads("verify", "model", "--board", port, "--json", "--trace")
                    checks = json.loads(done.stdout).values()
                    assert [check["passed"] for check in checks] == [True] * 3
                    assert f"{port} > PROBE" in done.stderr
                    api.learn(port, 32)
                    lines = tinyrads("watch", "--board", port, "--all", "--count", 3).stdout
                    assert all("score" in json.loads(line) for line in lines.splitlines())
                models += [entry.model for entry in api.list_boards(port)]
            finally:
                board.terminate()
    assert models[0] == models[1] != api.inspect("model")["checksum"]


def test_verify_fails_a_board_that_computes_otherwise(monkeypatch, capsys):
    from tinyrads.boards.board import Board

    supply = Board.supply
    monkeypatch.setattr(Board, "supply", lambda board, samples: supply(board, samples + 0.3))
    monkeypatch.setattr(sys, "argv", ["tinyrads", "verify", "model"])
    with pytest.raises(SystemExit, match="3"):
        cli.main()
    assert "forward and forward_q8 and train_step" in capsys.readouterr().err


def test_a_box_is_numbers_or_absent(track_model, scene, tmp_path):
    rng = np.random.default_rng(0)
    for name, things in (("a", ()), ("b", (Person(1, 0, 30),))):
        write_picture(tmp_path / "empty" / f"{name}.png", scene.frame(rng, *things))
    track_model.save("track")
    clear, taken = map(
        json.loads, tinyrads("score", "track", "empty", "--json").stdout.splitlines()
    )
    assert clear["x"] is None and 0 < taken["x"] < taken["x"] + taken["width"] < 320
    told = csv.DictReader(io.StringIO(tinyrads("score", "track", "empty").stdout))
    assert [row["x"] for row in told] == ["", str(taken["x"])]


def test_a_files_text_in_an_error_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "odd.csv").write_text("\x1b]0;title\x07,b\n1,2\n3,4\n")
    errors = tinyrads("train", "odd.csv", "--carry", "c", "-o", "out", check=False).stderr
    assert '"\\x1b]0;title\\x07"' in errors
