"""The cycle estimator against sums worked out from the manual, and the profile of a model."""

import numpy as np
import pytest

from net_harness import ADAM, Case, network_of
from tinyrads.boards import toolchain
from tinyrads.cycles import Processor
from tinyrads.detector import Detector, Scaler, ThresholdRule
from tinyrads.kinds.table import Table
from tinyrads.model import Model
from tinyrads.profiling import profile
from tinyrads.streams import AlarmRule
from tinyrads_codegen.kernels import net_memory
from tinyrads_codegen.network import Blueprint, Score

RETURN = 3  # bx lr, and the refill
SNIPPETS = {
    "arithmetic": ("adds r1, #1; mla r1, r1, r1, r1; smlad r1, r1, r1, r1", 3),
    "loads_overlap": ("ldr r1, [r0]; vldr s0, [r0]; ldrh r2, [r0, #4]", 4),
    "a_loaded_address_waits": ("str r0, [r0]; ldr r1, [r0]; ldr r2, [r1]", 1 + 2 + 2),
    "write_back_waits": ("ldr r1, [r0], #4; ldr r2, [r0]", 4),
    "several_registers": ("ldm r0, {r1-r3}; vstm r0, {d0-d1}; ldrd r2, r3, [r0]", 4 + 5 + 3),
    "floats_apart": ("vmul.f32 s0, s1, s2; vmul.f32 s3, s1, s2; vadd.f32 s1, s1, s0", 3),
    "floats_in_a_row": ("vmul.f32 s0, s1, s2; vadd.f32 s1, s1, s0; vstr s1, [r0]", 1 + 2 + 3),
    "slow": ("vfma.f32 s0, s1, s2; vdiv.f32 s3, s1, s2; vsqrt.f32 s4, s1", 3 + 14 + 14),
    "it_folds": ("cmp r0, #0; it eq; moveq r1, #1; cmp.w r0, #0; it ne; movne r1, #1", 2 + 3),
    "loop": ("movs r1, #10; 1: subs r1, #1; bne 1b", 1 + 10 * 2 + 9 * 2),
    "stack": ("sub sp, #96; str r0, [sp]; add sp, #96", 3),
    "fits": ("movs r1, #5; 1: .rept 400; nop.w; .endr; subs r1, #1; bne 1b", 1 + 5 * 404 - 2),
    "spills": ("movs r1, #5; 1: .rept 1100; nop.w; .endr; subs r1, #1; bne 1b", 1 + 5 * 1104 - 2),
}


@pytest.fixture(scope="module")
def processor():
    functions = "".join(
        f'".p2align 3; .global {name}; .thumb_func; {name}: {code}; bx lr\\n"\n'
        for name, (code, _) in SNIPPETS.items()
    )
    source = f"""
        __asm__(".syntax unified; .text\\n" {functions});
        int words[8];
        void loop(int *);
        void entry(void) {{ loop(words); }}
    """
    return Processor(toolchain.build({"snippets.c": source}, "entry"))


@pytest.mark.parametrize("name", SNIPPETS)
def test_cycles_are_those_of_the_manual(processor, name):
    processor.call(name, "words")  # a function that has run before must be traced all the same
    assert processor.measure(name, "words").cycles == SNIPPETS[name][1] + RETURN


def test_a_loop_is_fetched_once_only_if_it_fits_the_cache(processor):
    fits, spills = processor.measure("fits"), processor.measure("spills")
    assert fits.cold_cycles - fits.cycles == pytest.approx(3 * 1600 / 8, abs=9)
    assert spills.cold_cycles - spills.cycles == pytest.approx(5 * 3 * 4400 / 8, abs=45)


def test_the_stack_is_measured(processor):
    assert [processor.measure(name, "words").stack for name in ("stack", "loop")] == [96, 0]


def model_of(text):
    case = Case(network_of(text), ADAM)
    width = case.network.inputs
    detector = Detector.calibrated(
        Blueprint(case.network, ADAM, Score.MEAN_SQUARE),
        case.weights,
        Scaler.standard(np.full(width, 5.0), np.full(width, 2.0)),
        ThresholdRule(0.05),
        5 + 2 * case.rows,
    )
    return Model(Table(tuple(f"column {n}" for n in range(width))), detector, AlarmRule(), epochs=1)


def test_a_profile_has_every_job_typical_and_at_its_busiest():
    model = model_of("20 relu 48 relu 48 linear 20")
    found = profile(model)
    jobs = {job.name: job for job in found.jobs}
    assert list(jobs) == ["forward", "forward_q8", "score", "train_step"]
    weights = 20 * 48 * 2 + 48 * 48
    assert 3 * weights < jobs["forward"].busiest_cycles < 4 * weights
    assert jobs["forward"].cycles < 0.8 * jobs["forward"].busiest_cycles
    assert jobs["train_step"].cycles < 0.8 * jobs["train_step"].busiest_cycles
    assert jobs["forward_q8"].cycles < jobs["score"].cycles < jobs["forward"].cycles
    assert all(job.cycles < min(job.cold_cycles, job.busiest_cycles) for job in found.jobs)
    assert jobs["forward"].ms == pytest.approx(jobs["forward"].cycles / 64e3)

    net = net_memory(model.detector.blueprint.network, ADAM, True)
    assert net.state < found.state < found.ram < found.firmware_ram
    assert 5 * weights < found.flash


def test_an_inference_only_profile_has_the_int8_jobs():
    found = profile(model_of("20 leaky_relu 30 linear 20"), trainable=False)
    assert [job.name for job in found.jobs] == ["forward_q8", "score"]
    assert found.jobs[0].cycles == found.jobs[0].busiest_cycles
    assert found.state < 4 * 1200
