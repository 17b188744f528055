"""The int8 network against the float one. Its C twin is tested in test_kernels.py."""

import numpy as np
import pytest

from net_harness import ADAM, Case, network_of, ranges_of
from tinyrads.nn.layers import activations
from tinyrads_codegen.network import Activation
from tinyrads_codegen.quantize import quantize


def through_int8(network, weights, ranges, rows):
    quantized = quantize(network, weights, ranges)
    return quantized.from_q8(quantized.forward_q8(quantized.to_q8(rows)))


def relative_error(network, weights, rows):
    expected = activations(network, weights, rows)[-1]
    got = through_int8(network, weights, ranges_of(network, weights, rows), rows)
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("last", Activation)
@pytest.mark.parametrize("hidden", Activation)
def test_outputs_stay_near_the_float_ones(hidden, last):
    case = Case(network_of(f"30 {hidden} 40 {hidden} 8 {last} 21"), ADAM)
    assert relative_error(case.network, case.weights, case.rows) < 0.03


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_unit_of_the_data_does_not_matter(scale):
    case = Case(network_of("12 relu 20 linear 12"), ADAM)
    for block in case.network.blocks(case.weights):
        block[-1] *= scale
    assert relative_error(case.network, case.weights, np.float32(scale) * case.rows) < 0.03


def test_no_input_can_overflow_a_sum_of_24_bits():
    case = Case(network_of("3000 linear 700 linear 2"), ADAM)
    weights = np.sign(case.weights)
    first, second = quantize(case.network, weights, case.ranges).layers
    for layer, reach in ((first, 128), (second, 1024)):
        worst = reach * np.abs(layer.weights.astype(int)).sum(0) + np.abs(layer.biases)
        assert 2**20 < worst.max() < 2**23


def test_a_dead_layer_leaves_the_biases_after_it():
    case = Case(network_of("5 relu 4 linear 5"), ADAM)
    case.network.blocks(case.weights)[0][-1] = -100
    assert relative_error(case.network, case.weights, case.rows) < 0.01


def test_zero_weights_and_empty_ranges_give_zeros():
    case = Case(network_of("5 relu 4 linear 5"), ADAM)
    assert not through_int8(case.network, 0 * case.weights, 0 * case.ranges, case.rows).any()


def test_inputs_saturate_and_zero_is_exact():
    case = Case(network_of("6 linear 1"), ADAM)
    quantized = quantize(case.network, case.weights, np.float32([[-1, 4], [-1, 1]]))
    q = quantized.to_q8(np.float32([[-np.inf, -1, 0, np.nan, 4, 3e38]]))
    assert q.tolist() == [[-128, -128, -77, -77, 127, 127]]


def test_a_heavy_unit_leaves_the_others_their_precision():
    case = Case(network_of("40 linear 5"), ADAM)
    case.network.blocks(case.weights)[0][:, 0] *= 5
    ranges = ranges_of(case.network, case.weights, case.rows)
    (layer,) = quantize(case.network, case.weights, ranges).layers
    assert np.abs(layer.weights).max(0).min() > 110
