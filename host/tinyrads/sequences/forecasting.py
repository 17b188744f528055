"""Runs an LSTM over every row of a log."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tinyrads.nn import lstm
from tinyrads.sequences.log import Rows, windows
from tinyrads_codegen.lstm.network import Lstm
from tinyrads_codegen.lstm.quantize import QuantizedLstm
from tinyrads_codegen.network import Floats

_CELLS = 1 << 19  # units, times steps, times samples, in one pass
_LANES = 256  # runs side by side

Forward = Callable[[Floats, Any], tuple[Floats, list[Any]]]


def runs(depths: Rows) -> tuple[Rows, Rows]:
    """The first row and the length of each."""
    lasts = np.flatnonzero((depths >= 0) & (np.append(depths[1:], 0) <= 0))
    return lasts - depths[lasts], depths[lasts] + 1


def lanes(firsts: Rows, lengths: Rows, start: int, most: int) -> Rows:
    """Steps x runs: up to `most` rows of each run from step `start` on, with -1 past its end."""
    steps = np.arange(start, min(start + most, lengths.max()))[:, None]
    return np.where(steps < lengths, firsts + steps, -1)


def separated(values: Floats, depths: Rows) -> tuple[Floats, Rows]:
    """With a row of NaN before each run, at which a board forgets; and where those rows are."""
    starts = np.flatnonzero(depths == 0)
    return np.insert(values, starts, np.nan, axis=0), starts + np.arange(len(starts))


def log_odds(network: Lstm, weights: Floats, x: Floats, depths: Rows, int8: bool) -> Floats:
    """For each row, from it and the rows of its run before it. NaN where its depth is -1."""
    forward: Forward = partial(lstm.forward, network, weights)
    if int8:
        forward = QuantizedLstm.of(network, weights).forward
    odds, room = np.full(len(x), np.nan, np.float32), _CELLS // sum(network.hidden)
    if network.window:
        whole, count = np.flatnonzero(depths >= 0), max(1, room // network.window)
        for ends in (whole[at : at + count] for at in range(0, len(whole), count)):
            batch = windows(x, depths, ends, network.window).transpose(1, 2, 0)
            odds[ends] = forward(batch, None)[0][0]
        return odds

    x, (firsts, lengths) = np.nan_to_num(x), runs(depths)
    longest_first = np.argsort(-lengths, kind="stable")
    for group in (longest_first[at : at + _LANES] for at in range(0, len(firsts), _LANES)):
        states, start = list[Any](), 0
        while len(group := group[lengths[group] > start]):
            rows = lanes(firsts[group], lengths[group], start, max(1, room // len(group)))
            going = [state[..., : len(group)] for state in states]
            found, states = forward(x[rows].swapaxes(1, 2), going)
            odds[rows[rows >= 0]] = found[rows >= 0]
            start += len(rows)
    return odds
