"""Images and video files, which drop nothing."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2

from ..errors import Error
from ..images import IMAGE_SUFFIXES, list_files, read_image
from .base import Source, SourceFrame
from .capture import frame_count, frame_rate

log = logging.getLogger("edgekit.sources")
SEEK_BEYOND = 100  # frames; a seek decodes from the last key frame, so shorter gaps are read through


def evenly(total: int, count: int) -> Iterator[int]:
    count = min(count, total)
    return ((2 * index + 1) * total // (2 * count) for index in range(count))


class Images(Source):
    kind = "images"

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._in_folder = path.is_dir()
        self._root, self._files = (path, list_files(path)) if self._in_folder else (path.parent, [path])
        if not self._files:
            raise Error(f"{path} has no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        self.count = len(self._files)

    def leave_out(self, unwanted: Callable[[Path], bool]) -> None:
        self._files = [file for file in self._files if not (self._in_folder and unwanted(file))]
        self.count = len(self._files)

    def __iter__(self) -> Iterator[SourceFrame]:
        return self.pick(range(len(self._files)))

    def pick(self, numbers: Sequence[int]) -> Iterator[SourceFrame]:
        for number in numbers:
            if self._closed:
                return
            file = self._files[number]
            try:
                image = read_image(file)
            except Error as error:
                if not self._in_folder:
                    raise
                log.warning("%s", error)
                self.failures.append(str(error))
                continue
            yield SourceFrame(image, number, file.relative_to(self._root).as_posix(), None)


class Video(Source):
    kind = "video"

    def __init__(self, capture: cv2.VideoCapture, name: str) -> None:
        super().__init__(name)
        self._capture, self.fps, self.count = capture, frame_rate(capture), frame_count(capture)

    def __iter__(self) -> Iterator[SourceFrame]:
        number, seconds = 0, 0.0
        try:
            while not self._closed:
                read, image = self._capture.read()
                if not read:
                    self._check_complete(number, seconds)
                    return
                seconds = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield SourceFrame(image, number, self.name, seconds)
                number += 1
        finally:
            self._capture.release()

    def pick(self, numbers: Sequence[int]) -> Iterator[SourceFrame]:
        if not self.count or self.count <= SEEK_BEYOND * len(numbers):
            wanted = set(numbers)
            yield from islice((frame for frame in self if frame.number in wanted), len(wanted))
            return
        for number in numbers:
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, number)
            read, image = self._capture.read()
            if not read:
                self._check_complete(number, 0)
                return
            yield SourceFrame(image, number, self.name, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)

    def _check_complete(self, frames: int, seconds: float) -> None:
        if not frames:
            raise Error(f"cannot read {self.name}: it has no frame that can be decoded")
        # Some containers only estimate their count from a nominal rate, so the clock must be short too.
        if self.count and self.fps and max(frames, seconds * self.fps) < 0.97 * self.count - 3:
            raise Error(f"{self.name} ends early: only {frames} of its {self.count} frames can be read")
