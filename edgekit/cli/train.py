"""`edgekit train`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgekit_runtime.errors import needs_extra

from .messages import say
from .options import Json, Seed, Size, checked_rate, parse_size


def train(
    architecture: Annotated[
        str, Argument(metavar="ARCH", help="bifpn-yolov5s, efficientdet-d0, or yolov5n to yolov5x.")
    ],
    data: Annotated[Path, Argument(metavar="SET", help="A COCO, YOLO or Pascal VOC set.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.safetensors", help="The best checkpoint.")],
    init: Annotated[
        str | None,
        Option(metavar="CHECKPOINT", help="Start from every layer of this that fits; 'none' for no weights."),
    ] = None,
    val: Annotated[Path | None, Option(metavar="SET", help="Default: SET's own part, or a tenth of SET.")] = None,
    size: Size = None,
    epochs: Annotated[int, Option(min=1, metavar="N")] = 100,
    batch_size: Annotated[int, Option(min=2, metavar="N", help="In each process.")] = 8,
    learning_rate: float = 1.5e-3,
    flip: Annotated[bool, Option(help="Mirror images; turn it off where left and right are classes.")] = True,
    smallest_scale: Annotated[
        float, Option(min=0.1, max=1, help="How far images are shrunk at random; lower it for far-off objects.")
    ] = 0.6,
    balance: Annotated[bool, Option("--balance", help="Fill mosaics mostly with images of rare classes.")] = False,
    paste: Annotated[
        int | None,
        Option(min=1, max=50, metavar="N", help="Paste up to N objects into each picture, all classes alike."),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Train a detector on labelled images. The same command goes on after an interruption."""
    input_size, learning_rate = parse_size(size), checked_rate(learning_rate)
    with needs_extra("train"):
        from ..learning.train import Recipe, best_epoch, train

    history = train(
        architecture,
        data,
        output,
        Recipe(epochs, input_size, batch_size, learning_rate, init, flip, seed, smallest_scale, balance, paste),
        val,
    )
    if history and json:
        say(dumps({"checkpoint": str(output), "best": best_epoch(history), "history": history}))
    elif history:
        best = best_epoch(history)
        say(
            f"{output}: epoch {best['epoch']}, mAP50 {best['map50']:.1f}, mAP50-95 {best['map50_95']:.1f}; "
            f"curves in {output.with_suffix('.png')}"
        )
