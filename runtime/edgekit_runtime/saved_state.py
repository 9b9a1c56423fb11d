"""A policy's state on disk, tied to the bundle and the policy that it came from."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy

from .atomic import write_file
from .errors import Error, file_errors
from .formats import decode_versioned
from .policies.base import State

FORMAT = 2
_HEADER = "edgekit"


class _Header(msgspec.Struct):
    format: int
    bundle: str
    policy: str
    checksum: str


def save_state(path: Path, state: State, bundle: str, policy: str) -> None:
    state = {name: np.array(array, order="C") for name, array in state.items()}
    header = np.frombuffer(msgspec.json.encode(_Header(FORMAT, bundle, policy, _checksum(state))), np.uint8)
    write_file(path, safetensors.numpy.save(state | {_HEADER: header}))


def load_state(path: Path, bundle: str, policy: str) -> State:
    with file_errors(f"read {path}"):
        content = path.read_bytes()
    try:
        state = safetensors.numpy.load(content)
        header = decode_versioned(state.pop(_HEADER).tobytes(), _Header, FORMAT, path)
    except (safetensors.SafetensorError, KeyError) as error:
        raise Error(f"{path} is damaged or is not a saved edgekit state") from error
    if header.bundle != bundle:
        raise Error(f"{path} was saved with another bundle")
    if header.policy != policy:
        raise Error(f"{path} was saved by the policy {header.policy}, not {policy}")
    if header.checksum != _checksum(state):
        raise Error(f"{path} was altered or damaged after it was saved")
    if header.format == 1 and policy in ("Levels", "Routed", "Refine"):
        state["remedy"] = state.pop("scale_index")
    return {name: array.copy() for name, array in state.items()}


def _checksum(state: State) -> str:
    return hashlib.sha256(b"".join(name.encode() + state[name].tobytes() for name in sorted(state))).hexdigest()
