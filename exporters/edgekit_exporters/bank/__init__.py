"""Fits the bank of corrections and its router, without labels."""

from collections.abc import Sequence

import numpy as np

from ..models import Network
from .corrections import fit_corrections
from .gate import fit_gate
from .steerable import Steerable

STEPS = 1600
TRIALS_PER_STEP = 1.125


def fit_bank(
    network: Network, early_layers: Sequence[str], pictures: Sequence[np.ndarray], steps: int = STEPS
) -> dict[str, np.ndarray]:
    """`pictures` are at the scale at which the network will see them."""
    student = Steerable(network, early_layers)
    tensors = fit_corrections(student, pictures, steps)
    tensors |= fit_gate(student, tensors, pictures, round(TRIALS_PER_STEP * steps))
    return {name: tensor.numpy() for name, tensor in tensors.items()}
