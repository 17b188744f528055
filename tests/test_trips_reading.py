"""A trip gives the same motion however it was saved, and faults in it spoil no feature."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tinyrads.trips.features import FEATURES
from tinyrads.trips.measuring import measure
from tinyrads.trips.motion import percentiles
from tinyrads.trips.reading import find_trips, is_trips
from tinyrads.trips.tracks import read_steps
from tinyrads_codegen.errors import TinyradsError
from trips_helpers import drive, road, write_trip

WAY = drive(np.random.default_rng(0), road(np.random.default_rng(0))).round(1)
START = datetime(2026, 3, 31, 23, 58, tzinfo=UTC)
CLOCK = [START + timedelta(seconds=n) for n in range(len(WAY))]


def saved(folder, text, name="trip.csv"):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


def measured(folder, way):
    return measure(*find_trips(write_trip(folder / "trip.csv", way)))


def named(folder, way):
    return dict(zip(FEATURES, measured(folder, way).features, strict=True))


def degrees(longitude=13.2):
    """At 60 degrees north, a degree is 111,412 m of latitude and 55,800 m of longitude."""
    east = (longitude + WAY.real / 55_800 + 180) % 360 - 180
    return list(zip(60 + WAY.imag / 111_412, east, CLOCK, strict=True))


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("x,y\n", "{x},{y}\n"),
        ("\ufeffX , Y\r\n", "{x} , {y}\r\n"),
        ("Trip 7\n\ny (m)\tx (m)\tnote\n", "{y}\t{x}\tfine\n"),
        ("", "{x},{y}\n"),
        ("time_ms,x,y\n", "{n}000,{x},{y}\n"),
    ],
)
def test_metres_in_any_dialect(tmp_path, head, row):
    rows = (row.format(x=p.real + 0, y=p.imag + 0, n=n) for n, p in enumerate(WAY))
    assert read_steps(saved(tmp_path, head + "".join(rows))) == pytest.approx(np.diff(WAY))


def test_decimal_commas(tmp_path):
    text = "x;y\n" + "".join(f"{p.real};{p.imag}\n" for p in WAY).replace(".", ",")
    assert read_steps(saved(tmp_path, text)) == pytest.approx(np.diff(WAY))


@pytest.mark.parametrize("longitude", [13.2, 179.9999, -179.9999])
@pytest.mark.parametrize(
    "spell",
    [datetime.isoformat, datetime.timestamp, lambda t: t.timestamp() * 1000, "{:%X}".format],
)
def test_degrees_across_midnight_and_the_date_line(tmp_path, longitude, spell):
    rows = (f"{spell(time)},{lon},{lat}\n" for lat, lon, time in degrees(longitude))
    steps = read_steps(saved(tmp_path, "Time,Longitude,Latitude\n" + "".join(rows)))
    assert steps == pytest.approx(np.diff(WAY), abs=0.02)


def test_gpx_in_any_order_and_with_a_pause(tmp_path):
    points = [
        f'<trkpt lat="{lat}" lon="{lon}">'
        f"<time>{time + timedelta(hours=n > 99):%Y-%m-%dT%XZ}</time></trkpt>"
        for n, (lat, lon, time) in enumerate(degrees())
    ]
    text = (
        '<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>'
        f"<trk><trkseg>{''.join(points[50:])}</trkseg><trkseg>{''.join(points[:51])}</trkseg></trk></gpx>"
    )
    expected = np.delete(np.diff(WAY), 99)
    assert read_steps(saved(tmp_path, text, "trip.GPX")) == pytest.approx(expected, abs=0.02)


def test_other_rates_and_lost_fixes_become_seconds(tmp_path):
    for times in (np.arange(0, 60.1, 0.2), np.arange(0, 61, 3)):
        rows = [f"{t:.1f},{10 * t:.1f},0\n" for t in times]
        rows[5] = f"{times[5]},NaN,\n"
        assert read_steps(saved(tmp_path, "t,x,y\n" + "".join(rows))) == pytest.approx([10] * 60)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "x,y\n0,0\n1,1\n2,two\n3,3\n4,4\n5,5\n", 'row 3 has "two"'),
        ("a.csv", "x,y\n0,0\n1,1\n2,inf\n", 'row 3 has "inf"'),
        ("a.csv", "x,y\n0,0\n", "too short"),
        ("a.csv", "x (ft),y (ft)\n0,0\n1,1\n", "x and y in metres"),
        ("a.csv", "lat,lon\n55,13\n55,13.1\n", "latitude, longitude and time"),
        ("a.csv", "55.7,13.2\n55.7,13.3\n", "latitude, longitude and time"),
        ("a.csv", "x,y\n13.2,55.7\n13.2001,55.7\n", "degrees, not metres"),
        ("a.csv", "lat,lon,time\n120,55,0\n120,55,1\n", 'row 1 has "120"'),
        ("a.csv", "lat,lon,time\n55,13,0\n55,13.1,60\n", "every 60 s"),
        ("a.csv", "x,y\n" + "".join(f"{900 * n},0\n" for n in range(99)), "as no car can"),
        ("a.csv", "x,y\n" + "0,0\n" * 90_000, "over 24 hours"),
        ("a.csv", "t,x,y\n46085.5,0,0\n46085.50001,9,9\n", "not days"),
        ("a.gpx", "<gpx><trk>", "damaged"),
        ("a.gpx", '<gpx><trk><trkpt lat="1" lon="2"/></trk></gpx>', "no track points with times"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_file_and_cause(tmp_path, name, text, message):
    with pytest.raises(TinyradsError, match=f"{name}.*{message}"):
        measure(*find_trips(saved(tmp_path, text, name)))


def test_features_of_a_known_drive(tmp_path):
    circle = 100 * np.exp(0.1j * np.arange(301))  # 10 m/s, so 1 m/s^2 sideways
    found = named(tmp_path, np.r_[circle, np.full(40, circle[-1])] - circle[0])
    assert found["length"] == pytest.approx(3000, rel=0.01)
    assert found["speed p50"] == pytest.approx(10, rel=0.01)
    assert found["stops by speed"] == found["stops by distance"] == 1
    assert found["stops per km"] == pytest.approx(1 / 3, rel=0.01)
    assert found["acceleration p50"] == pytest.approx(0, abs=0.02)
    assert found["mean heading change"] == pytest.approx(0.1, rel=0.02)
    assert found["turning aggression p50"] == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_jumps_spoil_no_feature(tmp_path, seed):
    spike, shift = np.random.default_rng(seed).integers(0, len(WAY), 2)
    faulty = WAY.copy()
    faulty[spike] += 5000
    faulty[shift:] += 80j
    clean = measured(tmp_path, WAY).features
    assert measured(tmp_path, faulty).features == pytest.approx(clean, rel=0.1, abs=0.03)


def test_wander_at_a_standstill_is_not_turning(tmp_path):
    wander = np.random.default_rng(0).normal(0, 0.15, (600, 2)) @ [1, 1j]
    clean, waited = named(tmp_path, WAY), named(tmp_path, np.r_[wander, WAY])
    for name in ("mean heading change", "turning aggression p95", "mean acceleration"):
        assert waited[name] == pytest.approx(clean[name], rel=0.02)
    twitch = np.r_[np.zeros(30), 3, 3 + 3j, 6 + 3j, np.full(30, 6 + 3j)]
    for still in (wander, twitch, np.zeros(31, complex)):
        parked = measured(tmp_path, still)
        assert parked.parked
        assert np.isfinite(parked.features).all()


def test_percentiles_are_numpy_s():
    values, ranks = np.random.default_rng(0).normal(size=38), (0, 5, 51, 95, 100)
    assert percentiles(values, ranks) == np.percentile(values, ranks, method="nearest").tolist()


def test_finding_trips(tmp_path):
    for name in ("b/10.csv", "b/9.csv", "b/._9.csv", "a/may/1.csv", "__MACOSX/a/1.csv"):
        write_trip(tmp_path / name, WAY)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "b/photo.png").touch()
    assert [trip.id for trip in find_trips(tmp_path)] == ["a/may/1.csv", "b/9.csv", "b/10.csv"]
    assert is_trips(tmp_path)
    assert not is_trips(tmp_path / "b/9.csv")
    (tmp_path / "tables").mkdir()
    saved(tmp_path / "tables", "heat,load\n1,2\n")
    assert not is_trips(tmp_path / "tables")
