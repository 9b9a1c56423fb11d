"""Training pictures: scale jitter, mosaics, flips and colour changes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgekit_runtime.boxes import area, mirrored
from edgekit_runtime.letterbox import InputSpec

LARGEST = 1.4
IGNORE = -1  # the class of a region that is neither object nor background


class Scene(NamedTuple):
    image: np.ndarray
    xyxy: np.ndarray
    class_id: np.ndarray


def compose(
    scenes: Sequence[Scene],
    spec: InputSpec,
    smallest: float,
    flip: bool,
    random: np.random.Generator,
    window: InputSpec | None = None,
) -> Scene:
    """One scene fills the input; four make a mosaic. Each is scaled by `smallest` to `LARGEST` of its usual size.

    A `window` makes a smaller picture, in which objects are as large as they would be in `spec`.
    """
    full, spec = spec, window or spec
    canvas = np.full((spec.height, spec.width, 3), spec.fill, np.uint8)
    regions = [(0, 0, spec.width, spec.height)]
    if len(scenes) > 1:
        x, y = (int(side * random.uniform(0.25, 0.75)) for side in (spec.width, spec.height))
        regions = [
            (0, 0, x, y),
            (x, 0, spec.width, y),
            (0, y, x, spec.height),
            (x, y, spec.width, spec.height),
        ]
    boxes, classes = [], []
    for scene, (left, top, right, bottom) in zip(scenes, regions, strict=True):
        fit = min(full.width / scene.image.shape[1], full.height / scene.image.shape[0])
        scale = fit * np.exp(random.uniform(np.log(smallest), np.log(LARGEST)))
        mirror = flip and random.random() < 0.5
        xyxy, class_id = _paste(scene, canvas[top:bottom, left:right], scale, mirror, random)
        boxes.append(xyxy + np.array([left, top] * 2))
        classes.append(class_id)
    return Scene(canvas, np.concatenate(boxes).astype(np.float32), np.concatenate(classes))


def _paste(
    scene: Scene, region: np.ndarray, scale: float, mirror: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    original, room = np.array(scene.image.shape[1::-1]), np.array(region.shape[1::-1])
    size = np.maximum(np.rint(original * scale * random.uniform(0.93, 1.07, 2)), 1).astype(int)
    image, xyxy = cv2.resize(scene.image, size.tolist()), scene.xyxy * np.tile(size / original, 2)
    if mirror:
        image, xyxy = image[:, ::-1], mirrored(xyxy, size[0])
    low, high = np.minimum(room - size, 0), np.maximum(room - size, 0)
    offset = random.uniform(low, high)
    if len(xyxy) and random.random() < 0.7:  # a blind crop would mostly show background
        centre = random.choice(xyxy).reshape(2, 2).mean(axis=0)
        offset = (room * random.uniform(0.15, 0.85, 2) - centre).clip(low, high)
    offset = offset.astype(int)
    (x0, y0), (x1, y1) = np.maximum(offset, 0), np.minimum(offset + size, room)
    visible = image[y0 - offset[1] : y1 - offset[1], x0 - offset[0] : x1 - offset[0]]
    region[y0:y1, x0:x1] = recolour(visible, random)

    clipped = (xyxy + np.tile(offset, 2)).clip(0, np.tile(room, 2))
    present = (clipped[:, 2:] - clipped[:, :2]).min(axis=1) >= 2
    class_id = np.where(area(clipped) > 0.3 * area(xyxy), scene.class_id, IGNORE)
    return clipped[present], class_id[present]


def recolour(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    hue, saturation, value = random.uniform([-3, 0.5, 0.65], [3, 1.5, 1.35])
    level = np.arange(256)
    table = np.stack([np.rint(level + hue) % 180, level * saturation, level * value], axis=-1)
    shifted = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), table.clip(0, 255).astype(np.uint8)[None])
    return cv2.cvtColor(shifted, cv2.COLOR_HSV2BGR)
