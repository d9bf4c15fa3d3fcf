"""Puts the kept model in the output folder, without losing anything of the user's."""

import filecmp
import logging
import shutil
from itertools import count
from pathlib import Path

from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

MODEL_FOLDER = "model"
_COPY_OF = "copy_of.txt"
_MODEL_CARD = Path("README.md")
"""The user may edit this without making the model another one."""


def check_replaceable(model: Path) -> None:
    if model.exists() and not (model / _COPY_OF).exists():
        raise UsageError(f"{model} was not written by msft fix, and would be replaced. Choose another --output_dir.")


def is_a_run_of(output_dir: Path, model: Path) -> bool:
    """Returns whether a model is one that a fix has trained in this output folder."""
    return model.resolve().parent == (output_dir / "runs").resolve()


def original_of(trained_model: str, output_dir: Path) -> str:
    """Returns the run that the delivered model is a copy of, if that is the model given. Only the copy is replaced."""
    model = output_dir / MODEL_FOLDER
    if not (model / _COPY_OF).exists() or Path(trained_model).expanduser().resolve() != model.resolve():
        return trained_model
    run = _run_of(model)
    return str(run) if _is_copy_of(run, model) else trained_model


def clear_unfinished(output_dir: Path) -> None:
    """Deletes what a fix that was killed has left half written."""
    for path in output_dir.glob(".partial-*"):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def deliver(run: Path | None, model: Path) -> None:
    """Makes `model` a copy of `run`. With None, for the user's own model, it only takes an earlier copy away."""
    earlier = _run_of(model) if model.exists() else None
    if run is not None and earlier == run and _is_copy_of(run, model):
        return
    scratch = model.with_name(f".partial-{model.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    if run is not None:
        shutil.copytree(run, scratch)
        (scratch / _COPY_OF).write_text(f"runs/{run.name}\n", encoding="utf-8")

    own_files = [] if earlier is None else _not_copied_from(earlier, model)
    if own_files:  # An export of the earlier model must not pass for one of the new.
        names = (model.with_name(f"{model.name}-earlier-{number}") for number in count(1))
        aside = model.rename(next(name for name in names if not name.exists()))
        logger.warning("%s held files of your own, such as %s, so it was moved to %s.", model, own_files[0], aside)
    shutil.rmtree(model, ignore_errors=True)
    if run is not None:
        scratch.rename(model)


def _run_of(model: Path) -> Path:
    return model.parent / (model / _COPY_OF).read_text(encoding="utf-8").strip()


def _is_copy_of(run: Path, model: Path) -> bool:
    """Returns whether the model has each file of the run, unchanged. It may have others too."""
    if not run.is_dir() or not all((model / file.relative_to(run)).exists() for file in run.rglob("*")):
        return False
    return not any((run / name).exists() for name in _not_copied_from(run, model) if name != _MODEL_CARD)


def _not_copied_from(run: Path, model: Path) -> list[Path]:
    """Returns the model's files that the run lacks, or has otherwise."""
    names = sorted(file.relative_to(model) for file in model.rglob("*") if not file.is_dir() and file.name != _COPY_OF)
    _, changed, own = filecmp.cmpfiles(run, model, names)
    return [Path(name) for name in (*own, *changed)]
