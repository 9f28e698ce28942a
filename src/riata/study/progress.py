"""Telling a caller how far the work has come."""

import sys
import time
from collections.abc import Callable
from threading import Lock

from riata.language import current_language, speaking, tr

# Called with a translated description of the stage, the steps done and their total. Any thread may call it.
Progress = Callable[[str, int, int], None]
MINUTE = 60.0


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers who do not watch."""


class TimeLeft:
    """A `Progress` for logs and notebooks: a line a minute, for a stage that has at least a minute left."""

    def __init__(self, say: Callable[[str], None] | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        self.say, self.clock, self.lang = say or (lambda text: print(text, file=sys.stderr)), clock, current_language()
        self._lock, self._stage, self._due = Lock(), ("", 0), clock() + MINUTE / 4
        self._marks: list[tuple[float, int]] = []

    def __call__(self, stage: str, done: int, total: int) -> None:
        with self._lock, speaking(self.lang):
            now = self.clock()
            if (stage, total) != self._stage or done < self._marks[-1][1]:
                self._stage, self._marks = (stage, total), []
            self._marks = [*self._marks[:2], (now, done)]
            # The first step may include compiling, so it sets the pace only if it took longer than that does.
            since, before = self._marks[len(self._marks) > 2]
            if done == before or now < self._due or (len(self._marks) < 3 and now - since < MINUTE):
                return
            if (left := (now - since) / (done - before) * (total - done)) >= MINUTE:
                self._due = now + MINUTE
                line = tr(
                    "{stage}: {share:.0%} done, about {minutes:,.0f} min left.",
                    stage=stage,
                    share=done / total,
                    minutes=left / MINUTE,
                )
                self.say(line)
