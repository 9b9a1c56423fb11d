"""Copy-paste augmentation: labelled objects are moved into other pictures, mostly small."""

from collections.abc import Iterable

import cv2
import numpy as np

from edgekit_runtime.boxes import area, intersection, mirrored

from .augment import Scene, recolour

SMALLEST_SIDE, LARGEST_SHARE = 9, 0.2  # in pixels, and of the picture's side
DECOY_SHARE, WIDEST_MARGIN = 0.4, 0.5


def transplant(scene: Scene, donors: Iterable[tuple[Scene, int]], flip: bool, random: np.random.Generator) -> Scene:
    """Paste one box of each donor where it hides no label. `scene.image` is painted in place."""
    for donor, index in donors:
        box = donor.xyxy[index]
        if random.random() < DECOY_SHARE:  # patches without an object, so that a seam is no clue to one
            margin = WIDEST_MARGIN * np.sqrt(area(box)) + 1  # which must hold no part of an object either
            decoy = _anywhere(box[2:] - box[:2] + 2 * margin, donor, random)
            if decoy is not None:
                _blend(scene, donor.image, decoy + margin * np.array([1, 1, -1, -1]), flip, random)
        placed = _blend(scene, donor.image, box, flip, random)
        if placed is not None:
            scene = Scene(
                scene.image, np.vstack([scene.xyxy, placed]), np.append(scene.class_id, donor.class_id[index])
            )
    return scene


def _anywhere(size: np.ndarray, scene: Scene, random: np.random.Generator) -> np.ndarray | None:
    """A box of `size` at a random place in the scene, unless it is near a label there."""
    room = np.array(scene.image.shape[1::-1]) - size
    if (room < 0).any():
        return None
    corner = random.uniform(0, room)
    box = np.concatenate([corner, corner + size]).astype(np.float32)
    return None if intersection(box, scene.xyxy).any() else box


def _blend(
    scene: Scene, source: np.ndarray, box: np.ndarray, flip: bool, random: np.random.Generator
) -> np.ndarray | None:
    """Fade the box and a margin round it into the scene, and return where the box now lies."""
    side = np.sqrt(area(box))
    if side < SMALLEST_SIDE:
        return None
    largest = max(min(1.3 * side, LARGEST_SHARE * max(scene.image.shape)), SMALLEST_SIDE)
    scale = np.exp(random.uniform(np.log(SMALLEST_SIDE), np.log(largest))) / side * random.uniform([0.7, 0.9], 1.15)
    margin = side * random.uniform(0.1, WIDEST_MARGIN)
    outer = np.rint(box + margin * np.array([-1, -1, 1, 1])).clip(0, source.shape[1::-1] * 2).astype(int)
    size = np.maximum(np.rint((outer[2:] - outer[:2]) * scale), 2).astype(int)
    place = _anywhere(size, scene, random)
    if place is None:
        return None
    patch = cv2.resize(source[outer[1] : outer[3], outer[0] : outer[2]], size.tolist(), interpolation=cv2.INTER_AREA)
    inner = (box - np.tile(outer[:2], 2)) * np.tile(size / (outer[2:] - outer[:2]), 2)
    if flip and random.random() < 0.5:
        patch, inner = cv2.flip(patch, 1), mirrored(inner, size[0])
    across, down = (
        np.interp(np.arange(length) + 0.5, [0, start, end, length], [0, 1, 1, 0])
        for length, start, end in zip(size, inner[:2], inner[2:], strict=True)
    )
    opacity = (np.outer(down, across) * random.uniform(0.7, 1.2)).clip(max=1).astype(np.float32)
    left, top = place[:2].astype(int)
    region = scene.image[top : top + size[1], left : left + size[0]]
    region[:] = cv2.blendLinear(recolour(patch, random), region, opacity, 1 - opacity)
    return (inner + np.array([left, top] * 2)).astype(np.float32)
