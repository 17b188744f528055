"""Gathers loads into bursts, as long as the free registers allow."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tinyrads_codegen.m4.assembler import Access, Place, access


class Burst(NamedTuple):
    loads: list[Access]
    served: list[tuple[int, list[str]]]  # the number of each need, and the registers of its places


def bursts(
    load: str, needs: Sequence[Sequence[Place]], registers: Sequence[str]
) -> Iterator[Burst]:
    """Serves the needs in order. A place is loaded once, and held until its last need."""
    last_need = {place: n for n, places in enumerate(needs) for place in places}
    waiting = list(reversed(last_need))
    held: dict[Place, str] = {}
    n = 0
    while n < len(needs):
        held = {place: register for place, register in held.items() if last_need[place] >= n}
        burst = Burst([], [])
        for register in [r for r in registers if r not in held.values()][: len(waiting)]:
            place = waiting.pop()
            held[place] = register
            burst.loads.append(access(load, register, place))
        while n < len(needs) and all(place in held for place in needs[n]):
            burst.served.append((n, [held[place] for place in needs[n]]))
            n += 1
        assert burst.served, "one need takes more registers than there are"
        yield burst
