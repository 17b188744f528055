"""Reads one trip, in any of its formats, as the way covered in each second."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from tinyrads.sequences.times import read_times
from tinyrads.tables import Sheet, name_key, read_sheet
from tinyrads.tables.sheet import Doubles, listed
from tinyrads.tables.spelling import is_word
from tinyrads_codegen.errors import TinyradsError

Steps = NDArray[np.complex128]  # metres, east + i north

MOST_BYTES = 32 << 20
MOST_SECONDS = 86_400
DENSEST, SPARSEST = 0.005, 10  # seconds that usually pass between fixes
PAUSE = 30  # seconds without a fix, beyond which the way between is not guessed

_METRES = r"( ?[(\[]?(m|met(re|er)s)[)\]]?)?"
_DEGREES = r"( ?[(\[]?(°|deg(rees)?)[)\]]?)?"
_HEADINGS = {
    "x": rf"(x|east(ing)?){_METRES}",
    "y": rf"(y|north(ing)?){_METRES}",
    "latitude": rf"(gps )?lat(itude)?{_DEGREES}",
    "longitude": rf"(gps )?(lon|lng|long|longitude){_DEGREES}",
    "time": r"(gps |utc )?(t|time ?(stamp)?|date[ /]?time|seconds)( ?[(\[].*| m?s| utc)?",
}
_DAY = 86_400
_YEAR_5000 = 1e11  # in seconds since 1970: a later time is in milliseconds
_FARTHEST = 1e9  # m
_EQUATOR, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.694_379_99e-3  # WGS 84


def is_track(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".gpx" or bool(_columns(read_sheet(path)))
    except TinyradsError:
        return False


def read_steps(path: Path) -> Steps:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise TinyradsError(f"{path} is over {MOST_BYTES >> 20} MiB. Split it into trips.")
        content = path.read_bytes()
    except OSError as error:
        raise TinyradsError(f"Cannot read {path}: {error.strerror}. Check its access.") from error
    if (points := _plain(content)) is not None:
        return _moves(str(path), points)
    return _steps(_gpx(path, content) if path.suffix.lower() == ".gpx" else read_sheet(path))


def _plain(content: bytes) -> Steps | None:
    """The points of a file that is only `x,y` and pairs of numbers, which is how fleets come.

    Needing no study of its dialect, it is read twenty times faster than a table in general.
    """
    import pyarrow as pa

    heading, _, body = content.replace(b"\r\n", b"\n").partition(b"\n")
    text = np.frombuffer(body.rstrip() + b"\n", np.uint8)
    ends = np.flatnonzero((text == ord(",")) | (text == ord("\n")))
    rows = len(ends) // 2
    if heading != b"x,y" or rows > MOST_SECONDS or text[ends].tobytes() != b",\n" * rows:
        return None
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends - np.arange(len(ends))  # once the separators are gone
    digits = body.translate(None, b",\n")
    cells = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(digits))
    try:
        numbers = np.from_dlpack(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return numbers.view(np.complex128) if np.abs(numbers).max() <= _FARTHEST else None


def _gpx(path: Path, content: bytes) -> Sheet:
    from tinyrads.tables.delimited import parse

    try:
        points = ElementTree.fromstring(content.strip()).findall(".//{*}trkpt")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise TinyradsError(f"{path} is damaged, or no GPX ({error}). Export it again.") from error
    rows = [(p.get("lat", ""), p.get("lon", ""), p.findtext("{*}time", "").strip()) for p in points]
    if not (rows := [row for row in rows if row[2]]):
        raise TinyradsError(f"{path} has no track points with times. Export a recorded track.")
    return parse(str(path), "\n".join(map("\t".join, [("lat", "lon", "time"), *rows])), "\t")


def _columns(sheet: Sheet) -> dict[str, str]:
    """The name of the column for each of `_HEADINGS` that is there."""
    if sheet.headings is None and [column.numbers()[0] for column in sheet.columns] == [0, 0]:
        return dict(zip("xy", sheet.names, strict=True))  # degrees would not start from zero
    found: dict[str, str] = {}
    for role, pattern in _HEADINGS.items():
        names = [name for name in sheet.names if re.fullmatch(pattern, name_key(name))]
        if len(names) > 1:
            raise TinyradsError(f"{sheet.source} has {role} in {listed(names)}. Keep only one.")
        if names:
            found[role] = names[0]
    if not (found.keys() >= {"x", "y"} or found.keys() >= {"latitude", "longitude", "time"}):
        raise TinyradsError(
            f"{sheet.source} has the columns {listed(sheet.names)}. Give x and y in metres, "
            "a row a second, or latitude, longitude and time."
        )
    return found


def _steps(sheet: Sheet) -> Steps:
    columns = _columns(sheet)
    on_globe = columns.keys() >= {"latitude", "longitude", "time"}
    limits = {"longitude": 360, "latitude": 90} if on_globe else dict.fromkeys("xy", _FARTHEST)
    east, north = (_numbers(sheet, columns[role], most) for role, most in limits.items())
    times = _times(sheet, columns["time"]) if "time" in columns else np.arange(len(sheet) + 0.0)
    fixed = np.flatnonzero(np.isfinite(east + north + times))
    times, first = np.unique(times[fixed], return_index=True)  # which also puts them in order
    east, north = east[fixed[first]], north[fixed[first]]
    if len(times) < 2:
        raise TinyradsError(f"{sheet.source} has under two positions. Give a whole trip.")
    moves = _metres(east, north) if on_globe else _moves(sheet.source, east + 1j * north)
    return _each_second(sheet.source, moves, np.diff(times))


def _numbers(sheet: Sheet, name: str, most: float) -> Doubles:
    """NaN where the receiver had no fix."""
    numbers = sheet[name].numbers()
    if np.isnan(numbers).all():
        raise TinyradsError(f'{sheet.source} has no numbers in column "{name}". Write bare ones.')
    if len(doubtful := np.flatnonzero(~(np.abs(numbers) <= most))):
        cells = sheet[name].text()
        for row in doubtful:
            if is_word(cells[row]) or abs(numbers[row]) > most:
                raise TinyradsError(
                    f'{sheet.source}: row {row + 1} has "{cells[row]}" in column "{name}". '
                    f"Write a bare number from {-most:,.0f} to {most:,.0f}."
                )
    return numbers


def _times(sheet: Sheet, name: str) -> Doubles:
    """In seconds."""
    times = read_times(sheet, name)
    if re.search(r"\bms\b", name_key(name)) or times.min() > _YEAR_5000:
        return times / 1000
    if times.min() >= 0 and times.max() < _DAY:  # a time of day starts again at midnight
        return np.unwrap(times, period=_DAY)
    return times


def _moves(source: str, points: Steps) -> Steps:
    moves = points[1:] - points[:-1]
    if 0 < abs(points[0].imag) <= 90 and 0 < np.abs(moves).max(initial=0) < 0.01:
        raise TinyradsError(
            f"{source} seems to hold degrees, not metres. "
            "Name its columns latitude and longitude, and add one of time."
        )
    return moves


def _metres(longitude: Doubles, latitude: Doubles) -> Steps:
    """Each move on the plane that touches the globe under it, so no trip is too long to flatten."""
    middle = np.radians(latitude[1:] + latitude[:-1]) / 2
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
    east = np.radians((np.diff(longitude) + 180) % 360 - 180) * np.cos(middle)
    north = np.radians(np.diff(latitude)) * (1 - _ECCENTRICITY_SQUARED) / flattening
    return np.asarray((east + 1j * north) * _EQUATOR / np.sqrt(flattening))


def _each_second(source: str, moves: Steps, seconds: Doubles) -> Steps:
    if not DENSEST <= (usual := np.median(seconds)) <= SPARSEST:
        raise TinyradsError(
            f"{source} has a position every {usual:g} s, and needs one every {DENSEST} to "
            f"{SPARSEST} s. Log at such a rate, and write times as dates or in seconds, not days."
        )
    kept = seconds <= PAUSE
    clock, way = np.r_[0, seconds[kept].cumsum()], np.r_[0, moves[kept].cumsum()]
    if clock[-1] > MOST_SECONDS:
        raise TinyradsError(f"{source} lasts over {MOST_SECONDS // 3600} hours. Split it.")
    return np.diff(np.interp(np.arange(clock[-1] + 1e-3), clock, way))
