"""C literals that read back exactly."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray


def c_float(x: float | np.floating[Any]) -> str:
    """The shortest decimal that gives this float32."""
    if not np.isfinite(x):
        raise ValueError(f"{x} has no C literal")
    return f"{np.float32(x)!s}f"


def c_array(values: NDArray[Any]) -> str:
    """An initializer with its braces, for a flat array of the same type."""
    flat = np.asarray(values).ravel()
    if flat.dtype.kind == "f":
        words, across = [c_float(x) for x in flat], 6
    else:
        words, across = [str(x) for x in flat.tolist()], 16 if flat.itemsize == 1 else 8
    lines = (", ".join(words[first : first + across]) for first in range(0, len(words), across))
    return "{\n" + "".join(f"    {line},\n" for line in lines) + "}"


def c_string(text: str) -> str:
    """Any text as UTF-8, safe from escapes, trigraphs and the change of our prefix."""
    unsafe = rb'[^ -~]|["\\?]|(?i:t(?=inyrads))'
    data = re.sub(unsafe, lambda found: b"\\%03o" % found[0][0], text.encode(errors="replace"))
    return f'"{data.decode()}"'
