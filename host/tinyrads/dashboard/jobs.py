"""Long work in a thread of its own, which the page can follow, pause, stop and resume."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from tinyrads.events import Epoch, Event, Listener, Note, Step
from tinyrads_codegen.errors import TinyradsError

POINTS = 400  # epochs that a chart of losses holds, at most
_NOTES = 50
_FAREWELL = 10.0  # seconds for work to notice that the dashboard closes


class _Stopped(Exception):
    """Raised from the listener, which is how the API's work is ended."""


class Job:
    def __init__(
        self,
        title: str,
        work: Callable[[Listener], object],
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        """Starts at once. `aliases` are the names to show for participants."""
        self.title, self.work, self.aliases = title, work, aliases or {}
        self.notes = deque[str](maxlen=_NOTES)
        self.epochs: list[Epoch] = []
        self.going = threading.Event()
        self._start()

    @property
    def active(self) -> bool:
        return not self.outcome

    @property
    def status(self) -> str:
        going = "running" if self.going.is_set() else "paused"
        return self.outcome or ("stopping" if self.stopping else going)

    def pause(self) -> None:
        """Hold at the next event, with everything in hand."""
        if not self.stopping:
            self.going.clear()

    def stop(self) -> None:
        self.stopping = True
        self.going.set()

    def resume(self) -> None:
        """Go on after a pause. Work that has ended early is called again."""
        if self.outcome in ("stopped", "failed"):
            self._start()
        self.going.set()

    def close(self) -> None:
        self.stop()
        self.thread.join(_FAREWELL)

    def snapshot(self) -> dict[str, Any]:
        losses: dict[str, list[tuple[int, float]]] = {}
        for epoch in self.epochs:
            for name, loss in epoch.losses.items():
                losses.setdefault(self.aliases.get(name, name), []).append((epoch.done, loss))
        return {
            "title": self.title,
            "status": self.status,
            "error": self.error,
            "notes": list(self.notes),
            "losses": losses,
            **vars(self.step),
        }

    def _start(self) -> None:
        self.outcome, self.error, self.stopping, self.step = "", "", False, Step(self.title)
        self.notes.clear()
        self.going.set()
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def _run(self) -> None:
        outcome = "failed"
        try:
            self.work(self._hear)
            outcome = "done"
        except _Stopped:
            outcome = "stopped"
        except (TinyradsError, OSError) as error:
            self.error = str(error)
        finally:
            self.outcome = outcome

    def _hear(self, event: Event) -> None:
        if isinstance(event, Note):
            self.notes.append(" ".join(self.aliases.get(w, w) for w in event.text.split(" ")))
            return  # notes also come while a result is saved, which must not be cut short
        if isinstance(event, Epoch):
            self._record(event)
            event = Step("Epoch", event.done, event.total)
        self.step = event
        self.going.wait()
        if self.stopping:
            raise _Stopped

    def _record(self, epoch: Epoch) -> None:
        """A resumed run goes back to its checkpoint, and so does the chart."""
        every = epoch.total // POINTS + 1
        earlier = [old for old in self.epochs if old.done < epoch.done and old.done % every == 0]
        self.epochs = [*earlier, epoch]
