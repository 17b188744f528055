"""A folder for a dashboard, and a client that asks as its page does."""

import http.client
import json
import time
from urllib.parse import urlsplit

import numpy as np

from tinyrads.pictures import write_picture
from tinyrads.vision.scene import Person

PATIENCE = 120  # seconds: only a failing test waits for so long
MARKUP = "<img src=x onerror=alert(1)>"
TRESPASSER = Person(1.0, 0.0, grey=35)


def furnish(folder, scene, model):
    rng = np.random.default_rng(1)
    for n in range(8):
        write_picture(folder / f"calm/{n}.png", scene.frame(rng))
    for n in range(2):
        write_picture(folder / f"trespass/{n}.png", scene.frame(rng, TRESPASSER))
        write_picture(folder / f"covered/{n}.png", scene.frame(rng) // 32)
    model.save(folder / "track.safetensors")
    return folder


def write_table(path, names, rows):
    path.write_text(
        ",".join(names) + "\n" + "".join(f"{a:.4f},{b:.4f},{c:.4f}\n" for a, b, c in rows)
    )
    return path


def related_rows(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 1)) * (1, 2, -1) + rng.normal(0, 0.05, (count, 3))


class Client:
    def __init__(self, url):
        self.url = urlsplit(url)

    def request(self, path, body=None, **headers):
        """A header of None is left out. A path that starts with a slash lacks the token."""
        usual = {"Origin": f"http://{self.url.netloc}", "Content-Type": "application/json"}
        headers = (usual if body is not None else {}) | headers
        connection = http.client.HTTPConnection(self.url.netloc, timeout=PATIENCE)
        connection.request(
            "GET" if body is None else "POST",
            path if path.startswith("/") else self.url.path + path,
            None if body is None else json.dumps(body),
            {name: value for name, value in headers.items() if value is not None},
        )
        with connection.getresponse() as reply:
            return reply.status, reply.read(), reply.headers

    def attempt(self, action, **fields):
        return json.loads(self.request(f"do/{action}", fields)[1])

    def do(self, action, **fields):
        reply = self.attempt(action, **fields)
        assert "result" in reply, reply
        return reply["result"]

    def state(self, board=None):
        return json.loads(self.request(f"state?board={board}")[1])

    def until(self, wanted, board=None):
        """The first state of which `wanted` is true."""
        deadline = time.monotonic() + PATIENCE
        while not wanted(state := self.state(board)):
            assert time.monotonic() < deadline, state
            time.sleep(0.05)
        return state

    def until_states(self, *states):
        return self.until(lambda s: tuple(b["event"]["state"] for b in s["boards"]) == states)

    def until_training(self, status):
        state = self.until(lambda s: s["training"]["status"] in (status, "failed"))
        assert state["training"]["status"] == status, state["training"]["error"]
        return state
