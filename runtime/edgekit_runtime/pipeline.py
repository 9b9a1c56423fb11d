"""The end of the path from frame to boxes, and that path for several frames at once."""

import queue
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager

import numpy as np

from .detections import NOTHING, Detections
from .head import Outputs
from .letterbox import Letterbox, Placement
from .policies.base import FeedForwardPolicy, Steering, Step
from .stream import Stream


def finish(stream: Stream, step: Step, placement: Placement) -> Detections:
    head, result = stream.model.head, step.result
    candidates = head.candidates(result, stream.selection.confidence) if isinstance(result, Outputs) else result
    # After the network has emptied the caches, decoding even no boxes takes a twentieth of an int8 frame's time.
    found = stream.selection.apply(*head.decode(candidates), placement) if len(candidates.rows) else NOTHING
    return Detections(found.xyxy, found.confidence, found.class_id, step.route, step.trace)


def in_parallel(
    policy: FeedForwardPolicy, frames: Iterable[np.ndarray], lock: AbstractContextManager
) -> Iterator[Detections]:
    """One frame for each thread, which scales better than all threads on one frame. Order is kept."""
    model, lanes = policy.stream.model, policy.stream.model.threads
    idle: queue.SimpleQueue[Stream] = queue.SimpleQueue()
    for _ in range(lanes):
        idle.put(Stream(model, policy.stream.selection, lanes))

    def detect(letterbox: Letterbox, steering: Steering) -> Detections:
        stream = idle.get()
        try:
            step = Step(stream.run(letterbox.canvas, steering.bn), steering.route, steering.trace)
            return finish(stream, step, letterbox.placement)
        finally:
            idle.put(stream)

    letterboxes = [Letterbox(model.bundle.manifest.input) for _ in range(2 * lanes + 1)]
    pending: deque[Future[Detections]] = deque()
    with ThreadPoolExecutor(lanes, "edgekit-lane") as pool:
        try:
            for index, frame in enumerate(frames):
                letterbox = letterboxes[index % len(letterboxes)]
                letterbox.place(frame)
                with lock:
                    pending.append(pool.submit(detect, letterbox, policy.steer(letterbox)))
                if len(pending) == len(letterboxes):
                    yield pending.popleft().result()
        except Exception:
            yield from (result.result() for result in pending)  # frames before a bad one are not lost
            raise
        yield from (result.result() for result in pending)
