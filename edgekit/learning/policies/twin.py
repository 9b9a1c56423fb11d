"""A bundle's network in torch, taking its BN tensors in the runtime's layout."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgekit_exporters.checkpoints import load_network
from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_runtime.bn import MEAN
from edgekit_runtime.bundle import Bundle
from edgekit_runtime.graph_names import BN_FIELDS
from edgekit_runtime.manifest import NETWORK_FILE
from edgekit_runtime.policies.base import Policy, State
from edgekit_runtime.stream import Stream


class Prediction(NamedTuple):
    scores: Tensor  # image × anchor × class
    features: list[list[Tensor]]

    def best(self, count: int) -> tuple[Tensor, Tensor]:
        """Scores and indices of each image's most confident anchors."""
        index = self.scores.amax(dim=2).topk(count).indices
        return self.scores.take_along_dim(index[..., None], dim=1), index


def bundled_network(bundle: Bundle) -> Network:
    """Frozen and channels-last, ready for gradients through its BN tensors alone."""
    bundle.read(NETWORK_FILE)  # checked here, since the reader opens it by path
    network = load_network(bundle.path / NETWORK_FILE).requires_grad_(False)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class BoundLayers:
    """BN layers whose tensors are views of one table's rows (γ, β, mean, variance), so that a gradient reaches it."""

    def __init__(self, network: Network, names: Iterable[str]) -> None:
        self._layers = [network.get_submodule(name) for name in names]
        self._widths = [len(layer.get_buffer("running_mean")) for layer in self._layers]
        for layer in self._layers:  # only plain attributes can be views
            del layer.weight, layer.bias

    def bind(self, rows: Iterable[Tensor]) -> None:
        for field, row in zip(BN_FIELDS, rows, strict=False):
            for layer, part in zip(self._layers, row.split(self._widths), strict=True):
                setattr(layer, field, part)


class Twin:
    def __init__(self, bundle: Bundle) -> None:
        self._network = bundled_network(bundle)
        self._layers = BoundLayers(self._network, [layer.name for layer in bundle.manifest.bn_layers])

    def __call__(self, canvases: Sequence[np.ndarray], affines: Tensor, bn: np.ndarray) -> Prediction:
        """With γ and β from `affines` and frozen statistics from `bn`."""
        self._layers.bind([*affines, *torch.tensor(bn[MEAN:])])
        with bf16_where_native(affines.device):
            features = self._network.features(self._network.normalise(torch.from_numpy(np.stack(canvases))))
            rows_out = self._network.rows(features)
        return Prediction(self._network.head_spec.scores(rows_out, torch), features)


class AffineLearner(Policy):
    """The frame's boxes come from the exported graph; Adam then moves every γ and β in torch."""

    def __init__(self, stream: Stream, learning_rate: float) -> None:
        super().__init__(stream)
        stream.prepare("all")
        self.twin, self.bn = Twin(stream.model.bundle), stream.model.bn.copy()
        self.affines = torch.from_numpy(self.bn[:MEAN]).requires_grad_()  # shares memory with `bn`
        self._optimiser = torch.optim.Adam([self.affines], learning_rate)

    def descend(self, loss: Tensor) -> None:
        (self.affines.grad,) = torch.autograd.grad(loss, self.affines)
        if self.affines.grad.isfinite().all():
            self._optimiser.step()

    def state(self) -> State:
        return {"bn": self.bn}

    def restore(self, state: State) -> None:
        self.bn[:] = state["bn"]
