"""The version check that every stored edgekit format begins with."""

from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import Error

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(text: bytes | str, kind: type[T], newest: int, path: Path) -> T:
    try:
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > newest:
            raise Error(
                f"{path} is another kind of file, or too new (format {version}; this edgekit reads up to {newest}); "
                "if it is the right file, upgrade edgekit"
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Error(f"{path} is damaged or was not written by edgekit: {error}") from error
