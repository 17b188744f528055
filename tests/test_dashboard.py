"""The dashboard's server, asked as its page asks, with virtual boards behind it."""

import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

import tinyrads
from dashboard_helpers import PATIENCE, TRESPASSER, Client, furnish, related_rows, write_table
from test_sequences import TASK, pumps, written
from tinyrads.boards import discovery
from tinyrads.boards.virtual import port_of, running
from tinyrads.dashboard import Dashboard, station
from tinyrads.dashboard.alarms import MOST_ALARMS, Alarms
from tinyrads.dashboard.demo import draw_feeds
from tinyrads.dashboard.jobs import POINTS, Job
from tinyrads.events import Epoch
from tinyrads.vision.reading import read_frames


@pytest.fixture
def folder(tmp_path, scene, track_model):
    return furnish(tmp_path / "work", scene, track_model)


@pytest.fixture
def page(folder):
    with Dashboard(folder / "track.safetensors", folder=folder) as dashboard:
        yield Client(dashboard.url)


def test_only_its_own_page_is_served(page, folder):
    port, save = page.url.port, {"model": "copy.safetensors"}
    assert page.url.hostname == "127.0.0.1"
    for path in ("/", "/state", "/static/main.js", "/wrong/state", "/%C3%A9/"):
        status, body, _ = page.request(path)
        assert status == 403 and page.url.path[1:-1].encode() not in body
    assert page.request("/wrong/do/save", save)[0] == 403
    assert page.request("state", Host=f"rebound.example:{port}")[0] == 403
    assert page.request("state", Origin="http://other.example")[0] == 403
    for origin in (None, "null", "http://other.example", f"http://127.0.0.1:{port + 1}"):
        assert page.request("do/save", save, Origin=origin)[0] == 403
    assert page.request("do/save", save, **{"Content-Type": "text/plain"})[0] == 415
    assert page.request("do/save")[0] == 405
    assert not (folder / "copy.safetensors").exists()

    status, _, headers = page.request("", Host=f"localhost:{port}")
    assert status == 200 and "unsafe" not in headers["Content-Security-Policy"]
    assert page.request("do/save", save)[0] == 200
    assert (folder / "copy.safetensors").exists()


