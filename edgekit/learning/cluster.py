"""Where this process computes, and its place among those that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed, nn

from edgekit_runtime.cpu import usable_cores


@dataclass(frozen=True)
class Cluster:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def loader_workers(self) -> int:
        """On a CPU the cores are better spent on the network."""
        return min(usable_cores() // self.size, 8) if self.device.type == "cuda" else 0

    def synchronised(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network

    def from_leader(self, value: Any) -> Any:
        """The leader's `value` on every process: other machines may not see its files."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]


def compute_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    torch.cuda.set_device(device)
    return device


@contextmanager
def joined_cluster() -> Iterator[Cluster]:
    device = compute_device()
    if not distributed.is_torchelastic_launched():
        yield Cluster(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Cluster(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
