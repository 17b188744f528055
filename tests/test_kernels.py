"""The generated network against NumPy: portable and M4 kernels, by three compilers."""

from dataclasses import replace

import numpy as np
import pytest

from net_harness import ADAM, MOMENTUM, ArmNet, Case, NativeNet, network_of, ranges_of
from tinyrads.boards import toolchain
from tinyrads.nn.layers import Stack, activations
from tinyrads.nn.losses import squared_loss
from tinyrads.nn.trainer import Trainer
from tinyrads_codegen.network import Activation, Layer, Network, Optimizer
from tinyrads_codegen.quantize import quantize


def generated(seed):
    rng = np.random.default_rng(seed)
    widths = [int(w) for w in np.exp(rng.uniform(0, 4.3, rng.integers(2, 6)))]
    kinds = [list(Activation)[n] for n in rng.integers(4, size=len(widths) - 1)]
    batch = int(rng.integers(1, 14))
    ignored = int(rng.integers(batch)) * int(rng.integers(2))
    training = replace((MOMENTUM, ADAM)[seed % 2], batch=batch, ignored=ignored)
    return Network(tuple(map(Layer, widths, widths[1:], kinds))), training


CASES = {
    "published": (network_of("100 relu 10 relu 2 relu 10 linear 100"), MOMENTUM),
    "leaky": (
        network_of("13 leaky_relu 37 linear 5 leaky_relu 37 linear 13"),
        replace(ADAM, batch=16, ignored=3),
    ),
    "sigmoid": (network_of("9 sigmoid 7 relu 11 sigmoid 6"), replace(ADAM, batch=3, ignored=1)),
    "thin": (network_of("1 leaky_relu 1 linear 1"), replace(MOMENTUM, batch=1)),
    "single": (network_of("6 relu 3"), replace(MOMENTUM, momentum=0.9, batch=5, ignored=4)),
    # Rows beyond the reach of one load's offset, and of one addition's.
    "wide": (network_of("1031 relu 3 leaky_relu 1029"), replace(MOMENTUM, rate=1e-5, batch=3)),
    "deep": (network_of("31 relu 71 relu 53 relu 29 leaky_relu 17"), replace(ADAM, batch=11)),
} | {f"generated{seed}": generated(seed) for seed in range(8)}
NAMED = list(CASES)[:7]
BUILDS = [
    *(pytest.param((name, "native"), marks=pytest.mark.native_cc) for name in NAMED),
    *(pytest.param((name, "gcc"), marks=pytest.mark.arm_gcc) for name in CASES),
    pytest.param(("sigmoid", "gcc", "-O0"), marks=pytest.mark.arm_gcc),
    pytest.param(("sigmoid", "gcc", "-Os", "-ffp-contract=fast"), marks=pytest.mark.arm_gcc),
    *((name, "zig") for name in ("published", "leaky", "sigmoid")),
    ("sigmoid", "zig", "-O0"),
    ("sigmoid", "zig", "-DTINYRADS_PORTABLE"),
]


@pytest.fixture(scope="module", params=BUILDS, ids=" ".join)
def built(request, tmp_path_factory):
    name, compiler, *flags = request.param
    case = Case(*CASES[name])
    if compiler == "native":
        net = NativeNet(case, tmp_path_factory.mktemp(name))
    else:
        net = ArmNet(case, getattr(toolchain, compiler)(), *flags)
    yield case, net
    net.close()


@pytest.fixture
def case(built):
    built[0].rng = np.random.default_rng(1)
    return built[0]


@pytest.fixture
def net(built):
    built[1].init()
    return built[1]


def assert_near(got, expected, tolerance):
    """Relative to the whole: sums in another order differ most where they cancel."""
    assert np.linalg.norm(got - expected) <= tolerance * np.linalg.norm(expected)


