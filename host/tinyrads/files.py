"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import secrets
from pathlib import Path

from tinyrads_codegen.errors import TinyradsError


def write_atomically(path: Path, content: bytes) -> None:
    """Make `path` hold `content`, or leave it as it was."""
    draft = path.parent / f".{secrets.token_hex(8)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TinyradsError(
            f"Cannot write {path}: {error.strerror}. Choose a place that is writable and has room."
        ) from error
