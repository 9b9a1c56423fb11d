"""Writes what `detect` found: JSON Lines, and the frames with their boxes drawn on."""

import errno
import json
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from io import FileIO
from pathlib import Path
from typing import Self

import numpy as np

from edgekit_runtime.detections import Detections
from edgekit_runtime.detector import Detector
from edgekit_runtime.errors import file_errors
from edgekit_runtime.sources import Source, SourceFrame
from edgekit_runtime.sources.files import Images

from .drawing import draw_boxes
from .media import MARK, ImageFiles, VideoFile

_BACKLOG = 4


def detections_in(source: Source, detector: Detector) -> Generator[tuple[SourceFrame, Detections], None, None]:
    # Reading ahead would add delay to a live source, and a lone image would wait for graphs that it does not need.
    if source.kind == "live" or source.count == 1:
        yield from ((frame, detector(frame.image)) for frame in source)
        return
    waiting: deque[SourceFrame] = deque()

    def images() -> Iterator[np.ndarray]:
        for frame in source:
            waiting.append(frame)
            yield frame.image

    for found in detector.map(images(), in_step=True):
        yield waiting.popleft(), found


def json_line(frame: SourceFrame, found: Detections, names: Sequence[str]) -> str:
    boxes = zip(
        found.xyxy.astype(float).round(2).tolist(),
        found.confidence.tolist(),
        found.class_id.tolist(),
        strict=True,
    )
    record = {
        "source": frame.name,
        "frame": frame.number,
        "seconds": frame.seconds and round(frame.seconds, 3),
        "width": frame.image.shape[1],
        "height": frame.image.shape[0],
        "route": found.route,
        "detections": [
            {"xyxy": xyxy, "confidence": round(score, 5), "class_id": class_id, "name": names[class_id]}
            for xyxy, score, class_id in boxes
        ],
    }
    return json.dumps(record)


class Recorder:
    """Draws and encodes in a thread of its own, a few frames behind the detector."""

    def __init__(self, folder: Path, source: Source, names: Sequence[str]) -> None:
        self._names = names
        # A live run cannot be repeated, so a restart must not overwrite the last one.
        stamp = time.strftime("-%Y%m%d-%H%M%S") if source.kind == "live" else ""
        self._media: ImageFiles | VideoFile
        if isinstance(source, Images):
            inside = folder.resolve()
            source.leave_out(lambda file: file.stem.endswith(MARK) and file.resolve().is_relative_to(inside))
            self._media = ImageFiles(folder)
        else:
            stem = Path(source.name).stem if Path(source.name).is_file() else "stream"
            self._media = VideoFile(folder / f"{stem}{stamp}{MARK}.mp4", source)
        self._path = folder / f"detections{stamp}.jsonl"
        with file_errors(f"write to {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
        self._lines: FileIO | None = None
        self._pool = ThreadPoolExecutor(1, "edgekit-recorder")
        self._pending: deque[Future[None]] = deque()

    def add(self, frame: SourceFrame, found: Detections) -> None:
        self._pending.append(self._pool.submit(self._write, frame, found))
        if len(self._pending) > _BACKLOG:
            self._pending.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        if self._lines:
            self._lines.close()
        try:
            self._media.close()
        finally:
            for write in self._pending:
                write.result()

    def _write(self, frame: SourceFrame, found: Detections) -> None:
        line = (json_line(frame, found, self._names) + "\n").encode()
        with file_errors(f"write {self._path}"):
            # Opened only now, so that a source that cannot be read leaves earlier results alone.
            self._lines = self._lines or FileIO(self._path, "w")
            end = self._lines.tell()
            if self._lines.write(line) != len(line):
                self._lines.truncate(self._lines.seek(end))
                raise OSError(errno.ENOSPC, "the disk is full")
        self._media.add(frame._replace(image=draw_boxes(frame.image, found, self._names)))
