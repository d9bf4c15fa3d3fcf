"""Finds a public benchmark file in `MSFT_DATA_DIR`, or downloads and caches it."""

import os
import shutil
import urllib.request
from http.client import HTTPException, IncompleteRead
from pathlib import Path

from huggingface_hub import cached_assets_path

from msft_trainer.data.output import written_whole
from msft_trainer.errors import UsageError

_TIMEOUT_SECONDS = 30


def find_local(relative_path: str) -> Path | None:
    """The file under `MSFT_DATA_DIR`, if it is there."""
    folder = os.environ.get("MSFT_DATA_DIR")
    if folder and (path := Path(folder).expanduser() / relative_path).is_file():
        return path
    return None


def locate(relative_path: str, url: str) -> Path:
    """The file under `MSFT_DATA_DIR` if it is there, otherwise a cached download of `url`."""
    if local := find_local(relative_path):
        return local
    cached = cached_assets_path("msft-trainer") / relative_path
    if not cached.is_file():
        try:
            _download(url, cached)
        except (OSError, HTTPException) as error:
            raise UsageError(
                f"{relative_path} is not in MSFT_DATA_DIR and could not be downloaded ({error}). Fetch it from {url}, "
                f"save it as <folder>/{relative_path}, and set MSFT_DATA_DIR=<folder>."
            ) from error
    return cached


def _download(url: str, path: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        written_whole(path) as scratch,
        scratch.open("wb") as file,
    ):
        shutil.copyfileobj(response, file)
        # Reading in blocks does not notice a connection that closed early.
        if missing := int(response.headers.get("Content-Length", file.tell())) - file.tell():
            raise IncompleteRead(b"", missing)
