"""A very cheap look at a frame, which tells whether it still shows the scene that was last measured."""

import cv2
import numpy as np

CUT = 12  # mean change of a thumbnail's pixels
DETAIL_CHANGE = 1.25
TONE_DRIFT, DETAIL_DRIFT = 0.05, 1.07  # the first as a share of the contrast


def glimpse(picture: np.ndarray) -> np.ndarray:
    """A thumbnail, flattened, and last the amount of fine detail, which noise raises and blur lowers."""
    thumbnail = cv2.resize(
        cv2.resize(picture, (48, 32), interpolation=cv2.INTER_NEAREST), (12, 8), interpolation=cv2.INTER_AREA
    )
    rows = picture[:: max(len(picture) // 16, 1)].reshape(-1, 3 * picture.shape[1]).copy()
    return np.append(thumbnail.ravel(), cv2.norm(rows[:, 3:], rows[:, :-3], cv2.NORM_L1) / rows.size + 0.2)


def is_cut(now: np.ndarray, before: np.ndarray) -> bool:
    if now.shape != before.shape or not 1 / DETAIL_CHANGE < now[-1] / before[-1] < DETAIL_CHANGE:
        return True
    # In a dim or hazy picture, a new scene changes each pixel less.
    contrast = max(cv2.meanStdDev(now[1:-1:3].copy())[1].item(), 3)
    return cv2.norm(now, before, cv2.NORM_L1) / len(now) > CUT * min(contrast / 45, 1)


def has_drifted(now: np.ndarray, before: np.ndarray) -> bool:
    """Whether the light or the detail has changed at all, as opposed to things having moved."""
    tone, earlier = (np.array(cv2.meanStdDev(look[:-1].reshape(-1, 1, 3))) for look in (now, before))
    steady = cv2.norm(tone, earlier, cv2.NORM_INF) < TONE_DRIFT * tone[1, 1, 0]
    return not (steady and 1 / DETAIL_DRIFT < now[-1] / before[-1] < DETAIL_DRIFT)
