"""Finds the data files that a path stands for: a file, a folder, a glob or a zip archive.

This module imports nothing slow, so that a command can report a missing file at once.
"""

import glob
import logging
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import takewhile
from os import PathLike
from pathlib import Path, PurePath
from zipfile import BadZipFile, ZipFile

from msft_trainer.errors import UsageError

logger = logging.getLogger(__name__)

DELIMITED = (".csv", ".tsv", ".txt")
JSON_LINES = (".jsonl", ".ndjson", ".json", ".log")
SUFFIXES = (*DELIMITED, *JSON_LINES, ".parquet", ".xlsx")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
OUTPUT_MARKER = ".msft_output"
"""Marks a folder that a command made for its results, so that they are never read as part of a folder of logs."""

_KNOWN_FORMATS = f"{', '.join(SUFFIXES)}, perhaps followed by {', '.join(COMPRESSIONS)} or .zip"
_ROTATION = re.compile(r"([._-]\d+)+$")
"""What logrotate adds to a name, as in app.jsonl.1 and app.jsonl-20240501."""
_HIDDEN_STARTS = (".", "_", "~$")
"""Hidden files, Spark's `_SUCCESS` and `_temporary`, and the lock file of an open workbook."""
_DAMAGE = (EOFError, OSError, BadZipFile, RuntimeError, lzma.LZMAError, zlib.error)


