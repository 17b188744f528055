"""The cycle estimator against sums worked out from the manual, and the profile of a model."""

import numpy as np
import pytest

from tinyrads.boards import toolchain
from tinyrads.cycles import Processor
from tinyrads.profiling import profile
from tinyrads.training import train
from tinyrads_codegen.kernels import net_memory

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


def untrained(folder, **options):
    np.save(folder / "rows.npy", np.random.default_rng(0).normal(5, 2, (200, 20)))
    return train(folder / "rows.npy", kind="table", epochs=0, preset="rads", **options)


def test_a_profile_has_every_job_typical_and_at_its_busiest(tmp_path):
    model = untrained(tmp_path, layers=(48, 48))
    found, weights = profile(model), 20 * 48 * 2 + 48 * 48
    assert list(found.jobs) == ["forward", "forward_q8", "score", "train_step"]
    forward, forward_q8, score, train_step = found.jobs.values()
    assert forward_q8.cycles < score.cycles < forward.cycles < train_step.cycles
    assert 3 * weights < forward.cycles_with_every_unit_active < 4 * weights
    assert forward.cycles < 0.8 * forward.cycles_with_every_unit_active
    for job in found.jobs.values():
        assert job.cycles < min(job.cycles_with_a_cold_cache, job.cycles_with_every_unit_active)
        assert job.ms == pytest.approx(job.cycles / 64e3)

    blueprint = model.detector.blueprint
    net = net_memory(blueprint.network, blueprint.training, True)
    assert net.state + found.stack_bytes < found.ram_bytes < found.firmware_ram_bytes
    assert 5 * weights < found.flash_bytes


def test_an_inference_only_profile_has_the_int8_jobs(tmp_path):
    found = profile(untrained(tmp_path, layers=(60,)), trainable=False)
    assert list(found.jobs) == ["forward_q8", "score"]
    assert found.ram_bytes < 2 * 2400
