"""Takes readings in the background."""

import threading
from typing import Self


class Poller:
    """Calls `read` every `period` seconds, within a `with` block."""

    def __init__(self, period: float) -> None:
        self._period, self._stop = period, threading.Event()
        self._thread = threading.Thread(target=self._poll, name=f"edgekit-{type(self).__name__.lower()}")

    def read(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _poll(self) -> None:
        while not self._stop.wait(self._period):
            self.read()
