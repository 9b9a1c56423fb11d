"""A bounded set of a site's frames, from folders, videos and live sources."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from edgekit_runtime.errors import Error
from edgekit_runtime.images import list_files
from edgekit_runtime.letterbox import InputSpec, Placement
from edgekit_runtime.progress import track
from edgekit_runtime.routing.levels import shows_nothing
from edgekit_runtime.routing.sampling import MIN_SIDE, colour_sample
from edgekit_runtime.sources import Source, open_source
from edgekit_runtime.sources.files import evenly

log = logging.getLogger("edgekit.learn")
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"})
FEWEST = 8
LARGEST_ZOOM = 2  # no teacher looks closer
LIVE_INTERVAL, LIVE_ARRIVALS = 1.0, 16  # seconds between kept frames, and new frames that a round waits for


class Footage:
    """Files are sampled evenly, once. Live sources go on adding frames, of which the newest are kept."""

    def __init__(self, sources: Sequence[str], spec: InputSpec, limit: int) -> None:
        self._spec, self.skipped = spec, 0
        self._arrived: deque[np.ndarray] = deque(maxlen=limit)
        self._fresh = threading.Semaphore(0)
        self._readers: list[tuple[Source, threading.Thread]] = []
        with ExitStack() as stack:
            stack.callback(self.__exit__)
            self.stored = self._read([name for source in sources for name in _with_videos_inside(source)], limit)
            if not self.live and len(self.stored) < FEWEST:
                raise Error(f"the footage has {len(self.stored)} usable frames; give at least {FEWEST}, or better 100")
            stack.pop_all()

    @property
    def live(self) -> bool:
        return bool(self._readers)

    def frames(self) -> list[np.ndarray]:
        """For the next round."""
        for _ in track(range(LIVE_ARRIVALS * self.live), "waiting for live frames"):
            self._fresh.acquire()
        return [*self.stored, *self._arrived.copy()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for source, reader in self._readers:
            source.close()
            reader.join()

    def _read(self, names: Sequence[str], limit: int) -> list[np.ndarray]:
        lengths = []
        for name in names:
            source = open_source(name)
            if source.kind == "live":
                self._readers.append((source, threading.Thread(target=self._collect, args=[source], daemon=True)))
                self._readers[-1][1].start()
            else:  # opened again to be read, since a folder may hold more videos than may be open at once
                lengths.append((name, source.count or sum(1 for _ in source)))
        ends = np.cumsum([length for _, length in lengths])
        quotas = np.diff(np.rint(ends * min(limit / ends[-1], 1)).astype(int), prepend=0).tolist() if lengths else []
        frames = []
        for (name, length), quota in zip(lengths, quotas, strict=True):
            with open_source(name) as source:
                picked = source.pick(list(evenly(length, quota)))
                kept = [self._usable(frame.image) for frame in track(picked, "reading frames", quota)]
                frames += [frame for frame in kept if frame is not None]
        if self.skipped:
            log.warning("skipped %d blank or too narrow frames", self.skipped)
        return frames

    def _collect(self, source: Source) -> None:
        due = 0.0
        for frame in source:
            if (frame.seconds or 0) >= due and (image := self._usable(frame.image)) is not None:
                due = (frame.seconds or 0) + LIVE_INTERVAL
                self._arrived.append(image)
                self._fresh.release()

    def _usable(self, image: np.ndarray) -> np.ndarray | None:
        width, height = Placement.of(self._spec, *image.shape[1::-1])[2:4]
        if min(width, height, *image.shape[:2]) < MIN_SIDE or shows_nothing(colour_sample(image)):
            self.skipped += 1
            return None
        largest = LARGEST_ZOOM * width, LARGEST_ZOOM * height
        # Bilinear, as at deployment: averaging would remove noise that the deployed model will see.
        return cv2.resize(image, largest) if image.shape[1] > largest[0] else image


def _with_videos_inside(source: str) -> list[str]:
    if not Path(source).is_dir() or not (videos := list_files(Path(source), VIDEO_SUFFIXES)):
        return [source]
    return [source] * bool(list_files(Path(source))) + list(map(str, videos))
