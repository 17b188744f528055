"""What supplies a board's readings: a source file that defines `tinyrads_sense`."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Blueprint

# The camera library's last release lacks the OV7675, so a commit is pinned.
_CAMERA = (
    "Arduino_OV767X=https://github.com/arduino-libraries/Arduino_OV767X"
    "/archive/e5dd28f208a30f1684c36ee5ba28b2a9fea281b8.zip"
)
_BUILT_IN = {  # name: source file, library
    "camera": ("camera.cpp", _CAMERA),
    "accelerometer-rev1": ("accelerometer.cpp", "arduino-libraries/Arduino_LSM9DS1@1.1.1"),
    "accelerometer-rev2": ("accelerometer.cpp", "arduino-libraries/Arduino_BMI270_BMM150@1.2.3"),
}
ACCELEROMETER_FEATURES = ("mean x", "mean y", "mean z", "shake x", "shake y", "shake z")


@dataclass(frozen=True)
class Sensor:
    name: str
    files: dict[str, str] = field(default_factory=dict)
    library: str = ""  # as PlatformIO's lib_deps names it


def find_sensor(choice: str | None, blueprint: Blueprint) -> Sensor:
    """A built-in sensor by name, or the user's source file. By default frames get the camera."""
    choice = choice or ("camera" if blueprint.frames else "none")
    if choice == "none":
        return Sensor(choice)
    if choice not in _BUILT_IN:
        return _users_sensor(Path(choice))
    if (choice == "camera") != blueprint.frames or (
        choice != "camera" and blueprint.network.inputs != len(ACCELEROMETER_FEATURES)
    ):
        raise TinyradsError(
            f"The {choice} does not give the samples that this model takes. Train on what "
            f"`tinyrads capture` saves after `tinyrads flash --sensor {choice}`."
        )
    file, library = _BUILT_IN[choice]
    source = resources.files("tinyrads_firmware").joinpath("sensors", file).read_text("utf-8")
    if choice == "accelerometer-rev2":  # the two libraries differ only in their names
        source = source.replace("Arduino_LSM9DS1", "Arduino_BMI270_BMM150")
    return Sensor(choice, {f"tinyrads_{file}": source}, library)


def _users_sensor(path: Path) -> Sensor:
    if path.suffix not in (".c", ".cpp") or not path.is_file():
        raise TinyradsError(
            f"{path} is no sensor. Choose none, {', '.join(_BUILT_IN)}, or a .c or .cpp file "
            "that defines tinyrads_sense."
        )
    return Sensor("custom", {f"tinyrads_sensor{path.suffix}": path.read_text("utf-8", "replace")})
