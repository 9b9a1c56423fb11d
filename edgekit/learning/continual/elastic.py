"""Elastic weight consolidation (Kirkpatrick et al., 2017)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network


class Elastic:
    """The Fisher information is taken on `old_scenes`, with answers drawn from the network's own scores."""

    def __init__(self, network: Network, old_scenes: Tensor) -> None:
        self._parameters = list(network.parameters())
        self._anchors = [parameter.detach().clone() for parameter in self._parameters]
        self._fisher = [torch.zeros_like(parameter) for parameter in self._parameters]
        generator = torch.Generator().manual_seed(0)
        for image in old_scenes.to(network.anchors.device).split(1):
            with bf16_where_native(image.device):
                logits = network(image)[..., 4:]
            answers = torch.bernoulli(logits.detach().sigmoid().cpu(), generator=generator).to(logits)
            if network.coding == "yolo":  # classes mean nothing where there is no object
                logits = torch.cat([logits[..., :1], logits[..., 1:] * answers[..., :1]], dim=-1)
            surprise = F.binary_cross_entropy_with_logits(logits, answers, reduction="sum")
            gradients = torch.autograd.grad(surprise, self._parameters, materialize_grads=True)
            torch._foreach_addcmul_(self._fisher, gradients, gradients, 1 / len(old_scenes))

    def penalty(self) -> Tensor:
        triples = zip(self._fisher, self._parameters, self._anchors, strict=True)
        return torch.stack([(fisher * (now - then).square()).sum() for fisher, now, then in triples]).sum() / 2
