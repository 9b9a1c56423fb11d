"""A network made quick for torch to run."""

import copy

import torch
from torch import nn

from .blocks import Conv
from .network import Network


def folded(network: Network) -> Network:
    """A frozen, channels-last copy with each BN layer folded into its convolution."""
    network = copy.deepcopy(network).eval()
    for block in list(network.modules()):
        if isinstance(block, Conv) and block.bn:
            block.conv, block.bn = nn.utils.fuse_conv_bn_eval(block.conv, block.bn), None
    return network.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
