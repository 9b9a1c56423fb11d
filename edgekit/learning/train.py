"""Supervised training."""

import hashlib
import logging
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from edgekit_exporters.checkpoints import save_checkpoint
from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_runtime.detections import SCORING
from edgekit_runtime.errors import Error
from edgekit_runtime.images import read_image
from edgekit_runtime.progress import time_left, track

from ..datasets import LabelledSet, read_set, read_training_sets
from ..evaluation.coco_scores import coco_ap
from .batches import Batch, Pictures
from .cluster import Cluster, joined_cluster
from .curves import draw_curves
from .losses import detection_loss
from .resume import ResumeFile, refuse_finished
from .starting_point import starting_network
from .stepper import Stepper

log = logging.getLogger("edgekit.train")
BN_SETTLING_STEPS, BN_BATCHES = 500, 16
MOSAIC_SHARE = 0.9
PLAIN_ENDING = 0.15  # the last epochs see whole pictures, as the deployed model will


@dataclass(frozen=True)
class Recipe:
    epochs: int = 100
    size: tuple[int, int] | None = None
    batch_size: int = 8
    learning_rate: float = 1.5e-3
    init: str | None = None
    flip: bool = True
    seed: int = 0
    smallest_scale: float = 0.6
    balance: bool = False
    paste: int | None = None


def train(
    architecture: str, data: Path, output: Path, recipe: Recipe, validation: Path | None = None
) -> list[dict[str, float]]:
    """Train, keeping the best checkpoint at `output`, and return one row of figures for each epoch."""
    with joined_cluster() as cluster, torch.random.fork_rng(devices=[]):
        refuse_finished(output, cluster)
        training, held_out = _split(data, validation)
        settings = asdict(recipe) | {"architecture": architecture, "set": _fingerprint(training)}
        resume = ResumeFile(output, settings | {"process count": cluster.size})
        torch.manual_seed(recipe.seed)
        network = starting_network(architecture, training, recipe.size, recipe.init)
        network.trained = True
        return _run(network, training, held_out, recipe, output, resume, cluster)


def validate(network: Network, labelled: LabelledSet) -> tuple[float, float]:
    """mAP50 and mAP50-95."""
    found = [network.detect(read_image(sample.path), SCORING) for sample in track(labelled.samples, "validating")]
    map50, map50_95 = np.mean(list(coco_ap(labelled, found).values()), axis=0).tolist()
    return map50, map50_95


def _run(
    network: Network,
    training: LabelledSet,
    held_out: LabelledSet,
    recipe: Recipe,
    output: Path,
    resume: ResumeFile,
    cluster: Cluster,
) -> list[dict[str, float]]:
    saved = cluster.from_leader(resume.read() if cluster.leads else None)
    network.to(cluster.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    pictures = Pictures(
        training.samples, network.input_spec, recipe.smallest_scale, recipe.flip, recipe.balance, recipe.paste or 0
    )
    images_per_step = recipe.batch_size * cluster.size
    steps = -(-len(training.samples) // images_per_step)
    stepper = Stepper(network, recipe.learning_rate, steps * recipe.epochs)
    history: list[dict[str, float]] = []
    if saved:
        stepper.load_state_dict(saved["stepper"])
        history = saved["history"]
        log.info("resuming after epoch %d", len(history))
    elif cluster.leads:
        resume.write({"stepper": stepper.state_dict(), "history": history})
    model, first, started = cluster.synchronised(network.train()), len(history), time.monotonic()

    for epoch in range(first, recipe.epochs):
        mosaic = MOSAIC_SHARE if epoch < (1 - PLAIN_ENDING) * recipe.epochs else 0
        batches = pictures.epoch(recipe.seed, epoch, recipe.batch_size, mosaic, cluster)
        losses, epoch_started = [], time.monotonic()
        for batch in track(batches, f"epoch {epoch + 1}"):
            batch = batch.to(cluster.device)
            with bf16_where_native(cluster.device):
                rows = model(batch.images)
            loss = detection_loss(network.head_spec, rows, network.priors(batch.images), batch)
            stepper.step(loss)
            losses.append(loss.item())
        if not cluster.leads:
            continue
        speed = steps * images_per_step / (time.monotonic() - epoch_started)
        if (epoch + 1) * steps <= BN_SETTLING_STEPS:
            _measure_bn(stepper.average, batches, cluster)
        map50, map50_95 = validate(stepper.average, held_out)
        row = {"epoch": epoch + 1, "loss": float(np.mean(losses)), "map50": map50, "map50_95": map50_95}
        history.append(row | {"images_per_second": speed})
        if best_epoch(history) is history[-1]:
            save_checkpoint(stepper.average, output, half=True)
        resume.write({"stepper": stepper.state_dict(), "history": history})
        draw_curves(history, output.with_suffix(".png"))
        left = time_left(time.monotonic() - started, epoch + 1 - first, recipe.epochs - first)
        log.info(
            f"epoch {epoch + 1}/{recipe.epochs}: loss {row['loss']:.3f}, mAP50 {map50:.1f}, "
            f"mAP50-95 {map50_95:.1f}, {speed:.1f} images/s, {left} left"
        )
    if cluster.leads:
        resume.path.unlink()
    return history


def _measure_bn(network: Network, batches: Iterable[Batch], cluster: Cluster) -> None:
    """Early on, running statistics lag so far behind the weights that they blind the model.

    `batches` must be those that the weights were trained on: whole pictures, being padded, have other statistics.
    """
    with bf16_where_native(cluster.device):
        images = (batch.images for batch in islice(batches, BN_BATCHES))
        torch.optim.swa_utils.update_bn(images, network, cluster.device)


def best_epoch(history: list[dict[str, float]]) -> dict[str, float]:
    """Judged on both scores, since mAP50 alone is noisy on a small set. A tie goes to the later epoch."""
    return max(reversed(history), key=lambda row: row["map50"] + row["map50_95"])


def _split(data: Path, validation: Path | None) -> tuple[LabelledSet, LabelledSet]:
    training, held_out = read_training_sets(data)
    if validation:
        held_out = read_set(validation)
    if held_out is None:
        # In runs, since neighbouring files are often near-duplicate frames.
        samples, run = training.samples, min(max(len(training.samples) // 60, 1), 10)
        held = [index // run % 10 == min(4, len(samples) - 1) for index in range(len(samples))]
        held_out = training.subset([sample for sample, out in zip(samples, held, strict=True) if out])
        training = training.subset([sample for sample, out in zip(samples, held, strict=True) if not out])
        log.info("holding out %d of %d images for validation", len(held_out.samples), len(samples))
    for part, name in ((training, "training"), (held_out, "validation")):
        if not (part.samples and part.box_counts().any()):
            raise Error(f"{data}: its {name} images have no labelled box")
    return training, held_out.for_model(training.names)


def _fingerprint(labelled: LabelledSet) -> str:
    digest = hashlib.sha256(repr(labelled.names).encode())
    for sample in labelled.samples:
        digest.update(bytes(Path(sample.path.name)) + sample.xyxy.tobytes() + sample.class_id.tobytes())
    return digest.hexdigest()
