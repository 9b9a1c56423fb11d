"""The report of a run: one HTML file, with no script and no outside resource."""

import base64

import cv2
import numpy as np

from edgekit_exporters.models import Network
from edgekit_profiles.page import render_template
from edgekit_runtime.sources.files import evenly

from ....recording.drawing import draw_boxes
from ..learner import COUNTED, Learner
from ..outcome import Outcome
from .embedding import embed_objects
from .plots import plot_embedding, plot_rounds

SAMPLES, SAMPLE_SIDE = 6, 640


def render_report(outcome: Outcome, source: Network, student: Network, learner: Learner) -> str:
    labels = [learner.pseudo_labels(frame) for frame in learner.probes]
    samples = []
    for index in evenly(len(labels), SAMPLES):
        frame, found = learner.probes[index], labels[index][:]
        scale = SAMPLE_SIDE / max(frame.shape)
        found.xyxy[:] *= scale
        drawn = draw_boxes(cv2.resize(frame, None, fx=scale, fy=scale), found, source.names)
        samples.append(_address(cv2.imencode(".jpg", drawn)[1].tobytes(), "jpeg"))
    places = [embed_objects(network, learner.probes, labels) for network in (source, student)]
    classes = [source.names[label] for label in np.concatenate([found.class_id for found in labels])]
    return render_template(
        __name__,
        outcome=outcome,
        architecture=source.architecture,
        probes=len(labels),
        counted=COUNTED,
        rounds=_address(plot_rounds(outcome), "png"),
        samples=samples,
        embedding=len(places[0]) and _address(plot_embedding(places, classes), "png"),
    )


def _address(picture: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
