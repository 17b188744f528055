"""The latest alarms and faults of all boards, with their pictures."""

import threading
from collections import deque
from itertools import count
from typing import Any

MOST_ALARMS = 200


class Alarms:
    def __init__(self) -> None:
        self.entries = deque[tuple[dict[str, Any], bytes | None]](maxlen=MOST_ALARMS)
        self.numbers, self.lock = count(1), threading.Lock()

    def add(self, event: dict[str, Any], picture: bytes | None) -> None:
        with self.lock:
            facts = {"number": next(self.numbers), "pictured": bool(picture)}
            self.entries.appendleft((event | facts, picture))

    def picture(self, number: int) -> bytes | None:
        with self.lock:
            return next((picture for e, picture in self.entries if e["number"] == number), None)

    def snapshot(self) -> list[dict[str, Any]]:
        """The newest first."""
        with self.lock:
            return [event for event, _ in self.entries]
