"""Compiles C for a bare Cortex-M4F, with GCC where there is one, else with Zig."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from tinyrads.boards.cache import cache_folder
from tinyrads.boards.cortex import LINKER_SCRIPT
from tinyrads_codegen.errors import TinyradsError

# What the generated PlatformIO project compiles our sources with.
FLAGS = ("-std=gnu11", "-O2", "-ffp-contract=off", "-ffunction-sections", "-fdata-sections")
_KEPT = 200  # images in the cache


@dataclass(frozen=True)
class Compiler:
    name: str
    version: str  # changes whenever the compiler does
    command: tuple[str, ...]
    link: tuple[str, ...]


def gcc() -> Compiler | None:
    if not (path := shutil.which("arm-none-eabi-gcc")):
        return None
    target = ("-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=softfp")
    link = ("-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-lm")
    return Compiler("gcc", str(Path(path).stat().st_mtime_ns), (path, *target), link)


def zig() -> Compiler:
    # Plain cortex_m4 would silently give software floats.
    target = ("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp")
    command = (sys.executable, "-m", "ziglang", "cc", *target, "-fno-sanitize=all")
    return Compiler("zig", metadata.version("ziglang"), command, ())


def default_compiler() -> Compiler:
    return gcc() or zig()


def build(
    sources: Mapping[str, str],
    entry: str = "main",
    compiler: Compiler | None = None,
    flags: tuple[str, ...] = (),
) -> Path:
    """Compile and link the .c files among `sources`, by path; return the cached ELF image."""
    compiler = compiler or default_compiler()
    command = (*compiler.command, *FLAGS, *flags)
    recipe = repr((compiler, command, entry, LINKER_SCRIPT, sorted(sources.items())))
    cache = cache_folder("images")
    image = cache / f"{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.elf"
    if image.exists():
        image.touch()
        return image
    with tempfile.TemporaryDirectory(dir=cache) as work:
        for name, text in {**sources, "memory.ld": LINKER_SCRIPT}.items():
            Path(work, name).parent.mkdir(parents=True, exist_ok=True)
            Path(work, name).write_text(text, "utf-8")
        units = [name for name in sources if name.endswith(".c")]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda c: _run(work, *command, "-c", c, "-o", f"{c}.o"), units))
        objects = [f"{unit}.o" for unit in units]
        layout = ("-Wl,-T,memory.ld", f"-Wl,-e,{entry}")
        _run(work, *command, *layout, *objects, *compiler.link, "-o", "image.elf")
        Path(work, "image.elf").replace(image)
    _prune(cache)
    return image


def _run(work: str, *command: str) -> None:
    done = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise TinyradsError(
            f"The ARM compiler failed. If it is arm-none-eabi-gcc, install newlib for it "
            f"(libnewlib-arm-none-eabi). It said:\n{done.stderr[-3000:]}"
        )


def _prune(cache: Path) -> None:
    try:
        for image in sorted(cache.glob("*.elf"), key=lambda path: path.stat().st_mtime)[:-_KEPT]:
            image.unlink()
    except FileNotFoundError:
        pass  # another process is pruning
