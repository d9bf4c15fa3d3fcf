"""Writes an FSLI benchmark's figures with the hardware and libraries that gave them."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from msft_trainer.data.output import write_json

RESULTS = Path(__file__).parent / "results"


def record(path: Path, figures: dict[str, Any]) -> None:
    machine = {
        "cpu": f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}",
        "threads": torch.get_num_threads(),
        **{library: version(library) for library in ("torch", "transformers", "lm_eval")},
    }
    write_json(path, {"format_version": 1, "machine": machine, **figures})
