"""Runs over gateways whose messages are handed over directly, and what the commands refuse."""

import json
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
import safetensors.numpy

import tinyrads
from bench import Bench, rows, table_model
from flower_helpers import kept_weights, ports, sensing_boards
from tinyrads.events import Epoch, Note, unheard
from tinyrads.federation.rounds import Diverged
from tinyrads.federation.summaries import BIN_ENDS, histogram
from tinyrads.flower import messages
from tinyrads.flower.endpoint import Endpoint
from tinyrads.flower.federating import federate, lead
from tinyrads.flower.gateway import gateway
from tinyrads.flower.site import Site
from tinyrads.options import Options
from tinyrads.pictures import write_picture
from tinyrads.vision.scene import Scene
from tinyrads_codegen.errors import TinyradsError


class Direct:
    """Carries messages as Flower would. `tamper(node, fields)` may change a reply's fields."""

    def __init__(self, stack):
        self.stack, self.sites, self.replies, self.notes = stack, {}, [], []
        self.tamper = lambda node, fields: fields

    def connect(self, node, name, boards, *paths, **options):
        site = Site(name, list(paths), Options(boards=boards, **options), self.hear)
        self.sites[node] = self.stack.enter_context(closing(site))
        return site

    def nodes(self):
        return list(self.sites)

    def ask(self, node, request, patience=None):
        if node not in self.sites or not (reply := self.sites[node].answer(request)):
            return b""
        self.replies.append(reply)
        return messages.encode(**self.tamper(node, messages.decode(reply, "", dict)))

    def hear(self, event):
        if isinstance(event, Note):
            self.notes.append(event.text)

    def run(self, start, after=unheard, output=None, **options):
        def listener(event):
            self.hear(event)
            if isinstance(event, Epoch):
                after(event.done)

        return lead(self, len(self.sites), start, Options(**options), listener, output)

    def told(self, words):
        return any(words in note for note in self.notes)


@pytest.fixture
def direct():
    with ExitStack() as stack:
        yield Direct(stack)


@pytest.fixture
def tables(tmp_path):
    for n, name in enumerate(("north", "south")):
        np.save(tmp_path / name, rows(300 + 200 * n, seed=n))
    return tmp_path / "north.npy", tmp_path / "south.npy"


@pytest.fixture
def pair(direct, tables):
    for node, path in enumerate(tables):
        direct.connect(node, path.stem, "virtual:1", path)
    return direct


def test_unequal_gateways_match_one_host(direct):
    start, choices = table_model(epochs=0), {"epochs": 100, "seed": 3, "exact": True}
    with sensing_boards(start, 3) as boards:
        alone = tinyrads.train(boards=ports(boards), start=start, gather=48, **choices).detector
        direct.connect(7, "b", ports(boards[1:]), gather=48)
        direct.connect(9, "a", ports(boards[:1]), gather=48)
        ours = direct.run(start, **choices).detector
    np.testing.assert_allclose(ours.weights, alone.weights, atol=1e-6)
    assert ours.int8_threshold == alone.int8_threshold


def test_tables_train_a_model_that_the_boards_keep_and_no_sample_leaves(direct, tables):
    start = table_model(epochs=0)
    with Bench(start) as bench:
        direct.connect(1, "north", bench.port, tables[0])
        direct.connect(2, "south", "virtual:2", tables[1])
        model = direct.run(start, epochs=30)
        assert tinyrads.list_boards(bench.port)[0].model == f"{model.contents().checksum:08x}"
        np.testing.assert_array_equal(kept_weights(bench), model.detector.weights)
    normal = rows(2000, seed=9)
    before, after = (m.detector.judge(normal, int8=True) for m in (start, model))
    assert after.scores.mean() < before.scores.mean() / 2
    assert 0 < after.alarms.mean() < 0.05

    sent = set()
    for reply in direct.replies:
        arrays = safetensors.numpy.load(reply)
        sent |= {*json.loads(arrays.pop("facts").tobytes()), *arrays}
    summaries = {"counts", "samples", "mean", "variance", "ranges", "float_counts", "int8_counts"}
    assert sent == {"version", "name", "change", "loss"} | summaries


def test_each_site_keeps_its_own_scene(direct, track_model, tmp_path):
    scene, rng = Scene(5), np.random.default_rng(0)
    for n in range(6):
        write_picture(tmp_path / f"{n}.png", scene.frame(rng))
    site = direct.connect(1, "north", "virtual:1", tmp_path)
    model = direct.run(track_model, epochs=1)
    np.testing.assert_array_equal(site.result.detector.weights, model.detector.weights)
    assert model.contents().view == track_model.contents().view != site.result.contents().view


