"""Box geometry and non-maximum suppression."""

from types import ModuleType
from typing import Any

import cv2
import numpy as np


def area(xyxy: Any) -> Any:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def intersection(a: Any, b: Any, xp: ModuleType = np) -> Any:
    sides = (xp.minimum(a[..., 2:], b[..., 2:]) - xp.maximum(a[..., :2], b[..., :2])).clip(min=0)
    return sides[..., 0] * sides[..., 1]


def iou(a: Any, b: Any, xp: ModuleType = np) -> Any:
    """Intersection over union of corner boxes; `a` and `b` broadcast."""
    shared = intersection(a, b, xp)
    return shared / (area(a) + area(b) - shared + 1e-9)


def mirrored(xyxy: np.ndarray, width: float) -> np.ndarray:
    """The boxes in the mirror image of a picture that is `width` wide."""
    result = xyxy.copy()
    result[..., [0, 2]] = width - xyxy[..., [2, 0]]
    return result


def suppress(xyxy: np.ndarray, score: np.ndarray, class_id: np.ndarray, overlap: float, limit: int) -> np.ndarray:
    """Indices of the best `limit` boxes that no better box of their class overlaps, best first."""
    order = np.argsort(-score, kind="stable")
    # A box's fate depends only on better boxes, so a prefix that yields `limit` survivors is exact.
    count = 3 * limit
    while True:
        best = order[:count]
        kept = best[_survivors(xyxy[best], class_id[best], overlap)]
        if len(kept) >= limit or count >= len(order):
            return kept[:limit]
        count *= 3


def _survivors(xyxy: np.ndarray, class_id: np.ndarray, overlap: float) -> np.ndarray:
    """Greedy suppression of boxes that are sorted best first."""
    xywh = xyxy.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    rank = np.arange(len(xywh), 0, -1, dtype=np.float32)
    kept = np.zeros(len(xywh), bool)
    for label in set(class_id.tolist()):
        members = np.flatnonzero(class_id == label)
        kept[members[cv2.dnn.NMSBoxes(xywh[members], rank[members], 0, overlap)]] = True  # type: ignore[arg-type]
    return kept
