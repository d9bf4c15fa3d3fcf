"""A run's output directory: what may be written there, and where a run resumes."""

import json
from pathlib import Path

from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from msft_trainer.errors import UsageError

RESULTS_FILE = "all_results.json"
PREDICTIONS_FILE = "predictions.json"
MODEL_FILES = ("config.json", "adapter_config.json")


def checkpoint_to_resume(output_dir: Path, asked: str | None) -> str | None:
    """Refuses a directory whose contents this run would overwrite. `asked` is a checkpoint, or `last`."""
    if (output_dir / RESULTS_FILE).exists():
        raise UsageError(f"{output_dir} holds a finished run. Choose another --output_dir, or delete that one.")
    if output_dir.exists() and not output_dir.is_dir():
        raise UsageError(f"{output_dir} is a file. Give --output_dir a folder.")
    last = last_whole_checkpoint(output_dir)
    if asked is None and last is not None:
        raise UsageError(
            f"{output_dir} holds an unfinished run. Go on with --resume_from_checkpoint last, "
            "or choose another --output_dir."
        )
    if last is None and any((output_dir / name).exists() for name in MODEL_FILES):
        raise UsageError(f"{output_dir} already holds a model. Choose another --output_dir, or delete that one.")
    if asked is None or asked.lower() in ("last", "true"):
        return None if last is None else str(last)
    if not _is_whole(Path(asked)):
        raise UsageError(
            f"{asked} is not a whole checkpoint. Pass --resume_from_checkpoint last for the latest that is."
        )
    return asked


def checkpoints(output_dir: Path) -> list[Path]:
    found = [path for path in output_dir.glob(f"{PREFIX_CHECKPOINT_DIR}-*") if path.name.rpartition("-")[2].isdigit()]
    return sorted(found, key=lambda path: int(path.name.rpartition("-")[2]))


def last_whole_checkpoint(output_dir: Path) -> Path | None:
    return next(filter(_is_whole, reversed(checkpoints(output_dir))), None)


def _is_whole(checkpoint: Path) -> bool:
    # The Trainer writes its state last, so a save that was cut short has none.
    try:
        json.loads((checkpoint / "trainer_state.json").read_bytes())
    except (OSError, ValueError):
        return False
    return True
