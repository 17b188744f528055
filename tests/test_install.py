"""Installed outside the checkout, on a machine with no ARM compiler."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest

from conftest import ROOT, lacking


@pytest.fixture
def uv():
    return shutil.which("uv") or os.environ.get("UV") or lacking("uv")


def demo_from(source, uv, folder):
    """Only tinyrads is installed anew: the libraries are those of this environment."""
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder / "env"], check=True)
    python = folder / "env/bin/python"
    subprocess.run([uv, "pip", "install", "-q", "-p", python, "--no-deps", source], check=True)
    packages = next(folder.glob("env/**/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    environment = os.environ | {"PATH": str(python.parent)}
    command = [python.with_name("tinyrads"), "demo", "--json"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "generated" in done.stderr and "virtual 4" in done.stderr
    result = json.loads(done.stdout)
    states = {(name.split("/")[0], state) for name, state in result["unseen_frames"].items()}
    assert states == {
        ("normal", "normal"),
        ("shadow", "normal"),
        ("beside", "beside"),
        ("person", "alarm"),
        ("crate", "alarm"),
        ("covered", "fault"),
    }
    assert (folder / result["picture"]).is_file()
    assert (folder / result["firmware"] / "platformio.ini").is_file()


def test_the_demo_runs_from_a_wheel(uv, tmp_path):
    subprocess.run([uv, "build", "--quiet", "--wheel", "-o", tmp_path, ROOT], check=True)
    demo_from(next(tmp_path.glob("*.whl")), uv, tmp_path)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_demo_runs_from_a_git_url(uv, tmp_path):
    if not shutil.which("git"):
        lacking("git")
    demo_from(f"git+{ROOT.as_uri()}", uv, tmp_path)


def test_the_lock_file_names_only_the_public_index():
    places = re.findall(r'(?:registry|url) = "([^"]*)"', (ROOT / "uv.lock").read_text())
    assert {place.split("/")[2] for place in places} == {"pypi.org", "files.pythonhosted.org"}
