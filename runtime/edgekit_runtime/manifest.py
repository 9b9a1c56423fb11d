"""The contents of a bundle's `manifest.json`."""

from typing import Annotated, Literal

import msgspec

from .anchors import HeadSpec
from .letterbox import InputSpec

FORMAT = 2
MANIFEST = "manifest.json"
BN_FILE, HEAD_FILE, BANK_FILE = "bn.safetensors", "head.safetensors", "bank.safetensors"
NETWORK_FILE = "network.safetensors"

Live = Literal["none", "early", "all"]  # which BN layers are fed on each call; the rest are folded at load
# A plain name, so that a manifest cannot reach outside its folder.
FileName = Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9._-]*\Z")]


class BnLayer(msgspec.Struct, frozen=True):
    name: str
    channels: int
    eps: float
    early: bool


class GraphEntry(msgspec.Struct, frozen=True):
    engines: tuple[str, ...]
    precision: str
    files: tuple[FileName, ...]  # the graph, then its weights
    live: tuple[Live, ...]
    taps: bool = False
    feature_grids: dict[str, tuple[float, int]] = {}  # step and zero point of features that come as bytes


class Parity(msgspec.Struct, frozen=True):
    """How far a graph's outputs were from torch's at export."""

    engine: str
    precision: str
    live: Live
    taps: bool
    feature_error: float
    boxes_kept: float | None  # share of torch's confident boxes that it also found; None if there were few


class Manifest(msgspec.Struct, frozen=True):
    format: int
    architecture: str
    trained: bool
    names: tuple[str, ...]
    input: InputSpec
    head: HeadSpec
    bn_layers: tuple[BnLayer, ...]  # in order of execution, the early ones first
    graphs: tuple[GraphEntry, ...]
    files: dict[FileName, str]  # SHA-256
    parity: tuple[Parity, ...]
    libraries: dict[str, str]
    checksum: str = ""  # SHA-256 of the fields above, as compact JSON with sorted keys
