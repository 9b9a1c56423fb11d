"""The facts about a machine that a timing depends on."""

import platform
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil

from edgekit_runtime import cpu

from .energy.sensor import text
from .polling import Poller

_NOTABLE_FLAGS = (
    "avx2",
    "avx_vnni",
    "avx512f",
    "avx512_vnni",
    "avx512_bf16",
    "avx512_fp16",
    "amx_int8",
    "asimddp",
    "asimdhp",
)


def machine_facts(engines: list[str]) -> dict[str, str]:
    lines = (line.partition(":") for line in text(Path("/proc/cpuinfo")).splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    flags, quota = (info.get("flags") or info.get("Features", "")).split(), cpu.quota()
    packages = ("edgekit-tta", *engines, "numpy")
    return {
        "CPU": info.get("model name") or info.get("Model") or platform.processor() or platform.machine(),
        "instruction sets": " ".join(flag for flag in _NOTABLE_FLAGS if flag in flags) or "unknown",
        "cores": f"{psutil.cpu_count(logical=False)} physical, {psutil.cpu_count()} logical",
        "affinity": ",".join(map(str, cpu.affinity())),
        "CPU quota": "none" if quota is None else f"{quota:g} cores",
        "governor": text(Path("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")) or "unknown",
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "Python": platform.python_version(),
        **{package: version(package) for package in packages},
    }


class Thermals(Poller):
    """The clock speed and the highest temperature, once a second, where the machine tells them."""

    def __init__(self) -> None:
        super().__init__(period=1)
        self._readings: list[tuple[float, float, float]] = []

    def between(self, start: float, stop: float) -> tuple[list[float], list[float]]:
        """Megahertz and degrees Celsius."""
        table = np.reshape([reading[1:] for reading in self._readings if start <= reading[0] <= stop], (-1, 2))
        megahertz, celsius = (column[column > 0].tolist() for column in table.T)
        return megahertz, celsius

    def read(self) -> None:
        clock = getattr(psutil, "cpu_freq", lambda: None)()
        chips = psutil.sensors_temperatures().values() if hasattr(psutil, "sensors_temperatures") else []
        hottest = max((reading.current for chip in chips for reading in chip), default=0)
        self._readings.append((time.monotonic(), clock.current if clock else 0, hottest))
