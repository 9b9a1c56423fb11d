"""YOLO text labels, with a `data.yaml` or as bare folders."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from edgekit_runtime.errors import Error
from edgekit_runtime.images import list_files, upright_size

from .files import note_unlabelled, read_text
from .labelled import Label, LabelledSet, Sample

MAX_CLASSES = 10_000
DATA_FILES = ("data.yaml", "data.yml", "dataset.yaml")
_NAME_FILES = (*DATA_FILES, "classes.txt", "obj.names", "_darknet.labels")
_NOT_LABELS = {"classes", "train", "val", "valid", "test", "readme", "license"}


def read_yolo_yaml(path: Path, keys: tuple[str, ...]) -> LabelledSet | None:
    """The first part among `keys` that the file lists, or None."""
    config = _config(path)
    listed = {key.lower(): value for key, value in config.items() if value}  # CVAT writes "Train"
    entry = next((listed[key] for key in keys if key in listed), None)
    if entry is None:
        return None
    sources = [_locate(str(item), path, config) for item in (entry if isinstance(entry, list) else [entry])]
    images = []
    for source in sources:
        if source.is_dir():
            images += list_files(source)
        else:
            lines = filter(None, map(str.strip, read_text(source).splitlines()))
            images += [_locate(line, source, {}) for line in lines]
    return _read(images, _listed_names(config, path), path)


def read_yolo_folder(root: Path) -> LabelledSet:
    places = (root, root / "labels", *root.absolute().parents[:2])
    listing = next((place / name for place in places for name in _NAME_FILES if (place / name).is_file()), None)
    return _read(list_files(root), _names(listing) if listing else None, root)


def _config(path: Path) -> dict[str, Any]:
    try:
        # BaseLoader keeps every value as text: a class named "no" or "010" is not a boolean or a number.
        config = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise Error(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(config, dict):
        raise Error(f"{path} is not a YOLO data file: it has no `names`")
    return config


def _names(path: Path) -> dict[int, str]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in read_text(path).rstrip().splitlines()))
    return _listed_names(_config(path), path)


def _listed_names(config: dict[str, Any], path: Path) -> dict[int, str]:
    names = config.get("names")
    if isinstance(names, list):
        return {index: str(name).strip() for index, name in enumerate(names)}
    if isinstance(names, dict) and all(key.isdecimal() for key in names):
        return {int(key): str(name).strip() for key, name in names.items()}
    raise Error(f"{path}: `names` must be a list, or a map from class numbers to names")


def _locate(entry: str, listing: Path, config: dict[str, Any]) -> Path:
    """Exports name paths from where they were made, so leading folders are dropped until the rest exists."""
    parts = Path(entry.replace("\\", "/")).parts
    bases = (listing.parent / str(config.get("path", "")), listing.parent)
    tails = [parts[start:] for start in range(len(parts))] or [()]
    # Roboflow writes ../train/images for a folder beside the file; a sibling of the set must not win.
    for tail in sorted(tails, key=lambda tail: tail[:1] == ("..",) and listing.parent.joinpath(*tail[1:]).exists()):
        for base in bases:
            if base.joinpath(*tail).exists():
                return base.joinpath(*tail)
    raise Error(f"{listing}: {entry} does not exist")


def _label_file(image: Path) -> Path:
    parts = image.absolute().with_suffix(".txt").parts
    last = max((index for index, part in enumerate(parts) if part.lower() == "images"), default=None)
    places = [Path(*parts)]
    if last is not None:
        places = [Path(*parts[:last], name, *parts[last + 1 :]) for name in ("labels", "Labels")] + places
    return next((file for place in places for file in (place, place.with_suffix(".TXT")) if file.is_file()), places[0])


def _read(images: list[Path], names: dict[int, str] | None, where: Path) -> LabelledSet:
    files = [_label_file(image) for image in images]
    present = {file for file in files if file.is_file()}
    if not present:
        raise Error(f"{where}: found no COCO JSON, Pascal VOC XML or YOLO labels for its {len(images)} images")
    for folder in {file.parent for file in present} if where.is_dir() else ():
        for file in set(folder.glob("*.txt")) - present:
            if file.stem.split(".")[0].lower() not in _NOT_LABELS:
                raise Error(f"{file}: its image is missing")
    note_unlabelled(len(images) - sum(file in present for file in files), where)
    unique = tuple(dict.fromkeys(name for _, name in sorted((names or {}).items())))
    class_ids = None if names is None else {number: unique.index(name) for number, name in names.items()}
    samples = [
        Sample.checked(image, _labels(file, upright_size(image), class_ids) if file in present else [])
        for image, file in zip(images, files, strict=True)
    ]
    if names is not None:
        return LabelledSet(unique, samples)
    count = max(int(sample.class_id.max(initial=0)) for sample in samples) + 1
    return LabelledSet(tuple(map(str, range(count))), samples, named=False)


def _labels(file: Path, size: tuple[int, int], class_ids: dict[int, int] | None) -> list[Label]:
    rows = ((f"{file}, line {number}", line.split()) for number, line in enumerate(read_text(file).splitlines(), 1))
    return [_label(words, size, class_ids, where) for where, words in rows if words and words[0][0] != "#"]


def _label(words: list[str], size: tuple[int, int], class_ids: dict[int, int] | None, where: str) -> Label:
    try:
        number, *values = map(float, words)
    except ValueError as error:
        raise Error(f"{where}: expected numbers separated by spaces; {error}") from None
    if len(values) < 4 or len(values) % 2:
        raise Error(f"{where}: expected a class and 4 numbers, or a polygon, but found {len(words)} values")
    if not number.is_integer() or int(number) not in (range(MAX_CLASSES) if class_ids is None else class_ids):
        raise Error(f"{where}: there is no class {words[0]}")
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise Error(f"{where}: coordinates must be fractions of the image, from 0 to 1")
    points = np.reshape(values, (-1, 2)) * size
    if len(points) == 2:
        xyxy = [*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)]
    else:
        xyxy = [*points.min(axis=0), *points.max(axis=0)]
    return Label(int(number) if class_ids is None else class_ids[int(number)], xyxy, where)
