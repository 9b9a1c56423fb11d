"""The picture of a training run."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from edgekit_runtime.atomic import write_file


def draw_curves(history: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = {"Training loss": {"loss": "loss"}, "Validation": {"map50": "mAP50", "map50_95": "mAP50-95"}}
    for axes, (title, lines) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for key, label in lines.items():
            axes.plot([row["epoch"] for row in history], [row[key] for row in history], ".-", label=label)
        axes.set(title=title, xlabel="epoch", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend()
    write_file(path, as_png(figure))


def as_png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
