"""The sets that the learning benchmarks split."""

from dataclasses import replace

import cv2

from common import BIFPN, CACHE, labelled_set, second_half
from edgekit.evaluation.shifts import DOMAINS, SEVERITIES, shifted
from edgekit_exporters.checkpoints import load_network
from edgekit_runtime.images import read_image


def halves(labelled):
    return labelled.subset(labelled.samples[: len(labelled.samples) // 2]), second_half(labelled)


def signs_under(domain):
    """`road_signs/val` as `eval --shift` shows it, saved as files."""
    labelled, samples = labelled_set("road_signs/val", load_network(BIFPN).names), []
    for index, sample in enumerate(labelled.samples):
        path = CACHE / "shifted" / f"{domain}-{SEVERITIES.get(DOMAINS.get(domain))}-{sample.path.stem}.bmp"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), shifted(read_image(sample.path), domain, 0, index))
        samples.append(replace(sample, path=path))
    return labelled.subset(samples)
