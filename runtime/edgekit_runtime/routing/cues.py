"""Numbers that describe a picture's quality and say as little as possible about its content."""

import cv2
import numpy as np

from .sampling import STRIP_ROWS, STRIPS

# Second differences across, down and along both diagonals, then across and down at twice the distance.
_STEPS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))
_SIZES = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128])
_EDGE_STEPS = ((0, 1), (0, 2), (0, 4), (0, 8), (1, 0), (2, 0))
_EDGE_PAIRS = np.array([(0, 1), (1, 2), (2, 3), (4, 5), (0, 4), (1, 5)])  # neighbouring distances, and directions
CUE_COUNT = (len(_STEPS) + 1) * len(_SIZES) + 12 + 3 * len(_EDGE_STEPS) + 2 * len(_EDGE_PAIRS)


def measure_cues(strips: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """From `sampling.strips`, as they will look after the levels' `stretch`."""
    colour = cv2.transform(strips, stretch)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY).reshape(STRIPS, STRIP_ROWS, -1)
    width, middle = grey.shape[2], STRIP_ROWS // 2
    centre = grey[:, middle, 2:-2]

    def beside(down: int, across: int) -> np.ndarray:
        return grey[:, middle + down, 2 + across : width - 2 + across]

    # Noise differs between the colour channels, while real detail mostly does not.
    rows = colour[middle::STRIP_ROWS]
    chroma = cv2.addWeighted(rows[..., 0], 0.5, rows[..., 1], -0.5, 128)
    triples = [(beside(-y, -x), centre, beside(y, x)) for y, x in _STEPS]
    triples.append((chroma[:, 1:-3], chroma[:, 2:-2], chroma[:, 3:-1]))
    before, here, after = (np.concatenate(part) for part in zip(*triples, strict=True))
    curvature = cv2.convertScaleAbs(cv2.scaleAdd(here.astype(np.float32), -2, cv2.add(before, after, dtype=cv2.CV_32F)))
    counts = np.stack(
        [
            cv2.calcHist([one], [0], None, [256], [0, 256]).ravel()
            for one in curvature.reshape(len(triples), -1, width - 4)
        ]
    )
    share = counts.cumsum(axis=1)[:, _SIZES] / centre.size
    odds = np.log((1.001 - share) / (share + 0.001))

    mean, deviation = (value.ravel() / 255 for value in cv2.meanStdDev(rows))
    gain = np.log(stretch.diagonal())
    tone = [
        gain.mean(),
        gain.std(),
        stretch[:, 3].mean() / stretch.diagonal().mean() / 255,
        mean.mean(),
        mean.std(),
    ]
    grid = _grid_strength(grey.reshape(-1, width))
    return np.concatenate([odds.ravel(), tone, deviation, grid, _edge_shapes(grey)], dtype=np.float32)


def _edge_shapes(grey: np.ndarray) -> np.ndarray:
    """Ratios between moments of second differences, which do not depend on how much detail a scene has.

    Skew shows thin bright marks. The fourth moment follows the sharpest edges, which only blur makes wide.
    """
    middle, width = STRIP_ROWS // 2, grey.shape[2]
    curvature = np.empty((len(_EDGE_STEPS), STRIPS, width - 16), np.float32)
    for plane, (y, x) in zip(curvature, _EDGE_STEPS, strict=True):
        before, after = (grey[:, middle + side * y, 8 + side * x : width - 8 + side * x] for side in (-1, 1))
        cv2.addWeighted(before, -0.5, after, -0.5, 0, plane, cv2.CV_32F)
    curvature += grey[:, middle, 8:-8].astype(np.float32)
    flat = curvature.reshape(len(curvature), -1)
    squares = flat * flat
    sums = [np.abs(flat).sum(axis=1), np.vecdot(flat, flat), np.vecdot(squares, flat), np.vecdot(squares, squares)]
    moments = np.array(sums) / flat.shape[1]
    first, second, fourth = np.log(moments[[0, 1, 3]] + 0.1)
    skew = np.arcsinh(moments[2] / np.exp(1.5 * second))
    growth = np.diff(np.stack([second, fourth])[:, _EDGE_PAIRS])
    return np.concatenate([skew, second - 2 * first, fourth - 2 * second, growth.ravel()])


def _grid_strength(grey: np.ndarray) -> np.ndarray:
    """How regularly steps recur along the rows, as at the edges of JPEG blocks or of enlarged pixels.

    A smooth scene and a compressed one both have flat areas; only the second has a grid.
    """
    steps = cv2.min(cv2.absdiff(grey[:, 1:], grey[:, :-1]), 4)
    profile = cv2.reduce(steps, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]
    spectrum = np.abs(np.fft.rfft(profile - profile.mean()))[len(profile) // 14 :]
    # Blocks that resizing has made smaller than six pixels hardly matter, so coarse grids are told apart.
    coarse = len(profile) // 6 - len(profile) // 14
    peaks = np.array([spectrum[:coarse].max(), spectrum[coarse:].max()]) + 1e-3
    return np.log(np.concatenate([peaks / (spectrum.mean() + 1e-3), peaks / (profile.sum() + 1) + 1e-3]))


def is_speckled(cues: np.ndarray) -> bool:
    """Heavy noise or dead pixels: strong curvature in colour, or in grey but no stronger at twice the distance."""
    strong = cues[: (len(_STEPS) + 1) * len(_SIZES)].reshape(-1, len(_SIZES))[:, 6]  # log-odds of more than 32
    near, far, colour = strong[:2].mean(), strong[4:6].mean(), strong[6]
    return bool(colour > -2.5 or (near > -3 and far - near < 0.3))
