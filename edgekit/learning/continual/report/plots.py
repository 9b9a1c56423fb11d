"""The report's charts, as PNG files."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...curves import as_png
from ..outcome import Outcome

MOST_CLASSES = 10


def plot_rounds(outcome: Outcome) -> bytes:
    rounds, limit = outcome.rounds, 100 * outcome.drift_limit
    panels: dict[str, list[Mapping[str, float | None]]] = {
        "mAP50": [one.map50 for one in rounds],
        "Drift on old scenes, %": [{"student": 100 * one.drift, "limit": limit} for one in rounds],
        "Pseudo-labels in a frame": [{"all classes": one.labels_per_frame} for one in rounds],
        "Purity of pseudo-labels, %": [one.purity for one in rounds],
        "Threshold by class": [one.thresholds for one in rounds],
    }
    panels = {title: rows for title, rows in panels.items() if any(rows)}
    figure = Figure(figsize=(11, 3.1 * -(-len(panels) // 3)), layout="constrained")
    for place, (title, rows) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(-(-len(panels) // 3), 3, place)
        names = [name for name, _ in Counter(name for row in rows for name in row).most_common(MOST_CLASSES)]
        for name in names:
            axes.plot(np.array([row.get(name) for row in rows], float), "--" if name == "limit" else ".-")
        axes.set(title=title, xlabel="round", xlim=(-0.2, len(rows) - 0.8))
        if title != "mAP50":
            axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        _legend(axes, axes.lines, names)
    return as_png(figure)


def plot_embedding(places: Sequence[np.ndarray], classes: Sequence[str]) -> bytes:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    names = [name for name, _ in Counter(classes).most_common(MOST_CLASSES)]
    for axes, title, points in zip(figure.subplots(1, 2), ("Before", "After"), places, strict=True):
        dots = [axes.scatter(*points[np.array(classes) == name].T, s=16, alpha=0.8) for name in names if len(points)]
        axes.set(title=title, xticks=[], yticks=[])
        _legend(axes, dots, names[: len(dots)])
    return as_png(figure)


def _legend(axes: Axes, drawn: Sequence, names: Sequence[str]) -> None:
    shortened = [name if len(name) <= 32 else f"…{name[-31:]}" for name in names]
    for text in axes.legend(drawn, shortened, fontsize=8).texts:
        text.set_parse_math(False)  # users' names are text, whatever dollar signs they hold
