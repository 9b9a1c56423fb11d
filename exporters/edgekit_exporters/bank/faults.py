"""Random camera faults, from which the bank learns. Each maps float BGR (0-255) and a strength (0-1) to the same."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

Fault = Callable[[np.ndarray, float, Generator], np.ndarray]


def _clouds(image: np.ndarray, cells: int, random: Generator) -> np.ndarray:
    """A smooth random field from about 0 to 1."""
    coarse = random.random((cells, cells), np.float32)
    return cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None]


def _line(length: float, angle: float) -> np.ndarray:
    reach = int(length / 2) + 1
    kernel = np.zeros((2 * reach + 1,) * 2, np.uint8)
    end = np.array([np.cos(angle), np.sin(angle)]) * length / 2
    start, stop = np.rint(16 * (reach + np.stack([-end, end]))).astype(int).tolist()
    cv2.line(kernel, start, stop, 255, 1, cv2.LINE_AA, shift=4)
    return kernel.astype(np.float32) / kernel.sum()


def read_noise(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    shape = (*image.shape[:2], 1 if random.random() < 0.2 else 3)
    return image + random.standard_normal(shape, np.float32) * (4 + 70 * strength**1.5)


def photon_noise(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    return image + random.standard_normal(image.shape, np.float32) * np.sqrt(image.clip(0)) * (0.5 + 6 * strength**1.5)


def dead_pixels(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    draw = random.random((*image.shape[:2], random.choice([1, 3])), np.float32)
    share = 0.003 + 0.09 * strength**2
    return np.where(draw < share, 0, np.where(draw > 1 - share, 255, image))


def soft_focus(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), 0.6 + 3 * strength)


def out_of_focus(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    offsets = np.arange(-9, 10)
    disc = (1.5 + 7 * strength - np.hypot(offsets, offsets[:, None])).clip(0, 1)
    return cv2.filter2D(image, -1, disc / disc.sum())


def shake(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    return cv2.filter2D(image, -1, _line(3 + 17 * strength, random.uniform(0, np.pi)))


def compression(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    quality = round(40 * (6 / 40) ** strength)
    _, data = cv2.imencode(".jpg", _bytes(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.float32)


def low_resolution(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    scale = 1 / (1.5 + 3 * strength)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, image.shape[1::-1], interpolation=int(random.random() < 0.3))  # blocky or smooth


def shimmer(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    """Heat, or water on the lens."""
    rows, columns = np.indices(image.shape[:2], np.float32)
    cells, reach = int(len(image) / random.uniform(1, 3) ** 2), 2 + 5 * strength
    x, y = (grid + reach * (_clouds(image, cells, random)[..., 0] - 0.5) for grid in (columns, rows))
    moved = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.GaussianBlur(moved, (0, 0), random.uniform(0.2, 1.2))


def haze(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    depth = 1 + random.uniform(0, 1.2) * (_clouds(image, int(random.integers(2, 6)), random) - 0.5)
    clear = np.exp(-(0.4 + 1.8 * strength) * depth)
    return image * clear + (random.uniform(130, 235) + random.uniform(-10, 10, 3)).astype(np.float32) * (1 - clear)


def night(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    dim = 255 * (image.clip(0) / 255) ** random.uniform(1, 1.8) * (0.6 - 0.5 * strength)
    return read_noise(dim, random.uniform(0, 0.3), random) if random.random() < 0.7 else dim


def overexposure(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    return image * (1 + strength * random.uniform(0, 1.2)) + strength * random.uniform(0, 100)


def glare(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    veil = _clouds(image, 3, random).clip(0, 1) ** 2 * (0.4 + 0.6 * strength)
    return image + (random.uniform(215, 275, 3).astype(np.float32) - image) * veil


def precipitation(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    grain, length = int(random.integers(1, 5)), 30 * random.uniform(0.2, 1) ** 2
    elongation = max(length / grain, 1.5)
    # Flakes are more numerous than streaks, so that both cover as much.
    seeds = random.random((len(image) // grain, image.shape[1] // grain)) < (0.02 + 0.3 * strength) / elongation
    streaks = cv2.filter2D(
        cv2.resize(seeds.astype(np.float32), image.shape[1::-1]), -1, _line(length, random.uniform(0.8, 2.3))
    )
    cover = (streaks * elongation * random.uniform(0.4, 1.2)).clip(0, 1)[..., None]
    return image + (250 - image) * np.maximum(cover, random.uniform(0, 0.4) * strength)


def dirty_lens(image: np.ndarray, strength: float, random: Generator) -> np.ndarray:
    film = sum(_clouds(image, cells, random) for cells in (5, 20, 70)) / 3
    return image * (1 - 0.4 * strength) + (film - 0.2) * 330 * (0.25 + 0.75 * strength)


FAULTS: tuple[Fault, ...] = (
    *(read_noise, photon_noise, dead_pixels, soft_focus, out_of_focus, shake, compression, low_resolution),
    *(shimmer, haze, night, overexposure, glare, precipitation, dirty_lens),
    precipitation,  # twice, since it ranges from drizzle to snowflakes
)
CLEANED_FAULTS = {"median": dead_pixels, "minimum": precipitation}


def degrade(picture: np.ndarray, random: Generator, main: Fault | None = None) -> np.ndarray:
    """One fault, sometimes two, at the network's resolution or at a camera's other one."""
    scale = 1 if random.random() < 0.6 else random.uniform(0.7, 1.6)
    image = cv2.resize(picture, None, fx=scale, fy=scale).astype(np.float32)
    first, second = (FAULTS[index] for index in random.choice(len(FAULTS), 2))
    for fault, strongest in [(main or first, 1), (second, 0.4)][: 1 + (random.random() < 0.25)]:
        image = fault(image, random.uniform(0, strongest), random).astype(np.float32, copy=False)
    return cv2.resize(_bytes(image), picture.shape[1::-1])


def _bytes(image: np.ndarray) -> np.ndarray:
    return (image.clip(0, 255) + 0.5).astype(np.uint8)
