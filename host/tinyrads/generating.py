"""Writes a model's PlatformIO project."""

import json
import zlib
from pathlib import Path

from tinyrads.files import PathLike, check_output, write_atomically
from tinyrads.model import AnyModel, load, load_for_board
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.render import Files, render_project
from tinyrads_codegen.sensors import find_sensor

_RECORD = ".tinyrads.json"  # what was generated here: path, and the checksums it may have


def generate(
    model: AnyModel | PathLike | None,
    output: PathLike,
    *,
    name: str = "tinyrads",
    sensor: str | None = None,
    inference_only: bool = False,
) -> list[Path]:
    """Write the project and return its files. With no model, it holds an untrained one."""
    from tinyrads.starter import starter

    found = load(model) if model else starter(sensor)
    if project := getattr(found, "project", None):
        if sensor:
            raise TinyradsError("This model's project reads no sensor. Leave out --sensor.")
        files = project(name)
    else:
        contents = load_for_board(found).contents(trainable=not inference_only)
        files = render_project(contents, find_sensor(sensor, contents.blueprint), name)
    write_project(Path(output), files)
    return [Path(output, path) for path in files]


def write_project(folder: Path, files: Files) -> None:
    """Replace what was generated before, and nothing that the user wrote or edited."""
    check_output(folder, [], folder=True)
    record = folder / _RECORD
    try:
        ours: dict[str, list[int]] = dict(json.loads(record.read_bytes()))
    except (OSError, ValueError, TypeError):
        ours = {}
    ours = {
        path: sums
        for path, sums in ours.items()
        if (folder / path).resolve().is_relative_to(folder.resolve())
    }
    new = {path: zlib.crc32(text.encode()) for path, text in files.items()}
    present = {
        path: zlib.crc32((folder / path).read_bytes().replace(b"\r\n", b"\n"))
        for path in ours | new
        if (folder / path).is_file()
    }
    # An edited file is kept for as long as we have nothing new to say in it.
    edited = {path for path, crc in present.items() if crc not in ours.get(path, [])}
    changes = [path for path, crc in new.items() if present.get(path) != crc]
    changes = [
        path for path in changes if path not in edited or new[path] not in ours.get(path, [])
    ]
    for path in edited.intersection(changes):
        raise TinyradsError(
            f"{folder / path} holds changes of yours, which generating would overwrite. "
            "Move it away, or choose another folder."
        )
    # Until all is written, both the old and the new text of a file count as ours.
    both = {
        path: [*ours.get(path, []), *([new[path]] if path in new else [])] for path in ours | new
    }
    write_atomically(record, json.dumps(both).encode())
    for path in changes:
        write_atomically(folder / path, files[path].encode())
    for path in present.keys() - new.keys() - edited:
        (folder / path).unlink()
    write_atomically(
        record, json.dumps({path: [crc] for path, crc in new.items()}, indent=1).encode()
    )