@pytest.mark.parametrize(
    ("action", "fields", "message"),
    [
        ("save", {"model": "../outside.safetensors"}, "another --folder"),
        ("save", {"model": "calm/0.png", "agreed": True}, "ends in .safetensors"),
        ("save", {}, "'model' is empty"),
        ("load", {"model": "calm/0.png"}, "0.png is truncated or damaged"),
        ("load", {"model": "a\0b"}, "another --folder"),
        ("load", {"model": ["a"]}, "will not do"),
        ("threshold", {"threshold": float("nan")}, "above 0"),
        ("threshold", {"threshold": -1}, "above 0"),
        ("add_virtual", {"feed": "nowhere"}, "nowhere does not exist"),
        ("connect", {"port": "virtual:2"}, "feed"),
        ("send", {"board": 7}, "removed"),
        ("resume", {}, "No training"),
        ("train", {"data": "calm", "output": "a.safetensors", "where": "connected"}, "No board"),
        ("train", {"data": "calm", "output": "a", "where": "host", "epochs": -1}, "--epochs"),
        ("save_zone", {"output": "z.json", "shapes": [], "frame": "AA=="}, "covers too little"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(page, folder, action, fields, message):
    files, model = set(folder.parent.rglob("*")), page.state()["model"]
    assert message in page.attempt(action, **fields)["error"]
    assert set(folder.parent.rglob("*")) == files and page.state()["model"] == model


def test_nothing_is_replaced_or_dropped_unasked(page, folder):
    path = folder / "track.safetensors"
    before = path.read_bytes()
    page.do("threshold", threshold=2)
    assert "unsaved" in page.attempt("load", model=path.name)["question"]
    assert "exists" in page.attempt("save", model=path.name)["question"]
    both = page.attempt("train", data="calm", output=path.name, where="host")["question"]
    assert "exists" in both and "unsaved" in both
    assert path.read_bytes() == before
    page.do("save", model=path.name, agreed=True)
    assert tinyrads.load(path).detector.int8_threshold == 2


def test_an_alarm_is_kept_with_its_picture_and_a_threshold_clears_it(page, scene):
    page.do("add_virtual", feed="trespass")
    page.do("add_virtual", feed="covered")
    page.until_states("alarm", "fault")
    alarms = {a["board"]: a for a in page.until(lambda s: len(s["alarms"]) == 2)["alarms"]}
    assert alarms["virtual 2"]["fault"] == "dark"
    x, y, width, height = alarms["virtual 1"]["box"]
    middle = scene.pixel(TRESPASSER.along, TRESPASSER.aside, 0.9)
    assert x < middle[0] < x + width and y < middle[1] < y + height
    jpeg = page.request(f"alarms/{alarms['virtual 1']['number']}.jpg")[1]
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    blue, _, red = picture[int(2 * middle[1]), int(2 * middle[0])]
    assert red > blue + 50, "no heat on the person"

    page.do("threshold", threshold=50)
    state = page.until_states("normal", "fault")
    assert state["boards"][0]["event"]["threshold"] == 50
    assert {board["hello"]["checksum"] for board in state["boards"]} == {state["model"]["checksum"]}


def test_a_board_that_is_not_heard_is_not_normal(page, folder, monkeypatch):
    monkeypatch.setattr(station, "SILENCE", 1.0)
    with running("tinyrads.simulating", folder / "track.safetensors", folder / "calm") as board:
        port = port_of(board)
        monkeypatch.setattr(discovery, "nanos", lambda: [discovery.Device(port, "SERIAL")])
        assert [(e["name"], e["status"]) for e in page.do("find")] == [("SERIAL", "ready")]
        page.do("connect", port=port)
        assert "already" in page.attempt("connect", port="SERIAL")["error"]
        assert page.do("find") == []
        page.until_states("normal")
        board.send_signal(signal.SIGSTOP)
        page.until_states("silent")
        board.send_signal(signal.SIGCONT)
        page.until_states("normal")
        monkeypatch.setattr(discovery, "nanos", list)
    page.until_states("lost")


def test_from_an_untrained_board_to_one_that_watches(folder):
    with Dashboard(folder=folder, feeds=[folder / "calm"]) as dashboard:
        page = Client(dashboard.url)
        assert page.until_states("fault")["boards"][0]["event"]["fault"] == "untrained"
        page.do("capture", board=1, output="seen", count=6, every=0)
        page.until(lambda s: s["boards"][0]["job"]["status"] == "done")
        seen, fed = (
            [shot.pixels.tobytes() for shot in read_frames(folder / name)]
            for name in ("seen", "calm")
        )
        assert len(set(seen)) == 6 and set(seen) <= set(fed)

        page.until_states("fault")
        page.do("train", data="seen", output="new.safetensors", where="connected", epochs=3)
        losses = page.until_training("done")["training"]["losses"]
        saved = tinyrads.load(folder / "new.safetensors")
        assert np.allclose(np.array(losses["virtual 1"])[:, 1], saved.history.losses[:, 0])
        board = page.until_states("normal")["boards"][0]
        assert board["hello"]["checksum"] == tinyrads.inspect(saved)["checksum"] and board["known"]


def test_a_paused_stopped_and_resumed_training_ends_as_an_unbroken_one(page, folder, monkeypatch):
    monkeypatch.setattr("tinyrads.federation.checkpoint._EVERY", 0)
    table = write_table(folder / "rows.csv", "abc", related_rows(100))
    record = Job._record

    def pause_once(job, epoch):
        record(job, epoch)
        if epoch.done == 45:
            monkeypatch.setattr(Job, "_record", record)
            job.pause()

    monkeypatch.setattr(Job, "_record", pause_once)
    page.do("train", data=table.name, output="rows.safetensors", where="host", epochs=60)
    page.until_training("paused")
    assert "under way" in page.attempt("train", data="calm", output="b", where="host")["error"]
    page.do("stop")
    assert page.until_training("stopped")["training"]["done"] == 45
    assert not (folder / "rows.safetensors").exists()
    page.do("resume")
    training = page.until_training("done")["training"]
    assert any(note.startswith("Resuming after epoch") for note in training["notes"])
    assert [epoch for epoch, _ in training["losses"]["host"]] == list(range(1, 61))
    resumed, unbroken = tinyrads.load(folder / "rows.safetensors"), tinyrads.train(table, epochs=60)
    assert np.array_equal(resumed.detector.weights, unbroken.detector.weights)


def test_a_forecaster_can_be_loaded_changed_and_saved(page, folder):
    past = written(folder / "past.csv", pumps(0, 12))
    tinyrads.train(past, folder / "pumps.safetensors", epochs=2, **TASK)
    page.do("load", model="pumps.safetensors")
    page.do("threshold", threshold=0.25)
    page.do("save", model="keen.safetensors")
    assert len(page.state()["model"]["losses"]["loss"]) == 2
    assert tinyrads.load(folder / "keen.safetensors").threshold == 0.25


def test_a_virtual_board_that_cannot_start_tells_why(page, folder):
    (folder / "empty").mkdir()
    page.do("add_virtual", feed="empty")
    assert "holds no frames" in page.until_states("lost")["boards"][0]["event"]["detail"]
    page.do("remove", board=1)
    assert page.state()["boards"] == []


def test_a_failed_training_tells_why(page):
    page.do("train", data="covered", output="new.safetensors", where="host")
    assert "covered" in page.until_training("failed")["training"]["error"]


def test_long_runs_take_bounded_memory():
    job = Job("", lambda hear: [hear(Epoch(n, 2001, {"a": 1.0})) for n in range(1, 2002)])
    job.thread.join()
    points = job.snapshot()["losses"]["a"]
    assert len(points) <= POINTS and points[-1][0] == 2001
    alarms = Alarms()
    for _ in range(MOST_ALARMS + 1):
        alarms.add({}, b"picture")
    assert (alarms.picture(1), alarms.picture(2)) == (None, b"picture")


def test_a_port_in_use_is_named(page):
    with pytest.raises(tinyrads.TinyradsError, match=f"Port {page.url.port} is in use"):
        Dashboard(port=page.url.port)


def test_the_demo_shows_every_state(tmp_path, track_model):
    feeds = draw_feeds(tmp_path)
    states = [set(tinyrads.score(track_model, feed, stream=True)["state"]) for feed in feeds]
    assert states == [{"normal", "suspect", "alarm", last} for last in ("beside", "fault")]


def test_virtual_boards_do_not_outlive_a_killed_dashboard(folder):
    command = "dashboard", "track.safetensors", "--feed", "calm", "--json"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", "tinyrads", *command], cwd=folder, **pipes
    ) as ours:
        try:
            Client(json.loads(ours.stdout.readline())["url"]).until_states("normal")
        finally:
            ours.kill()
        # The board writes to the same pipe, which ends only when both are gone.
        assert b"Traceback" not in ours.communicate(timeout=PATIENCE)[1]
