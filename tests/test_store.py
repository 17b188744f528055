from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from bench import Bench, PowerCut, table_model
from tinyrads.boards.chip import PAGE, Flash
from tinyrads.boards.errors import BoardError
from tinyrads.boards.virtual import firmware_image
from tinyrads_codegen.protocol import Region


class FailingFlash(Flash):
    """Loses power in the middle of an operation, after `whole` of them."""

    def __init__(self, pages, whole):
        self.pages, self.left = dict(pages), whole

    def erase(self, address):
        self.left -= 1
        if self.left < 0:
            old = self.pages.get(address, bytes(PAGE))
            self.pages[address] = old[: PAGE // 2] + b"\xff" * (PAGE // 2)
            raise PowerCut
        return super().erase(address)

    def program(self, address, data):
        self.left -= 1
        if self.left < 0:
            super().program(address, data[: len(data) // 8 * 4])
            raise PowerCut
        return super().program(address, data)


def variant(contents, n):
    settings = contents.settings.copy()
    settings["int8_threshold"] += n
    view = bytes([n]) + contents.view[1:] if contents.view else b""
    return replace(contents, weights=contents.weights + np.float32(n), settings=settings, view=view)


def woken(image, flash):
    """The checksum of the model that a board wakes with."""
    with Bench(image, flash=flash) as bench, bench.board() as board:
        return board.hello.checksum


@pytest.mark.parametrize(("frames", "saves"), [(False, 0), (False, 1), (False, 3), (True, 2)])
def test_a_power_cut_at_any_write_or_erase_leaves_the_old_model_or_the_new(
    track_model, frames, saves
):
    old = (track_model if frames else table_model()).contents()
    image, flash = firmware_image(old), Flash()
    for n in range(saves):
        with Bench(image, flash=flash) as bench, bench.board() as board:
            board.install(old := variant(old, n + 1))
    new = variant(old, 9)
    for whole in count():
        failing = FailingFlash(flash.pages, whole)
        try:
            with Bench(image, flash=failing) as bench, bench.board() as board:
                board.install(new)
            break
        except BoardError:
            assert failing.left < 0
            assert woken(image, failing) in (old.checksum, new.checksum)
    assert whole >= 4 and woken(image, failing) == new.checksum


def test_a_damaged_slot_gives_way_to_the_one_before():
    first = table_model().contents()
    image, flash = firmware_image(first), Flash()
    for n in (1, 2):
        with Bench(image, flash=flash) as bench, bench.board() as board:
            board.install(variant(first, n))
    flash.program(max(flash.pages) + 100, bytes(4))
    assert woken(image, flash) == variant(first, 1).checksum


def test_firmware_with_another_model_ignores_what_was_saved():
    flash, other = Flash(), table_model(seed=1).contents()
    with Bench(table_model(), flash=flash) as bench, bench.board() as board:
        board.install(variant(other, 1))
    assert woken(firmware_image(other), flash) == other.checksum


def test_worn_flash_is_reported():
    class Worn(Flash):
        def program(self, address, data):
            return super().program(address, bytes(4) + data[4:])

    with (
        Bench(table_model(), flash=Worn()) as bench,
        bench.board() as board,
        pytest.raises(BoardError, match="does not keep"),
    ):
        board.install(table_model(seed=1).contents())


def test_what_a_host_does_not_save_is_undone_when_it_leaves():
    own = table_model().contents()
    with Bench(table_model()) as bench:
        with bench.board() as board:
            board.load(variant(own, 1))
        with bench.board() as board:
            board.confirm(Region.WEIGHTS, own.parts[0])
        assert not bench.parts.flash.pages