def assert_same_int8(case, net, weights, ranges):
    quantized = quantize(case.network, weights, ranges)
    wild = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-45, -0.0, 1e9])
    halves = (np.arange(-8, 8, dtype=np.float32) + 0.5) * quantized.input.step
    shape = (4, case.network.inputs)
    rows = np.vstack(
        [case.rows[:8], 9 * case.rows[:4], *(np.resize(v, shape) for v in (wild, halves))]
    )
    q = quantized.to_q8(rows)
    np.testing.assert_array_equal(net.to_q8(rows), q)
    # The inputs that drive a unit furthest are those that would overflow its sum.
    extreme = np.where(quantized.layers[0].weights.T[-2:] > 0, 127, -128).astype(np.int8)
    q = np.vstack([q, extreme, ~extreme])
    y = quantized.forward_q8(q)
    np.testing.assert_array_equal(net.forward_q8(q), y)
    np.testing.assert_array_equal(net.from_q8(y), quantized.from_q8(y))


def batch_of(case):
    batch, widths = case.training.batch, case.network.widths
    return case.normal(batch, widths[0]), case.normal(batch, widths[-1])


def test_forward(case, net):
    assert_near(
        net.forward(case.rows), activations(case.network, case.weights, case.rows)[-1], 2e-6
    )


def test_int8_is_equal_bit_for_bit(case, net):
    assert_same_int8(case, net, case.weights, case.ranges)


@np.errstate(all="ignore")
def test_the_board_quantizes_as_the_host_does(case, net):
    noise = case.normal(case.network.size)
    broken = np.where(noise > 1, np.float32(np.nan), noise)
    for weights in (noise, np.sign(noise), 0 * noise, 1e-20 * noise, 1e15 * noise, broken):
        net.set_weights(weights)
        for ranges in (ranges_of(case.network, weights, case.rows), 0 * case.ranges):
            net.quantize(ranges)
            assert_same_int8(case, net, weights, ranges)


def test_ranges_only_widen(case, net):
    ranges = np.zeros_like(case.ranges)
    ranges[0] = -50, 0
    expected = np.stack([np.minimum(ranges, case.ranges)[:, 0], case.ranges[:, 1].clip(0)], axis=1)
    for x in case.rows:
        ranges = net.widened(ranges, x)
    np.testing.assert_allclose(ranges, expected, rtol=1e-5, atol=1e-6)


def test_the_first_step_follows_the_gradient(case, net):
    inputs, targets = batch_of(case)
    stack = Stack(case.network, case.weights, case.training.batch)
    loss, error = squared_loss(stack.forward(inputs.T), targets.T, case.training.ignored)
    stack.backward(error)
    expected = stack.gradient
    if case.training.optimizer is Optimizer.ADAM:  # whose first step has only the signs
        expected = expected / (np.abs(expected) + 1e-8 / np.sqrt(1e-3))
    net.set_rate(1)
    assert net.train(inputs, targets) == pytest.approx(loss, rel=1e-5)
    assert_near(case.weights - net.weights(), expected, 1e-3)


def test_weights_after_hundreds_of_steps_at_a_falling_rate(case, net):
    trainer = Trainer(case.network, case.training, case.weights)
    for rate in np.linspace(1, 0.2, 200) * case.training.rate:
        inputs, targets = batch_of(case)
        net.set_rate(rate)
        loss = trainer.step(inputs.T, targets.T, float(rate))
        assert net.train(inputs, targets) == pytest.approx(loss, rel=1e-3)
    assert_near(net.weights() - case.weights, trainer.weights - case.weights, 2e-3)


def test_setting_weights_keeps_the_optimizer_and_resetting_clears_it(case, net):
    first, second = batch_of(case), batch_of(case)
    net.train(*first)
    once = net.weights()
    net.train(*second)
    twice = net.weights()

    net.set_weights(case.weights)
    net.reset_optimizer()
    net.train(*first)
    np.testing.assert_array_equal(net.weights(), once)
    net.set_weights(0 * once)
    net.set_weights(once)
    net.train(*second)
    np.testing.assert_array_equal(net.weights(), twice)


def test_a_rate_of_zero_moves_nothing_and_training_goes_on(case, net):
    net.set_rate(0)
    net.train(*batch_of(case))
    np.testing.assert_array_equal(net.weights(), case.weights)
    net.set_rate(case.training.rate)
    net.train(*batch_of(case))
    assert np.isfinite(net.weights()).all()
