"""The ways of learning, by name."""

from collections.abc import Collection
from dataclasses import replace

from edgekit_runtime.errors import Error

from .published import Published
from .rehearse import Rehearse

Settings = Rehearse | Published
METHODS: dict[str, Settings] = {
    "rehearse": Rehearse(),
    "paper": Published(),
    "self-training": Published(comparison="self-training"),
    "ewc": Published(comparison="ewc"),
    "lwf": Published(comparison="lwf"),
}


def method_named(name: str, without: Collection[str] = (), **changes: float | None) -> Settings:
    """A change of None leaves the method's own value."""
    if name not in METHODS:
        raise Error(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    settings = METHODS[name]
    parts = list(filter(settings.uses, settings.COMPONENTS))
    if unknown := [part for part in without if part not in parts]:
        raise Error(f"{name} has no component {unknown[0]!r}; it has {', '.join(parts) or 'none'}")
    given = {field: value for field, value in changes.items() if value is not None}
    return replace(settings, without=tuple(sorted(without)), **given)  # type: ignore[arg-type]
