"""Runs the commands and the Python examples of the manual, page by page, on generated data."""

import re
import shlex
import subprocess
import sys
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
import pytest

import tinyrads
from bench import rows, table_model
from conftest import ROOT
from test_sequences import pumps, written
from tinyrads import cli
from tinyrads.boards import platformio
from tinyrads.pictures import write_picture
from tinyrads.tables import write_csv
from trips_helpers import write_fleet
from usb import Usb

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENDLESS = ("simulate", "dashboard")  # these are stopped once they have told their address
ELSEWHERE = ("demo", "federate", "gateway")  # only parsed here: each has a long test of its own
SHORTER = {"train": {"--epochs": "3"}, "watch": {"--count": "2"}, "capture": {"--every": "0"}}


def commands(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    fenced = re.findall(r"```(?:sh)?\n(.*?)```|```\w+\n.*?```", text, re.DOTALL)
    code = "\n".join([*re.findall(r"^    (.*)", text, re.MULTILINE), *fenced])
    lines = re.findall(r"^(?:uv run )?tinyrads ([^>\n]*)", code, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def provide(name, scene, track_model):
    """Make the input that a page calls by this name."""
    path, rng = Path(name), np.random.default_rng(0)
    if name == "track.safetensors":
        track_model.save(path)
    elif name == "pump.safetensors":
        table_model().save(path)
    elif name in ("drivers/", "june/"):
        write_fleet(path, seed=len(name), trips=12)
    elif name in ("frames/", "empty-track/", "today/", "test/", "parts/", "new/"):
        for n in range(40 if name == "parts/" else 8):
            write_picture(path / f"normal/{n}.png", scene.frame(rng))
    elif name in ("past.csv", "now.csv", "others.csv", "healthy.csv"):
        words = {"pump": "engine", "hour": "cycle", "broke": "failure"}
        written(path, [{words.get(k, k): v for k, v in row.items()} for row in pumps(0, 12)])
    elif path.suffix in (".csv", ".xlsx"):
        import pandas

        columns = {f"sensor {n}": column for n, column in enumerate(rows().T)}
        if path.suffix == ".csv":
            write_csv(path, columns)
        else:
            pandas.DataFrame(columns | {"operator": "Ann"}).to_excel(path, index=False)
    elif path.suffix == ".cpp":
        path.write_text("// a sensor\n")


@pytest.fixture
def desk(tmp_path, monkeypatch, scene, track_model):
    """An empty folder. Gives a function that plugs in a camera board; uploads skip PlatformIO."""
    rng = np.random.default_rng(0)
    frames = [scene.frame(rng).tobytes() for _ in range(13)]

    def sensors(camera):
        return cycle(frames if camera else map(np.ndarray.tobytes, rows())).__next__

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(platformio, "build", lambda project: None)
    monkeypatch.setattr(platformio, "upload", lambda project, port: None)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("click.confirm", lambda question, err: True)
    with Usb(monkeypatch, tmp_path / "cache", sensors) as usb:
        yield lambda serial: usb.plug(serial, track_model, sense=sensors(True))


def run(words):
    name = words[0]
    if name in ELSEWHERE:
        cli.tinyrads.commands[name].make_context(name, words[1:])
    elif name in ENDLESS:
        words = [word for word in words if word not in ("--board", "auto")]
        command = [sys.executable, "-m", "tinyrads", *words]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            address = process.stdout.readline()
            process.terminate()
        assert address.startswith((b"/dev/", b"socket://", b"http://127.0.0.1:"))
    else:
        extra = [word for pair in SHORTER.get(name, {}).items() for word in pair]
        cli.tinyrads.main([*words, *extra], standalone_mode=False)


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, desk, scene, track_model):
    lines = commands(page)
    if any(line[0] == "flash" or "auto" in line for line in lines):
        for serial in "AB" if page.name == "fleets.md" else "A":
            desk(serial)
    for words in lines:
        for before, word in pairwise(words):
            if before != "-o" and not Path(word).exists():
                provide(word, scene, track_model)
        run(words)
        if "-o" in words and words[0] not in ELSEWHERE:
            assert Path(words[words.index("-o") + 1]).exists()


def test_the_python_examples_run(desk, scene, track_model, capsys):
    provide("pump.csv", scene, track_model)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for example in examples:
        exec(example, {})
    assert len(examples) == 2 and "Epoch(" in capsys.readouterr().out


@pytest.mark.native_cc
def test_the_c_example_compiles(tmp_path):
    tinyrads.generate(table_model(), tmp_path)
    example = re.search(r"```c\n(.*?)```", (ROOT / "docs/firmware.md").read_text(), re.DOTALL)[1]
    command = ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-xc", "-Isrc/model", "-"]
    assert subprocess.run(command, input=example, text=True, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
