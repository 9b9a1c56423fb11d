"""Stand-ins for SiLU without an exponential or a division.

In an int8 convolution the real SiLU takes about a third of the time. These curves are built from steps that
OpenVINO fuses into the convolution, between two affine maps that fold into BN and into the requantising.
"""

from typing import Any, NamedTuple

import numpy as np

from ..graph.builder import Builder
from .layout import DEVIATION, MEAN

_QUANTILES = (np.arange(64) + 0.5) / 64
_SPREAD = 0.72 * np.log(_QUANTILES / (1 - _QUANTILES))  # wider than what was seen: objects live in the tails


class Curve(NamedTuple):
    steps: tuple[tuple[str, float], ...]  # ONNX operations, with a slope or a shift
    affines: tuple[float, float, float, float]  # scale and shift before the steps, and after them
    tuned_output: bool  # an output map for each channel costs as much as a step
    saving: float  # nanoseconds for each value, against the real SiLU

    def __call__(self, x: Any, affines: Any) -> Any:
        """On NumPy arrays or torch tensors."""
        scale, shift, gain, offset = affines
        return gain * self._bend(scale * x + shift) + offset

    def write(self, builder: Builder, x: str, affines: np.ndarray) -> str:
        scale, shift, gain, offset = affines if self.tuned_output else (*affines[:2], *self.affines[2:])
        x = builder.node("Add", builder.node("Mul", x, scale), shift)
        for kind, value in self.steps:
            slope: dict[str, Any] = {"alpha": value} if kind == "LeakyRelu" else {}
            x = builder.node(kind, x, *([value] if kind == "Add" else []), **slope)
        return builder.node("Add", builder.node("Mul", x, gain), offset)

    def fit(self, statistics: np.ndarray) -> np.ndarray:
        """Tune each channel's maps to the inputs that it sees, by damped Gauss-Newton steps. 4 × channel × 1 × 1."""
        x = statistics[MEAN][:, None] + statistics[DEVIATION][:, None] * _SPREAD
        wanted, damping = x * (0.5 + 0.5 * np.tanh(x / 2)), 1e-3 * len(_SPREAD)
        affines, free = np.tile(self.affines, (len(x), 1)), np.array([1, 1, self.tuned_output, self.tuned_output])
        for _ in range(8):
            scale, shift, gain, offset = affines.T[..., None]
            inner = scale * x + shift
            bent, slope = self._bend(inner), gain * (self._bend(inner + 0.02) - self._bend(inner - 0.02)) / 0.04
            jacobian = np.stack([slope * x, slope, bent, np.ones_like(x)], axis=1) * free[:, None]
            pull = jacobian @ (wanted - gain * bent - offset)[..., None] - damping * (affines - self.affines)[..., None]
            affines += 0.7 * np.linalg.solve(jacobian @ jacobian.mT + damping * np.eye(4), pull)[..., 0]
        return affines.T[..., None, None].astype(np.float32)

    def _bend(self, x: Any) -> Any:
        for kind, value in self.steps:
            if kind == "HardSwish":
                x = x * (x / 6 + 0.5).clip(0, 1)
            else:
                x = x + (value if kind == "Add" else (value - 1) * x.clip(max=0))
        return x


# Least-squares fits to SiLU under a Laplace density of scale 2.5. The errors are 0.024, 0.047 and 0.058 RMS.
_SWISH = ("HardSwish", 0.0)
_FINE = (("LeakyRelu", 0.26192), ("Add", -2.14179), _SWISH, ("Add", -3.04674), ("LeakyRelu", 0.88981))
_SHALLOW = (_SWISH, ("LeakyRelu", 0.6455)), (1.0092, 0.0938, 0.9792, -0.0506)
CURVES = {
    "fine": Curve(_FINE, (1.30405, 2.26641, 0.78429, 2.09823), True, 0.12),
    "medium": Curve(*_SHALLOW, True, 0.175),
    "rough": Curve(*_SHALLOW, False, 0.195),
    "bare": Curve((_SWISH,), (1.0957, 0.0325, 0.9034, -0.0113), False, 0.21),
}
