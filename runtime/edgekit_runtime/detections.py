"""The result of one frame, and how scored anchors become it."""

from dataclasses import dataclass, field

import numpy as np

from .boxes import suppress
from .errors import Error
from .letterbox import Placement


@dataclass(frozen=True, eq=False)
class Detections:
    """Row-aligned arrays, best box first. Boxes are in the frame's pixels."""

    xyxy: np.ndarray
    confidence: np.ndarray
    class_id: np.ndarray
    route: str = "frozen"
    trace: dict[str, float] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.confidence)

    def __getitem__(self, rows: int | slice | np.ndarray) -> "Detections":
        index = np.atleast_1d(np.arange(len(self))[rows])
        return Detections(self.xyxy[index], self.confidence[index], self.class_id[index], self.route, self.trace)


NOTHING = Detections(np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, np.intp))


@dataclass(frozen=True)
class Selection:
    """Which scored boxes are reported."""

    confidence: float = 0.25
    iou: float = 0.45
    max_detections: int = 300

    def __post_init__(self) -> None:
        for name, value in (("confidence", self.confidence), ("iou", self.iou)):
            if not (isinstance(value, int | float | np.floating) and 0 <= value <= 1):
                raise Error(f"{name} must be a number from 0 to 1, not {value!r}")
        if not isinstance(self.max_detections, int) or self.max_detections < 1:
            raise Error(f"max_detections must be a whole number above 0, not {self.max_detections!r}")

    def apply(self, xyxy: np.ndarray, scores: np.ndarray, placement: Placement) -> Detections:
        """From boxes in input pixels, with a score for each class, to a frame's detections."""
        row, class_id = np.divmod(np.flatnonzero(scores > self.confidence), scores.shape[1])
        if not len(row):
            return NOTHING
        xyxy, score = xyxy[row], scores[row, class_id]
        kept = suppress(xyxy, score, class_id, self.iou, self.max_detections)
        boxes = placement.to_frame(xyxy[kept])
        visible = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)  # a box wholly in the padding clips to nothing
        return Detections(boxes[visible], score[kept[visible]], class_id[kept[visible]])


SCORING = Selection(confidence=0.001, iou=0.6)
