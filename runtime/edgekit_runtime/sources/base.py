"""What every source of frames offers."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np


class SourceFrame(NamedTuple):
    image: np.ndarray
    number: int  # from 0; on a live source, a gap is dropped frames
    name: str  # the image's path within its folder, or the source's name
    seconds: float | None  # since the video's or the stream's start


class Source:
    kind: Literal["images", "video", "live"]
    fps: float | None = None
    count: int | None = None
    dropped = 0

    def __init__(self, name: str) -> None:
        self.name = name  # safe to show: without credentials
        self._closed = False
        self.failures: list[str] = []  # files that could not be read, each with its cause

    def __iter__(self) -> Iterator[SourceFrame]:
        raise NotImplementedError

    def pick(self, numbers: Sequence[int]) -> Iterator[SourceFrame]:
        """The frames with these rising numbers, without decoding all the others. Not for live sources."""
        raise NotImplementedError

    def close(self) -> None:
        """End the iteration. Another thread or a signal handler may call this."""
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
