"""A run's output directory: what may be written there, and where a run resumes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from msft_trainer.errors import UsageError
from msft_trainer.training.checkpoint import checkpoints, is_whole, last_whole_checkpoint

RESULTS_FILE = "all_results.json"
PREDICTIONS_FILE = "predictions.json"
UNSCORED_MARKER = ".msft_unscored"
"""Present from the saving of the model to the writing of its results, so that a run killed then can be redone."""
_MODEL_FILES = ("config.json", "adapter_config.json")
WRITTEN_FILES = (PREDICTIONS_FILE, "trainer_state.json", "tokenizer.json", "tokenizer_config.json", *_MODEL_FILES)


def checkpoint_to_resume(output_dir: Path, asked: str | None) -> str | None:
    """Refuses a directory whose contents this run would overwrite. `asked` is a checkpoint, or `last`."""
    if (output_dir / RESULTS_FILE).exists():
        raise UsageError(f"{output_dir} holds a finished run. Choose another --output_dir, or delete that one.")
    if output_dir.exists() and not output_dir.is_dir():
        raise UsageError(f"{output_dir} is a file. Give --output_dir a folder.")
    last = last_whole_checkpoint(output_dir)
    is_unfinished = last is not None or (output_dir / UNSCORED_MARKER).exists()
    if asked is None and is_unfinished:
        raise UsageError(
            f"{output_dir} holds an unfinished run. Go on with --resume_from_checkpoint last, "
            "or choose another --output_dir."
        )
    if not is_unfinished and any((output_dir / name).exists() for name in _MODEL_FILES):
        raise UsageError(f"{output_dir} already holds a model. Choose another --output_dir, or delete that one.")
    if asked is None or asked.lower() in ("last", "true"):
        return None if last is None else str(last)
    if not is_whole(Path(asked)):
        raise UsageError(
            f"{asked} is not a whole checkpoint. Pass --resume_from_checkpoint last for the latest that is."
        )
    return asked


@contextmanager
def saving_to(output_dir: Path) -> Iterator[None]:
    """Explains a failed save, which torch and safetensors report in their own terms, and frees what it wrote."""
    try:
        yield
    except (OSError, RuntimeError, SafetensorError) as error:
        for checkpoint in checkpoints(output_dir):
            if not is_whole(checkpoint):
                shutil.rmtree(checkpoint, ignore_errors=True)
        raise UsageError(
            f"Saving to {output_dir} failed ({error}). If the disk is full, make room and go on with "
            "--resume_from_checkpoint last: earlier checkpoints are intact."
        ) from error
