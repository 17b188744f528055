"""An emulated Cortex-M4F with the memory of a Nano 33 BLE."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicorn.unicorn_py3.unicorn import Uc

PROGRAM, FLASH_END = 0x10000, 0x100000
RAM, RAM_BYTES = 0x20000000, 256 << 10
STACK_BYTES = 32 << 10  # as Arduino's loop() has
STACK_TOP = RAM + STACK_BYTES  # the stack lies lowest, so that an overflow faults

# Segments are loaded where they run, so there is no start-up code.
LINKER_SCRIPT = f"""
MEMORY {{
    FLASH (rx) : ORIGIN = {PROGRAM}, LENGTH = {FLASH_END - PROGRAM}
    RAM (rw) : ORIGIN = {STACK_TOP}, LENGTH = {RAM_BYTES - STACK_BYTES}
}}
SECTIONS {{
    .text : {{ *(.text*) *(.rodata*) *(.ARM.extab*) }} >FLASH
    .ARM.exidx : {{ *(.ARM.exidx*) }} >FLASH
    .data : {{ *(.data*) }} >RAM
    .bss : {{ *(.bss*) *(COMMON) end = .; }} >RAM
}}
"""


def load(image: Path) -> tuple["Uc", int]:
    """A processor with this ELF image in its memory and an empty stack; and the entry point."""
    import unicorn
    from elftools.elf.elffile import ELFFile
    from unicorn import arm_const
    from unicorn.unicorn_py3.unicorn import Uc

    # UC_MODE_MCLASS would select a Cortex-M33, whatever the model.
    cpu = Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
    cpu.mem_map(PROGRAM, FLASH_END - PROGRAM, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
    cpu.mem_map(RAM, RAM_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
    cpu.reg_write(arm_const.UC_ARM_REG_SP, STACK_TOP)
    with image.open("rb") as stream:
        elf = ELFFile(stream)
        for segment in elf.iter_segments("PT_LOAD"):
            if segment["p_filesz"]:
                cpu.mem_write(segment["p_vaddr"], segment.data())
        return cpu, elf["e_entry"] | 1
