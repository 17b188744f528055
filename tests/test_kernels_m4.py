"""What the generated network promises on a Cortex-M4F: its speed, its memory and its bits."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from unicorn import arm_const

from net_harness import ADAM, MOMENTUM, STRICT, ArmNet, Case, network_of
from tinyrads.boards import toolchain
from tinyrads.nn.layers import initial_weights
from tinyrads.profiling import typical_inputs
from tinyrads_codegen.kernels import net_memory
from tinyrads_codegen.network import Activation, Network
from tinyrads_codegen.quantize import quantize

pytestmark = pytest.mark.arm_gcc
MIXED = network_of("21 relu 34 leaky_relu 9 sigmoid 15 relu 27 linear 21")


def costs(network, training, seeds=1):
    """Jobs x (cycles, cold cycles, stack): forward, forward_q8 and train_step."""
    case = Case(network, training)
    net, runs = ArmNet(case, toolchain.gcc()), []
    for seed in range(seeds):
        weights = initial_weights(network, np.random.default_rng(seed))
        x = typical_inputs(network, weights)[: max(6, training.batch)]
        batch = x[: training.batch]
        net.set_weights(weights)
        net.quantize(case.ranges)
        forward, forward_q8 = net.cost(net.forward, x), net.cost(net.forward_q8, net.to_q8(x))
        runs.append([forward, forward_q8, net.cost(net.train, batch, batch)])
    return np.mean(runs, axis=0)


def weights_of(network):
    return sum(layer.inputs * layer.outputs for layer in network.layers)


def test_the_published_network_takes_half_the_cycles_of_the_best_library():
    cycles, cold, _ = costs(Network.autoencoder(100, (10, 2, 10), Activation.RELU), MOMENTUM, 4).T
    np.testing.assert_array_less(cycles, [6400, 3600, 43_700])
    np.testing.assert_array_less(cold, [7800, 4700, 50_000])


def test_so_does_a_large_one_in_175_kb_and_with_loops_that_fit_the_cache():
    network = Network.autoencoder(128, (64, 16, 64), Activation.RELU)
    cycles, cold, _ = costs(network, MOMENTUM, 4).T
    np.testing.assert_array_less(cycles, [48_200, 23_200, 366_000])
    np.testing.assert_array_less(cold / cycles, 1.1)
    assert sum(net_memory(network, MOMENTUM, True)[:2]) <= 175_000


@pytest.mark.parametrize("activation", [Activation.RELU, Activation.LEAKY_RELU])
@pytest.mark.parametrize("widths", [(97, 11, 3, 11), (37, 23, 7, 23), (199, 5), (7, 41, 37)])
def test_sizes_that_divide_by_nothing_are_quick_too(widths, activation):
    network = Network.autoencoder(widths[0], widths[1:], activation)
    np.testing.assert_array_less(costs(network, MOMENTUM)[:, 0] / weights_of(network), [4, 2.3, 25])


def test_a_batch_shares_its_loads_and_ignored_samples_cost_only_their_forward_pass():
    network = Network.autoencoder(29, (47, 47), Activation.SIGMOID)
    few, many, trimmed = (
        costs(network, replace(ADAM, batch=batch, ignored=ignored))[2, 0] / weights_of(network)
        for batch, ignored in ((8, 0), (32, 0), (32, 8))
    )
    assert (many - few) / 24 < 8.5  # three products, at two cycles of arithmetic each
    assert many - trimmed > 8 * 4


def test_assembly_and_plain_c_learn_the_same_bits():
    case = Case(MIXED, replace(ADAM, ignored=2))
    nets = [ArmNet(case, toolchain.gcc(), *flags) for flags in ((), ("-DTINYRADS_PORTABLE",))]
    assert nets[0].cost(nets[0].forward, case.rows) < nets[1].cost(nets[1].forward, case.rows)
    for batch in case.normal(30, ADAM.batch, MIXED.inputs):
        assert nets[0].train(batch, batch) == nets[1].train(batch, batch)
    np.testing.assert_array_equal(nets[0].weights(), nets[1].weights())


def test_kernels_leave_the_callers_registers_as_they_were():
    case = Case(MIXED, ADAM)
    net, batch = ArmNet(case, toolchain.gcc()), case.rows[: ADAM.batch]
    names = [f"R{n}" for n in range(4, 12)] + [f"S{n}" for n in range(16, 32)]
    saved = {getattr(arm_const, f"UC_ARM_REG_{name}"): 1000 + n for n, name in enumerate(names)}
    for register, value in saved.items():
        net.processor.cpu.reg_write(register, value)
    net.train(batch, batch)
    net.from_q8(net.forward_q8(net.to_q8(net.forward(batch))))
    assert {register: net.processor.cpu.reg_read(register) for register in saved} == saved


@pytest.mark.parametrize("flag", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("training", "trainable"), [(MOMENTUM, True), (replace(ADAM, ignored=3), True), (ADAM, False)]
)
def test_the_footprint_is_known_before_compiling(training, trainable, flag):
    case = Case(MIXED, training, trainable)
    net, footprint = ArmNet(case, toolchain.gcc(), flag), net_memory(MIXED, training, trainable)
    calls = [(net.init,), (net.forward_q8, net.to_q8(case.rows[:1]))]
    if trainable:
        batch = case.rows[: training.batch]
        calls += [(net.train, batch, batch), (net.quantize, case.ranges)]
    assert net.state_bytes == footprint.state
    assert max(net.cost(*call).stack for call in calls) <= footprint.stack
    assert 0.6 * footprint.flash < net.processor.flash <= footprint.flash


def test_an_inference_only_build_holds_the_int8_weights_alone():
    case = Case(MIXED, ADAM, trainable=False)
    net, quantized = ArmNet(case, toolchain.gcc()), quantize(MIXED, case.weights, case.ranges)
    q = quantized.to_q8(case.rows)
    np.testing.assert_array_equal(net.forward_q8(q), quantized.forward_q8(q))
    assert net.state_bytes < 1.5 * MIXED.size


def test_the_header_suits_cpp_and_a_build_without_the_fpu_falls_back_to_plain_c(tmp_path):
    sources = Case(MIXED, ADAM).sources()
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    command = "arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=soft", *STRICT
    subprocess.run(
        [*command, "-std=c++14", "-xc++", "-c", "tinyrads_net.h"], cwd=tmp_path, check=True
    )
    units = [name for name in sources if name.startswith("tinyrads") and name.endswith(".c")]
    subprocess.run([*command, "-std=c99", "-pedantic", "-c", *units], cwd=tmp_path, check=True)
