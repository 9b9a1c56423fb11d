"""The file from which an interrupted run goes on."""

import io
from pathlib import Path
from typing import Any

import torch

from edgekit_exporters.checkpoints.pickles import read_pickle
from edgekit_runtime.atomic import write_file
from edgekit_runtime.errors import Error

from .cluster import Cluster

FORMAT = 1


def resume_path(output: Path) -> Path:
    if output.suffix != ".safetensors":
        raise Error(f"the output must end in .safetensors: {output}")
    return output.with_suffix(".resume")


def refuse_finished(output: Path, cluster: Cluster | None = None) -> None:
    """Only the run that is writing a model may replace it."""
    finished = not resume_path(output).exists() and output.exists()
    if cluster.from_leader(finished) if cluster else finished:
        raise Error(f"{output} already exists; delete it or choose another name")


class ResumeFile:
    def __init__(self, output: Path, settings: dict[str, Any]) -> None:
        self.output, self.path, self._settings = output, resume_path(output), settings

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        saved = read_pickle(self.path)
        if not isinstance(saved, dict) or saved.get("format") != FORMAT:
            raise Error(f"{self.path} is not a resume file that this edgekit can read")
        if changed := [name for name, value in self._settings.items() if saved["settings"].get(name) != value]:
            raise Error(
                f"{self.path} belongs to a run with another {', '.join(changed)}; "
                "repeat that command to go on, or delete the file to start again"
            )
        return saved["state"]

    def write(self, state: dict[str, Any]) -> None:
        buffer = io.BytesIO()
        torch.save({"format": FORMAT, "settings": self._settings, "state": state}, buffer)
        write_file(self.path, buffer.getvalue())
