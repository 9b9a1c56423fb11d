"""The BiFPN-YOLO paper's pseudo-labels: dynamic thresholds (equations 5 and 6) and recovery (equation 7)."""

import numpy as np

from edgekit_runtime.boxes import iou

from .beliefs import Beliefs

MOMENTUM, LOWEST, HIGHEST = 0.99, 0.5, 0.95
RECOVERY_IOU = 0.4, 0.7


class Thresholds:
    """`literal` takes a class's mean over every box, as equation 5 is printed, and not over that class's boxes."""

    def __init__(self, classes: int, beta: float, literal: bool = False) -> None:
        self.statistics = np.full((2, classes), np.nan)  # mean and deviation, once the class has been seen
        self._beta, self._literal = beta, literal

    def update(self, scores: np.ndarray) -> None:
        """With one batch's boxes."""
        best = scores.argmax(axis=1)
        for label in range(scores.shape[1]) if self._literal and len(scores) else np.unique(best):
            values = scores[:, label] if self._literal else scores[best == label, label]
            mean, deviation = self.statistics[:, label]
            if np.isnan(mean):
                mean, deviation = values.mean(), values.std()
            mean = MOMENTUM * mean + (1 - MOMENTUM) * values.mean()
            deviation = MOMENTUM * deviation + (1 - MOMENTUM) * np.sqrt(np.square(values - mean).mean())
            self.statistics[:, label] = mean, deviation

    def values(self) -> np.ndarray:
        mean, deviation = np.nan_to_num(self.statistics)
        return (mean + self._beta * deviation).clip(LOWEST, HIGHEST)


def jensen_shannon(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """In nats, between rows of scores, each normalised to sum to one."""
    p, q = ((x + 1e-12) / (x + 1e-12).sum(axis=-1, keepdims=True) for x in (p, q))
    middle = (p + q) / 2
    return (p * np.log(p / middle) + q * np.log(q / middle)).sum(axis=-1) / 2


def recovered(low: Beliefs, high: Beliefs, max_divergence: float) -> Beliefs:
    """Doubtful boxes that half overlap a sure one and resemble it, each with that one's scores."""
    if not len(high.xyxy):
        return high
    overlap = iou(low.xyxy[:, None], high.xyxy)
    most, nearest = overlap.max(axis=1), high.scores[overlap.argmax(axis=1)]
    alike = jensen_shannon(low.scores, nearest) < max_divergence
    return Beliefs(low.xyxy, nearest).at((most >= RECOVERY_IOU[0]) & (most <= RECOVERY_IOU[1]) & alike)
