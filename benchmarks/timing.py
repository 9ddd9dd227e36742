"""What the benchmarks of whole commands share."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

MDML = str(Path(sys.executable).with_name("mdml"))


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float  # children included
    peak_MB: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} | {self.cpu_s:.2f} | {self.peak_MB:.0f}"


# A child's peak memory starts from that of the process which forks it, so a small one stands between.
MEASURE = """
import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


def timed(*command: object, stdin: str = "") -> Timing:
    """Run a command that must succeed."""
    measured = [sys.executable, "-S", "-c", MEASURE, *map(str, command)]
    done = subprocess.run(measured, input=stdin, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    wall_s, cpu_s, peak = map(float, done.stdout.split())
    return Timing(wall_s, cpu_s, peak / (1e6 if sys.platform == "darwin" else 1e3))
