"""The optimiser, its schedule and the moving average of the weights."""

import copy
import math
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from edgekit_runtime.errors import CheckFailed

Trained = TypeVar("Trained", bound=nn.Module)


class Stepper(Generic[Trained]):
    """AdamW under warm-up and cosine decay. `average` is the network to validate and to keep."""

    def __init__(self, network: Trained, learning_rate: float, steps: int, weight_decay: float = 0.05) -> None:
        self.network, self.average = network, copy.deepcopy(network).eval().requires_grad_(False)
        self._peak_rate, self._steps, self._step = learning_rate, steps, 0
        self._trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in self._trained if p.ndim > 1], "weight_decay": weight_decay},
            {"params": [p for p in self._trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def step(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise CheckFailed("training diverged (the loss is not a number); lower --learning-rate")
        self._step += 1
        warm = min(self._step / min(0.1 * self._steps, 300), 1)
        decay = 0.51 + 0.49 * math.cos(math.pi * self._step / self._steps)
        for group in self._optimiser.param_groups:
            group["lr"] = self._peak_rate * warm * decay
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._trained, 10)
        self._optimiser.step()
        self._optimiser.zero_grad()
        # The average spans about the last twentieth of the steps so far, so short runs are served too.
        follow(self.average, self.network, max(20 / (self._step + 19), 1e-4))

    def state_dict(self) -> dict[str, Any]:
        return {"step": self._step} | {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._step = state["step"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "average": self.average, "optimiser": self._optimiser}


def follow(average: nn.Module, network: nn.Module, share: float) -> None:
    """Move `average` that share of the way to `network`."""
    torch._foreach_lerp_(_floats(average), _floats(network), share)


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor.detach() for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]
