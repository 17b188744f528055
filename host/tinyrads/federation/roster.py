"""Runs a round on all participants at once, and goes on without those that fail or lag."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from tinyrads.events import Listener, Note
from tinyrads.federation.participants import Participant, Task, Update
from tinyrads_codegen.errors import TinyradsError

T = TypeVar("T")

GRACE = 20.0  # seconds that a round waits beyond what the finished participants suggest
RETRY = 0.5  # seconds between attempts to bring one back
_LAG = 3  # times the pace of the slowest that has finished


def in_parallel(function: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
    """Like `map`, with a thread for each call: it takes the slowest board's time, not the sum."""
    pool = ThreadPoolExecutor(max(len(arguments[0]), 1))
    try:
        return list(pool.map(function, *arguments))
    finally:
        pool.shutdown(wait=False)  # after Ctrl-C, the threads end as their ports close


class Roster:
    def __init__(self, participants: Sequence[Participant], listener: Listener) -> None:
        self.participants, self.listener = participants, listener
        self.pool = ThreadPoolExecutor(2 * len(participants))
        self.away: dict[int, Future[None]] = {}  # each one's attempt to rejoin
        self.in_step: set[int] = set()  # these hold the last round's weights
        self.refused: set[int] = set()  # in the last round
        self.trouble = ""  # the last reason why one left

    def close(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)

    def round(self, task: Task, seeds: Sequence[int]) -> dict[int, Update]:
        """The updates that came in time, by participant."""
        self._welcome()
        anew = task._replace(step=None, fresh=True)
        jobs = {
            self.pool.submit(
                participant.round, (task if n in self.in_step else anew)._replace(seed=seeds[n])
            ): n
            for n, participant in enumerate(self.participants)
            if n not in self.away
        }
        updates: dict[int, Update] = {}
        start, pace = time.monotonic(), 0.0  # seconds a sample
        while jobs:
            most = max(self.participants[n].count for n in jobs.values())
            left = start + GRACE + _LAG * pace * most - time.monotonic()
            done = wait(jobs, max(left, 0) if updates else None, FIRST_COMPLETED).done
            for job in done or list(jobs):
                n = jobs.pop(job)
                if not done:
                    self._dismiss(n, job, "It takes far longer than the others.")
                elif isinstance(error := job.exception(), TinyradsError):
                    self._dismiss(n, job, str(error))
                else:
                    updates[n] = job.result()
                    pace = max(pace, (time.monotonic() - start) / self.participants[n].count)
        self.in_step = set(updates)
        return dict(sorted(updates.items()))

    def sifted(self, updates: dict[int, Update], reasons: dict[int, str]) -> dict[int, Update]:
        """The updates against which there is no reason. The user hears of each new one."""
        for n in sorted(reasons.keys() - self.refused):
            self.listener(Note(f"Refused the update of {self.participants[n].name}: {reasons[n]}."))
        self.refused = set(reasons)
        self.in_step -= self.refused
        return {n: update for n, update in updates.items() if n not in reasons}

    def _dismiss(self, n: int, job: Future[Update], reason: str) -> None:
        self.trouble = reason
        self.listener(Note(f"Going on without {self.participants[n].name}. {reason}"))
        self.away[n] = self.pool.submit(self._recall, n, job)

    def _recall(self, n: int, job: Future[Any]) -> None:
        job.exception()  # its port is in use until then
        time.sleep(RETRY)
        self.participants[n].rejoin()

    def _welcome(self) -> None:
        for n, attempt in list(self.away.items()):
            if attempt.done() and isinstance(attempt.exception(), TinyradsError):
                self.away[n] = self.pool.submit(self._recall, n, attempt)
            elif attempt.done():
                self.away.pop(n).result()
                self.listener(Note(f"{self.participants[n].name} has rejoined."))