@dataclass(frozen=True)
class DataFile:
    """A file on disk, or a member of a zip archive."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return str(self.path / self.member)

    @property
    def is_compressed(self) -> bool:
        return not self.member and self.path.suffix.lower() in COMPRESSIONS

    @property
    def unpacked_name(self) -> str:
        if self.is_compressed:
            return str(self.path.with_suffix(""))
        return str(self)

    @property
    def format(self) -> str:
        """The suffix that tells how to parse it: `.jsonl` for `app.jsonl.2.gz`."""
        return PurePath(_ROTATION.sub("", self.unpacked_name)).suffix.lower()

    def read(self, size: int = -1) -> bytes:
        """Returns the unpacked content, or its first `size` bytes."""
        from fsspec.implementations.local import LocalFileSystem  # Listing files does not need it.
        from fsspec.utils import infer_compression

        compression = infer_compression(str(self.path))
        if self.is_compressed and compression is None:
            raise UsageError(f"Reading {self} takes one more package. Add it with: pip install zstandard")
        try:
            if self.member:
                with ZipFile(self.path) as archive, archive.open(self.member) as file:
                    return file.read(size)
            with LocalFileSystem().open(str(self.path), compression=compression) as file:
                return file.read(size)
        except _DAMAGE as error:
            raise UsageError(f"Cannot read {self}: {error}. Copy it again, or leave it out.") from error


def data_files(source: str | PathLike[str], *, quiet: bool = False) -> list[DataFile]:
    """Returns the files to read, in the order of their names. Unless `quiet`, it names those that it leaves out."""
    check_exists(source)
    found = [file for path in _paths(source, quiet=quiet) for file in _unzipped(path)]
    known = [file for file in found if file.format in SUFFIXES]
    if not known and Path(source).expanduser().is_file():
        raise UsageError(f"{source} is not a file of a known format. Give one that ends in {_KNOWN_FORMATS}.")
    if not known:
        raise UsageError(f"{source} holds no file of a known format. Those end in {_KNOWN_FORMATS}.")
    unknown = [str(file) for file in found if file.format not in SUFFIXES]
    if unknown and not quiet:
        logger.warning("%s: left out %d files of no known format, such as %s.", source, len(unknown), unknown[0])
    return known


def exists(source: str | PathLike[str]) -> bool:
    """Whether it is a file, a folder, or a glob that matches something."""
    return bool(_matches(source))


def check_exists(source: str | PathLike[str]) -> None:
    if exists(source):
        return
    if _is_glob(source):
        raise UsageError(f"No file matches {source}.")
    raise UsageError(f"{source} does not exist.")


def top_folder(source: str | PathLike[str]) -> Path:
    """Returns the folder itself, the folder of a file, or the part of a glob before its first wildcard."""
    path = Path(source).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        return path.parent
    return Path(*takewhile(lambda part: not _is_glob(part), path.parent.parts))


def refuse_to_overwrite(inputs: Iterable[str | PathLike[str] | None], outputs: Iterable[Path]) -> None:
    """Refuses an output that is one of the inputs, or that a folder or a glob among them would take for data."""
    outputs = list(outputs)
    for source in filter(None, inputs):
        paths = _paths(source, quiet=True) if _is_several_files(source) else []
        read = [path for path in (*_matches(source), *paths) if path.exists()]
        for output in outputs:
            if output.exists() and any(map(output.samefile, read)):
                raise UsageError(f"Writing {output} would overwrite the input. Choose another --output_dir.")
        if paths:
            _refuse_to_write_among(source, paths, outputs)


def _is_several_files(source: str | PathLike[str]) -> bool:
    """Whether it is a glob or a folder of data, and not one file or the folder of a model."""
    path = Path(source).expanduser()
    return not path.is_file() and not any(path.glob("*config.json"))


def _refuse_to_write_among(source: str | PathLike[str], paths: list[Path], outputs: list[Path]) -> None:
    given = Path(source).expanduser()
    folders = {path.parent.resolve() for path in paths}
    if given.is_dir():
        folders.add(given.resolve())
    takes_whole_folders = any(match.is_dir() for match in _matches(source))
    for output in outputs:
        is_taken = takes_whole_folders or fnmatch(output.name, given.name)
        if is_taken and output.parent.resolve() in folders:
            raise UsageError(
                f"{output} would lie among the files of {source}, and be read with them next time. "
                f"Give --output_dir a folder of its own, such as {output.parent / 'results'}."
            )


def _is_glob(source: str | PathLike[str]) -> bool:
    return any(mark in str(source) for mark in "*?[")


def _matches(source: str | PathLike[str]) -> list[Path]:
    """Returns the path itself if it exists, so that a name such as `data[1].csv` is no glob."""
    path = Path(source).expanduser()
    if path.exists():
        return [path]
    return sorted(map(Path, glob.glob(str(path), recursive=True)))


def _paths(source: str | PathLike[str], *, quiet: bool) -> list[Path]:
    """Returns every file on disk that the source takes in, each once however many links lead to it."""
    given = Path(source).expanduser()
    if given.exists() and not given.is_dir():
        return [given]
    top = top_folder(source)
    by_target: dict[Path, Path] = {}
    output_folders: set[Path] = set()
    for match in _matches(source):
        steps = [place for place in (*reversed(match.parents), match) if top in place.parents]
        if not any(_is_left_out(step, output_folders) for step in steps):
            for path in _walk(match, output_folders):
                by_target.setdefault(path.resolve(), path)
    if output_folders and not quiet:
        logger.info("%s: left out the output folders %s.", source, ", ".join(map(str, sorted(output_folders))))
    return sorted(by_target.values())


def _walk(path: Path, output_folders: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not _is_left_out(child, output_folders):
            yield from _walk(child, output_folders)


def _is_left_out(path: Path, output_folders: set[Path]) -> bool:
    """Whether a path is hidden, or is the output folder of a command. It adds such a folder to `output_folders`."""
    if path.name.startswith(_HIDDEN_STARTS):
        return True
    if (path / OUTPUT_MARKER).exists():
        output_folders.add(path)
        return True
    return False


def _unzipped(path: Path) -> list[DataFile]:
    """Returns the members of a zip archive, and any other file as it is."""
    if path.suffix.lower() != ".zip":
        return [DataFile(path)]
    try:
        with ZipFile(path) as archive:
            members = sorted(each.filename for each in archive.infolist() if not each.is_dir())
    except BadZipFile as error:
        raise UsageError(f"Cannot read {path}: {error}. Copy it again, or leave it out.") from error
    is_hidden = {name: any(part.startswith(_HIDDEN_STARTS) for part in PurePath(name).parts) for name in members}
    return [DataFile(path, name) for name in members if not is_hidden[name]]
