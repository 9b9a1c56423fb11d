"""The twelve simulated domains of the AdaTent++ paper, which names them but gives no recipes.

They share no code with the faults that the bank is fitted on. Each severity is set so that the frozen
`efficientdet-d0-signs` scores 55 to 72 mAP50 on it, as the paper's model does. Lengths are for a 400-pixel
image, and grow with it.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter

from edgekit_runtime.errors import Error

CLEAN = "clean"
Picture = Image.Image


def _unit(picture: Picture) -> float:
    return max(picture.size) / 400


def _from(array: np.ndarray) -> Picture:
    return Image.fromarray(array.round().clip(0, 255).astype(np.uint8))


def _mean_of_offsets(picture: Picture, offsets: np.ndarray) -> Picture:
    steps = np.rint(offsets * _unit(picture)).astype(int)
    reach = int(np.abs(steps).max())
    padded = np.pad(np.asarray(picture), ((reach, reach), (reach, reach), (0, 0)), "edge")
    total = np.zeros((picture.height, picture.width, 3), np.uint16)
    for x, y in steps + reach:
        total += padded[y : y + picture.height, x : x + picture.width]
    return _from(total / np.float32(len(steps)))


def _grain(picture: Picture, sigma: float, random: Generator) -> Picture:
    return _from(np.asarray(picture) + sigma * random.standard_normal((picture.height, picture.width, 3), np.float32))


def dark(picture: Picture, severity: float, random: Generator) -> Picture:
    return picture.point(lambda level: round(255 * 0.5 * (level / 255) ** severity))


def blur(picture: Picture, severity: float, random: Generator) -> Picture:
    return picture.filter(ImageFilter.GaussianBlur(severity * _unit(picture)))


def motion_blur(picture: Picture, severity: float, random: Generator) -> Picture:
    angle = random.uniform(-0.6, 0.6)
    return _mean_of_offsets(picture, np.linspace(-0.5, 0.5, 24)[:, None] * severity * [np.cos(angle), np.sin(angle)])


def saltpepper(picture: Picture, severity: float, random: Generator) -> Picture:
    pixels = np.array(picture)
    struck = random.random(pixels.shape[:2]) < severity
    pixels[struck] = 255 * random.integers(2, size=(struck.sum(), 1))
    return Image.fromarray(pixels)


def low_brightness(picture: Picture, severity: float, random: Generator) -> Picture:
    return ImageEnhance.Brightness(picture).enhance(1 / severity)


def low_contrast(picture: Picture, severity: float, random: Generator) -> Picture:
    return ImageEnhance.Contrast(picture).enhance(1 / severity)


def composite(picture: Picture, severity: float, random: Generator) -> Picture:
    dimmed = low_contrast(
        low_brightness(blur(picture, 0.5 * severity, random), 1 + 0.5 * severity, random), 1.3, random
    )
    return _grain(dimmed, 2.5 * severity, random)


def _falling(
    picture: Picture,
    count: float,
    mark: Callable[[ImageDraw.ImageDraw, float, float], None],
    random: Generator,
) -> Picture:
    layer = Image.new("L", picture.size)
    pen = ImageDraw.Draw(layer)
    for x, y in random.random((int(count), 2)) * picture.size:
        mark(pen, x, y)
    layer = layer.filter(ImageFilter.GaussianBlur(0.6 * _unit(picture)))
    return Image.composite(Image.new("RGB", picture.size, (235, 238, 242)), picture, layer)


def rain(picture: Picture, severity: float, random: Generator) -> Picture:
    unit, slant = _unit(picture), random.uniform(-6, 6)

    def streak(pen: ImageDraw.ImageDraw, x: float, y: float) -> None:
        pen.line((x, y, x + slant * unit, y + 18 * unit), int(random.integers(90, 200)), max(round(unit), 1))

    return _falling(low_brightness(picture, 1.4, random), 1000 * severity, streak, random)


def snow(picture: Picture, severity: float, random: Generator) -> Picture:
    def flake(pen: ImageDraw.ImageDraw, x: float, y: float) -> None:
        pen.circle((x, y), random.uniform(0.6, 2.2) * _unit(picture), int(random.integers(170, 256)))

    return _falling(Image.blend(picture, Image.new("RGB", picture.size, "white"), 0.2), 1000 * severity, flake, random)


def night(picture: Picture, severity: float, random: Generator) -> Picture:
    moonlit = ImageChops.multiply(picture, Image.new("RGB", picture.size, (175, 200, 255)))
    return _grain(low_brightness(moonlit, severity, random), 4, random)


def fog(picture: Picture, severity: float, random: Generator) -> Picture:
    distance = np.linspace(1.15, 0.85, 6)[:, None] + random.normal(0, 0.06, (6, 6))
    veil = _from(255 * (1 - np.exp(-severity * distance))).resize(picture.size, Image.Resampling.BICUBIC)
    return Image.composite(Image.new("RGB", picture.size, (205, 208, 210)), picture, veil)


def lens_blur(picture: Picture, severity: float, random: Generator) -> Picture:
    turns = np.arange(64) + 0.5  # a sunflower spiral covers the aperture evenly
    spiral = np.stack([np.cos(2.4 * turns), np.sin(2.4 * turns)], axis=1) * np.sqrt(turns / 64)[:, None]
    return _mean_of_offsets(picture, severity * spiral)


SEVERITIES = {
    dark: 3.1,
    blur: 2.6,
    motion_blur: 10.0,
    saltpepper: 0.1,
    low_brightness: 6.7,
    low_contrast: 12.0,
    composite: 2.4,
    rain: 1.3,
    night: 4.0,
    snow: 2.0,
    fog: 2.2,
    lens_blur: 5.0,
}
DOMAINS = {domain.__name__: domain for domain in SEVERITIES}


def domains_named(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in (*DOMAINS, CLEAN, "all")]:
        raise Error(f"unknown shift {unknown[0]!r}; choose from {', '.join([*DOMAINS, CLEAN, 'all'])}")
    return list(dict.fromkeys(domain for name in names for domain in (DOMAINS if name == "all" else [name])))


def shifted(image: np.ndarray, domain: str, seed: int, index: int) -> np.ndarray:
    """The `index`th image of a set under a domain; BGR in and out."""
    if domain == CLEAN:
        return image
    change = DOMAINS[domain]
    picture = change(Image.fromarray(image[..., ::-1]), SEVERITIES[change], np.random.default_rng([seed, index]))
    return np.ascontiguousarray(np.asarray(picture)[..., ::-1])
