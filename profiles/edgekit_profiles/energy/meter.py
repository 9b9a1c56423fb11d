"""Finds the sensors that can be read, and integrates them over time."""

import time
from pathlib import Path
from typing import Self

import numpy as np

from ..polling import Poller
from . import battery, hwmon, jetson, rapl, raspberry_pi
from .sensor import Sensor


def find_sensors(root: Path = Path("/")) -> tuple[list[Sensor], list[str]]:
    """The readable sensors, the most trustworthy first, and why others that exist cannot be read."""
    sensors, problems = [], []
    for kind in (rapl, jetson, raspberry_pi, hwmon, battery):
        try:
            for sensor in kind.find(root):
                sensor.read()
                sensors.append(sensor)
        except PermissionError as error:
            problems.append(f"only root may read {error.filename}; run as root, or `sudo chmod a+r` that file")
        except (OSError, ValueError) as error:
            problems.append(f"a sensor cannot be read: {error}")
    return sensors, problems


class Meter(Poller):
    """Reads a sensor in the background. It runs in the profiler's own process, away from the one being timed."""

    def __init__(self, sensor: Sensor) -> None:
        super().__init__(sensor.period)
        self.sensor = sensor
        self.failure: str | None = None
        self._readings: list[tuple[float, float]] = []

    def __enter__(self) -> Self:
        self.read()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.read()

    def joules(self, start: float, stop: float) -> float | None:
        """Between two readings of `time.monotonic`; None if the sensor failed or stood still."""
        if self.failure:
            return None
        times, values = np.array(self._readings).T
        if not self.sensor.cumulative:
            values = np.concatenate([[0], np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2)])
        before, after = np.interp([start, stop], times, values)
        return float(after - before) if after > before else None

    def read(self) -> None:
        if self.failure:
            return
        try:
            self._readings.append((time.monotonic(), self.sensor.read()))
        except (OSError, ValueError) as error:
            self.failure = str(error)
