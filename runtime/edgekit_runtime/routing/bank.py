"""The bank of corrections, and the router that blends them. `xp` lets export fit it with this same code."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from ..bn import BETA, GAMMA

FILTER_REACH = 3


class Remedy(NamedTuple):
    """What is done to a picture before the bank's filter."""

    scale: float  # a picture without fine detail is shrunk until it looks sharp again, which also averages its noise
    cleaner: Literal["median", "minimum"] | None = None  # of 3 × 3 pixels: for specks, and for bright rain or snow


# Cues and remedies are only ever appended: a bank knows as many of each as its tensors have room for.
REMEDIES = (Remedy(1.0), Remedy(0.7), Remedy(0.5), Remedy(0.7, "median"), Remedy(0.7, "minimum"))


def _network(tensors: Mapping[str, Any], name: str, cues: Any) -> Any:
    known = cues[..., : len(tensors["cue_mean"])]
    scaled = ((known - tensors["cue_mean"]) / tensors["cue_scale"]).clip(-4, 4)
    hidden = (scaled @ tensors[f"{name}.hidden_weight"] + tensors[f"{name}.hidden_bias"]).clip(min=0)
    return hidden @ tensors[f"{name}.weight"] + tensors[f"{name}.bias"]


def blend_weights(tensors: Mapping[str, Any], cues: Any) -> Any:
    """For each remedy, how much of each set to apply."""
    return _network(tensors, "router", cues).reshape(*cues.shape[:-1], -1, len(tensors["gains"]))


def benefits(tensors: Mapping[str, Any], cues: Any) -> Any:
    """For each remedy, how much closer than levels alone the bank should bring the boxes to a clean picture's."""
    return _network(tensors, "gate", cues)


def filter_kernels(tensors: Mapping[str, Any], weights: Any, xp: ModuleType = np) -> Any:
    """Symmetric taps that sum to one, across and then down."""
    side = (weights @ tensors["taps"]).reshape(*weights.shape[:-1], 2, FILTER_REACH)
    centre = 1 - 2 * side.sum(-1)[..., None]
    return xp.concatenate([side[..., list(reversed(range(FILTER_REACH)))], centre, side], axis=-1)


def blended_bn(tensors: Mapping[str, np.ndarray], weights: np.ndarray, bn: np.ndarray) -> np.ndarray:
    """The early layers' tensors, such that each output becomes output × (1 + gain) + shift."""
    early = bn[:, : tensors["gains"].shape[1]].copy()
    early[GAMMA : BETA + 1] *= 1 + weights @ tensors["gains"]
    early[BETA] += weights @ tensors["shifts"]
    return early
