"""Decides, frame by frame, what is done to the picture and to the BN layers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from . import bank
from .cues import is_speckled, measure_cues
from .decision import Decision
from .glimpse import glimpse, has_drifted, is_cut
from .levels import FULL_RANGE, measure_levels, shows_nothing, stretch
from .sampling import MIN_SIDE, colour_sample, strips, without_bars

CHECK_EVERY = 4  # frames; a change that the cut test misses is still followed within five
MEASURE_EVERY = 24  # while the light and the detail hold steady
KEPT_PER_FRAME = 0.915  # of an earlier measurement
LEVELS_JUMP, BENEFIT_JUMP = 0.15, 0.05  # larger changes are followed at once
# To enter a route takes the first figure and to stay in it the second, so that routes do not flicker.
LEVELS_OFF_BY = 12, 8
BANK_BENEFIT = 0.05, 0.035
REMEDY_LOYALTY = 0.02


class Router:
    def __init__(self, tensors: Mapping[str, np.ndarray] | None) -> None:
        self.tensors = tensors
        self.decision = Decision()
        self.look: np.ndarray = np.zeros(0)  # of the frame that was last measured
        self.age = 0

    def decide(self, picture: np.ndarray) -> Decision:
        if min(picture.shape[:2]) < MIN_SIDE:
            return Decision()
        look = glimpse(picture)
        cut = is_cut(look, self.look)
        self.age += 1
        if cut or self.age >= MEASURE_EVERY or (self.age % CHECK_EVERY == 0 and has_drifted(look, self.look)):
            self.decision = self._measure(without_bars(picture), None if cut else self.decision)
            self.look, self.age = look, 0
        return self.decision

    def _measure(self, picture: np.ndarray, last: Decision | None) -> Decision:
        sample = colour_sample(picture)
        if shows_nothing(sample):
            return Decision()
        levels, share = measure_levels(sample), 1 - KEPT_PER_FRAME**self.age
        if last and np.abs(levels - last.levels).max() < LEVELS_JUMP * np.ptp(last.levels):
            levels = last.levels + share * (levels - last.levels)
        off_by = np.abs(levels - FULL_RANGE).max()
        decision = Decision(levels, bool(off_by > LEVELS_OFF_BY[bool(last and last.use_levels)]))
        if not self.tensors:
            return decision
        return _with_bank(decision, self.tensors, measure_cues(strips(picture), stretch(levels)), last, share)


def _with_bank(
    decision: Decision, tensors: Mapping[str, np.ndarray], cues: np.ndarray, last: Decision | None, share: float
) -> Decision:
    benefits = bank.benefits(tensors, cues)
    if last and np.abs(benefits - last.benefits).max() < BENEFIT_JUMP:
        benefits = last.benefits + share * (benefits - last.benefits)
    else:
        last = None
    held = last.remedy if last and last.use_bank else None
    if benefits.max() <= BANK_BENEFIT[held is not None]:
        return replace(decision, benefits=benefits)
    index = held if held is not None and benefits[held] + REMEDY_LOYALTY > benefits.max() else int(benefits.argmax())
    weights = bank.blend_weights(tensors, cues)[index]
    if last and index == held and np.linalg.norm(weights - last.weights) < 0.3 * np.linalg.norm(last.weights):
        weights = last.weights + share * (weights - last.weights)
    return replace(
        decision, benefits=benefits, use_bank=True, remedy=index, use_median=is_speckled(cues), weights=weights
    )
