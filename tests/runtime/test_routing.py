import itertools

import cv2
import numpy as np
import pytest

from edgekit import Detector
from edgekit_runtime.drawn_scenes import drawn_frames
from edgekit_runtime.engines import ENGINES
from edgekit_runtime.routing.router import Router
from helpers import assert_same, hazy, noisy


def levels_of(picture):
    return Router(None).decide(picture).levels


def test_a_good_picture_is_left_exactly_alone(bundle, frame):
    found = Detector(bundle)(frame)
    assert found.route == "frozen"
    assert_same(found, Detector(bundle, adapt="off")(frame))


@pytest.mark.parametrize("bars", [(40, 40, 0, 0), (0, 0, 80, 80)])
@pytest.mark.parametrize("black", [0, 16])
def test_black_bars_do_not_fool_the_levels(frame, bars, black):
    barred = cv2.copyMakeBorder(hazy(frame), *bars, cv2.BORDER_CONSTANT, value=(black,) * 3)
    np.testing.assert_allclose(levels_of(barred), levels_of(hazy(frame)), atol=4)


@pytest.mark.parametrize("place", [(10, 22), (10, 352), (200, 120)])
def test_overlays_do_not_fool_the_levels(frame, place):
    stamped = hazy(frame)
    cv2.rectangle(stamped, (place[0] - 4, place[1] - 18, 260, 24), (0, 0, 0), -1)
    cv2.putText(stamped, "CAM 3  2027-01-02 10:00", place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    np.testing.assert_allclose(levels_of(stamped), levels_of(hazy(frame)), atol=10)


@pytest.mark.parametrize(("level", "sigma"), [(0, 0), (255, 0), (128, 0), (6, 2), (20, 8)])
def test_a_covered_lens_or_a_flat_frame_is_not_stretched(bundle, level, sigma):
    found = Detector(bundle, precision="int8")(noisy(np.full((360, 640, 3), level), sigma))
    assert (found.route, len(found)) == ("frozen", 0)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_change_is_followed_within_five_frames(bundle, engine):
    clip = list(drawn_frames(7, 320, 192))
    with Detector(bundle, engine, "int8") as detector:
        for change, route in ((np.copy, "frozen"), (noisy, "bank"), (np.copy, "frozen")):
            routes = [detector(change(image)).route for image in clip]
            assert routes[4:] == [route] * 3
        tunnel = [detector(image // 5).trace["white"] for image in clip]
    assert tunnel[4] == pytest.approx(51, abs=5)


def test_a_steady_scene_is_seldom_measured_but_a_slight_change_is_noticed(frame):
    router, picture = Router(None), hazy(frame)
    assert len({id(decision) for decision in [router.decide(picture) for _ in range(50)]}) <= 3
    before = router.decision.levels
    brighter = [router.decide(picture + 2).levels for _ in range(50)]
    assert (brighter[4] > before).all()
    np.testing.assert_allclose(brighter[-1], before + 2, atol=0.3)


def test_routes_do_not_flicker_at_a_threshold(frame):
    router, random = Router(None), np.random.default_rng(0)
    stretched = cv2.normalize(frame, None, 0, 255, cv2.NORM_MINMAX)
    routes = [router.decide(cv2.convertScaleAbs(stretched, alpha=random.uniform(0.94, 0.97))).route for _ in range(80)]
    assert sum(a != b for a, b in itertools.pairwise(routes)) <= 1


def test_routed_recovers_signs_that_haze_hides(bundle, frame):
    faint = (frame * 0.08 + 180).astype(np.uint8)
    off, routed = (Detector(bundle, adapt=policy)(faint) for policy in ("off", "routed"))
    assert routed.confidence.sum() > off.confidence.sum() + 0.5
