"""Which checkpoint resumes, and what it holds beside the plan so that a resumed run equals an unbroken one."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file, save
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from msft_trainer.data.output import write_json, written_whole
from msft_trainer.errors import UsageError
from msft_trainer.plan.plan import DAMAGE, FOLDER, check_version, unreadable

FORMAT_VERSION = 2


@dataclass
class RunState:
    settings: dict[str, Any]
    fingerprint: str
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def save(self, checkpoint: Path) -> None:
        with written_whole(checkpoint / FOLDER / "run.safetensors") as scratch:
            scratch.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in self.tensors.items()}))
        description = {
            "format_version": self.format_version,
            "settings": self.settings,
            "fingerprint": self.fingerprint,
        }
        write_json(checkpoint / FOLDER / "run.json", description)

    @classmethod
    def load(cls, checkpoint: Path) -> Self:
        folder = checkpoint / FOLDER
        try:
            description = json.loads((folder / "run.json").read_text(encoding="utf-8"))
            check_version(description, FORMAT_VERSION, folder)
            tensors = load_file(folder / "run.safetensors")
            return cls(description["settings"], description["fingerprint"], tensors, description["format_version"])
        except DAMAGE as error:
            raise unreadable(folder, error) from error

    def check_resumable_as(self, now: "RunState", checkpoint: Path) -> None:
        if self.fingerprint != now.fingerprint:
            raise UsageError(
                f"The training data has changed since {checkpoint} was saved, so its plan no longer fits the rows. "
                "Restore the data, its order and its tokenization, or start a new run."
            )
        # A setting that a later release added is not in an old checkpoint, and must not stop it from resuming.
        if changed := [name for name, value in self.settings.items() if now.settings.get(name) != value]:
            was = ", ".join(f"{name}={self.settings[name]!r:.200}" for name in changed)
            raise UsageError(f"{checkpoint} was trained with {was}. Resume with the same settings, or start a new run.")


def checkpoints(output_dir: Path) -> list[Path]:
    found = [path for path in output_dir.glob(f"{PREFIX_CHECKPOINT_DIR}-*") if path.name.rpartition("-")[2].isdigit()]
    return sorted(found, key=lambda path: int(path.name.rpartition("-")[2]))


def last_whole_checkpoint(output_dir: Path) -> Path | None:
    return next(filter(is_whole, reversed(checkpoints(output_dir))), None)


def is_whole(checkpoint: Path) -> bool:
    # The Trainer writes its state last, so a save that was cut short has none.
    try:
        json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return False
    return True
