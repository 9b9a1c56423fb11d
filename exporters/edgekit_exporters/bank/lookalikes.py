"""Pictures that resemble faults but are only other scenes, which the gate must leave alone.

A street at night or under a clear sky is mostly smooth, as a blurred or compressed picture is, but what
detail it has is sharp and small.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edgekit_runtime.routing.sampling import MIN_SIDE

from .faults import compression, haze


def lookalike(picture: np.ndarray, random: Generator) -> np.ndarray:
    image = cv2.bilateralFilter(picture, 5, random.uniform(1, 30), 3).astype(np.float32)  # a camera's denoiser
    # Sky, road or wall: a smooth stretch along the top and the bottom.
    smooth = cv2.resize(cv2.resize(image, (4, 4), interpolation=cv2.INTER_AREA), image.shape[1::-1])
    top, bottom = (round(len(image) * random.uniform(0, 0.35)) for _ in range(2))
    image[:top], image[len(image) - bottom :] = smooth[:top], smooth[len(image) - bottom :]
    if random.random() < 0.5:  # darkness with lights in it
        image = 255 * (image / max(float(np.percentile(image[::4, ::4], 99.5)), 1)).clip(0, 1) ** random.uniform(
            1.5, 4.5
        )
        image += random.uniform(0, 12)
    made = image.clip(0, 255).astype(np.uint8)
    if random.random() < 0.7:  # compressed video from a camera with more pixels than the network takes
        scale = random.choice([1.5, 2, 3, random.uniform(1.5, 3)])
        recorded = compression(cv2.resize(made, None, fx=scale, fy=scale), random.uniform(-0.4, 0.1), random)
        made = cv2.resize(recorded, picture.shape[1::-1]).astype(np.uint8)
    return made


def reduced_lookalike(picture: np.ndarray, random: Generator) -> np.ndarray:
    """A frame that is shrunk far to fit the input aliases, which looks like noise."""
    scale = max(random.uniform(0.45, 0.9), MIN_SIDE / min(picture.shape[:2]))
    return cv2.resize(picture, None, fx=scale, fy=scale)


def hazy_lookalike(picture: np.ndarray, random: Generator) -> np.ndarray:
    """Fog takes detail away, as blur does, but leaves the objects as small as they were."""
    image = haze(lookalike(picture, random).astype(np.float32), random.uniform(0, 0.7), random)
    if random.random() < 0.5:
        image = compression(image, random.uniform(-0.45, -0.1), random)
    return image.clip(0, 255).astype(np.uint8)
