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


def check_replaceable(model: Path) -> None:
    if model.exists() and not (model / _COPY_OF).exists():
        raise UsageError(f"{model} was not written by msft fix, and would be replaced. Choose another --output_dir.")


def deliver(run: Path | None, model: Path) -> None:
    """`run` is None where the user's own model is kept, which is not copied."""
    earlier = model.parent / (model / _COPY_OF).read_text(encoding="utf-8").strip() if model.exists() else None
    differing = [] if earlier is None else _not_copied_from(earlier, model)
    is_whole = run and all((model / file.relative_to(run)).exists() for file in run.rglob("*"))
    if (
        run
        and earlier == run
        and is_whole
        and not any((run / name).exists() for name in differing if name != Path("README.md"))
    ):
        return
    scratch = model.with_name(f".partial-{model.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    if run is not None:
        shutil.copytree(run, scratch)
        (scratch / _COPY_OF).write_text(f"runs/{run.name}\n", encoding="utf-8")
    if differing:  # An export of the earlier model must not pass for one of the new.
        names = (model.with_name(f"{model.name}-earlier-{number}") for number in count(1))
        aside = model.rename(next(name for name in names if not name.exists()))
        logger.warning("%s held files of your own, such as %s, so it was moved to %s.", model, differing[0], aside)
    shutil.rmtree(model, ignore_errors=True)
    if run is not None:
        scratch.rename(model)


def _not_copied_from(run: Path, model: Path) -> list[Path]:
    names = sorted(file.relative_to(model) for file in model.rglob("*") if not file.is_dir() and file.name != _COPY_OF)
    _, changed, own = filecmp.cmpfiles(run, model, names)
    return [Path(name) for name in (*own, *changed)]
