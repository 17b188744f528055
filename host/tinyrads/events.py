"""How long work tells of its progress. Only the command line and the dashboard show it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """Something that the user should hear."""

    text: str


@dataclass(frozen=True)
class Step:
    task: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True)
class Epoch:
    done: int
    total: int
    losses: Mapping[str, float]  # by participant: the mean loss of a sample


Event = Note | Step | Epoch
Listener = Callable[[Event], None]


def unheard(event: Event) -> None:
    """The listener of those who have none."""
