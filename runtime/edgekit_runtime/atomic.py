"""Writes that are either complete or absent, even if the process is killed."""

import ctypes
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import file_errors

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def claim_folder(folder: Path | None) -> None:
    """Fail before a long job, not after it."""
    if folder:
        with file_errors(f"write to {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()


def write_file(path: Path, data: bytes) -> None:
    draft = _draft_beside(path)
    with file_errors(f"write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            _flush(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` if the block succeeds."""
    target = path.resolve()
    draft = _draft_beside(target)
    with file_errors(f"write {path}"):
        draft.mkdir(parents=True)
        try:
            yield draft
            for file in draft.iterdir():
                if file.is_file():
                    _flush(file)
            if target.exists():
                _exchange(draft, target)
            else:
                draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _draft_beside(path: Path) -> Path:
    return path.parent / f".{path.name}.{secrets.token_hex(4)}.part"


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _exchange(draft: Path, target: Path) -> None:
    if sys.platform == "linux":
        swap = ctypes.CDLL(None).renameat2
        if swap(_AT_FDCWD, bytes(draft), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE) == 0:
            return
    # Without a one-step swap, a kill between these renames leaves the old folder whole under `aside`.
    aside = target.rename(draft.with_suffix(".old"))
    draft.rename(target)
    aside.rename(draft)