def test_a_gateway_that_restarts_rejoins_by_name(pair, tables):
    def restart(epoch):
        if epoch == 2:
            pair.sites.pop(1).close()
            pair.connect(5, "south", "virtual:1", tables[1])
        if epoch > 2 and not pair.told("south has rejoined"):
            time.sleep(0.5)

    losses = pair.run(table_model(epochs=0), restart, epochs=40).history.losses
    assert np.isnan(losses[2, 1]) and np.isfinite(losses[-1]).all()
    assert pair.sites[5].result


def test_a_gateway_goes_on_without_one_of_its_boards(direct):
    start = table_model(epochs=0)
    with sensing_boards(start, 2) as boards:
        direct.connect(1, "north", ports(boards), gather=32)
        model = direct.run(start, lambda epoch: boards[1].unplug(), epochs=3)
    assert np.isfinite(model.history.losses).all()
    assert direct.told(f"Going on without {boards[1].port}")


def test_a_broken_run_resumes_to_the_same_model(pair, tmp_path, monkeypatch):
    def interrupt(epoch):
        if epoch == 22:
            raise KeyboardInterrupt

    monkeypatch.setattr("tinyrads.federation.checkpoint._EVERY", 0)
    start, choices = table_model(epochs=0), {"epochs": 24, "output": tmp_path / "model"}
    unbroken = pair.run(start, **choices)
    with pytest.raises(KeyboardInterrupt):
        pair.run(start, interrupt, **choices)
    resumed = pair.run(start, **choices)
    assert pair.told("Resuming after epoch 20")
    np.testing.assert_array_equal(resumed.detector.weights, unbroken.detector.weights)


@pytest.mark.parametrize(
    ("field", "spoil", "words"),
    [
        ("change", lambda change: change * np.nan, "Refused the update of south"),
        ("change", lambda change: change * 1e9, "Refused the update of south"),
        ("change", lambda change: change[1:], "from south makes no sense (weights that are not"),
        ("ranges", lambda ranges: ranges * np.inf, "from south makes no sense (unusable ranges"),
        ("int8_counts", lambda counts: counts << 40, "from south makes no sense (unusable int8"),
    ],
)
def test_a_spoiled_reply_is_refused_and_its_gateway_named(pair, field, spoil, words):
    pair.tamper = lambda node, fields: (
        fields | {field: spoil(fields[field])} if node == 1 and field in fields else fields
    )
    detector = pair.run(table_model(epochs=0), epochs=2).detector
    assert pair.told(words)
    assert np.abs(detector.weights).max() < 10 and np.isfinite(detector.ranges).all()


def test_divergence_on_the_boards_ends_the_run(pair):
    with pytest.raises(Diverged):
        pair.run(table_model(epochs=0), epochs=3, rate=1e5)


def test_two_gateways_may_not_share_a_name(pair):
    pair.sites[1].name = "north"
    with pytest.raises(TinyradsError, match="Two gateways are called north"):
        pair.run(table_model(epochs=0))


def test_a_score_falls_in_the_bin_that_ends_above_it():
    scores = np.array([0, BIN_ENDS[4], 1e30], np.float32)
    assert np.flatnonzero(histogram(scores)).tolist() == [0, 5, len(BIN_ENDS) - 1]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("192.0.2.1:9092", "needed beyond this host. Add --ca, --key"),
        ("localhost.example:9092", "needed beyond this host"),
        ("[2001:db8::1]:9092", "needed beyond this host"),
        ("0.0.0.0:9092", "every network"),
        ("0:9092", "every network"),
        ("[::]:9092", "every network"),
        ("127.0.0.1", "no address"),
        ("127.0.0.1:65536", "no address"),
        ('127.0.0.1:1"\ninsecure = true', "no address"),
    ],
)
def test_an_unsafe_address_is_refused(address, words):
    with pytest.raises(TinyradsError, match=words):
        Endpoint.parse(address, None, {"--key": None})


@pytest.mark.parametrize("address", ["127.0.0.1:1", "localhost:1", "[::1]:1"])
def test_loopback_needs_no_keys(address):
    assert str(Endpoint.parse(address, None, {"--key": None})) == address


def test_without_the_extra_the_remedy_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "flwr", None)
    for start in (gateway, lambda: federate(table_model(epochs=0), gateways=1)):
        with pytest.raises(TinyradsError, match=r"pip install '\.\[flower\]'"):
            start()


def test_tls_without_node_keys_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "flwr", None)
    with pytest.raises(TinyradsError, match="Add --allow"):
        federate("model", ca="a", cert="b", key="c")
    with pytest.raises(TinyradsError, match="Add --key"):
        gateway(ca="a")
