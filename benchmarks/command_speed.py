"""Times a whole `msft` command. It imports little, since a child's peak memory starts from its parent's."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Cost(NamedTuple):
    cpu_seconds: float
    peak_megabytes: int


def cost_of(*words: object, cache: Path, checkout: Path = ROOT) -> Cost:
    """On one thread, so that the CPU seconds of a busy machine are near the time on an idle one."""
    settings = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "MSFT_CACHE_DIR": str(cache)}
    command = [sys.executable, "-m", "msft_trainer", *map(str, words)]
    with subprocess.Popen(command, cwd=checkout, env=os.environ | settings, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(round(usage.ru_utime + usage.ru_stime, 1), usage.ru_maxrss // 1024)
