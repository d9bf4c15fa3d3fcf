"""Writing results so that a failure leaves nothing half-written."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from msft_trainer.data.files import OUTPUT_MARKER
from msft_trainer.errors import UsageError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _check_writable(folder: Path) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(f"Cannot write to {folder} ({error.strerror}). Choose another --output_dir.") from error


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keeps other commands out of an output folder.

    A folder that was new or empty is marked as one of results. If it stays empty, it is left as it was found.
    """
    _check_writable(folder)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise UsageError(f"Another command is writing to {folder}. Wait, or choose another --output_dir.") from error
    marker = folder / OUTPUT_MARKER
    try:
        if _holds_only(folder, ".lock"):
            marker.touch()
        yield
    finally:
        with suppress(OSError):  # Windows does not delete an open file.
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):
            if _holds_only(folder, OUTPUT_MARKER):
                marker.unlink()
            for path in made:
                path.rmdir()


def _holds_only(folder: Path, name: str) -> bool:
    return [path.name for path in folder.iterdir()] == [name]


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")
