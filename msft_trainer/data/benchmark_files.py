"""Finds a public benchmark file in `MSFT_DATA_DIR`, or downloads and caches it."""

import hashlib
import json
import os
import urllib.request
from http.client import HTTPException
from pathlib import Path

from huggingface_hub import cached_assets_path

from msft_trainer.data.output import written_whole
from msft_trainer.errors import UsageError

_TIMEOUT_SECONDS = 30
CHECKSUMS: dict[str, str] = json.loads(Path(__file__).with_name("checksums.json").read_bytes())
"""What each file's host publishes for it: a git object id on GitHub, and a SHA-256 on the Hub."""


def find_local(relative_path: str) -> Path | None:
    """The file under `MSFT_DATA_DIR`, if it is there."""
    folder = os.environ.get("MSFT_DATA_DIR")
    if folder and (path := Path(folder).expanduser() / relative_path).is_file():
        return path
    return None


def locate(relative_path: str, url: str) -> Path:
    """The file under `MSFT_DATA_DIR` if it is there, otherwise a checked and cached download of `url`."""
    if local := find_local(relative_path):
        return local
    cached = cached_assets_path("msft-trainer") / relative_path
    if not cached.is_file():
        try:
            _download(url, cached, CHECKSUMS[relative_path])
        except (OSError, HTTPException) as error:
            raise UsageError(
                f"{relative_path} is not in MSFT_DATA_DIR and could not be downloaded ({error}). Fetch it from {url}, "
                f"save it as <folder>/{relative_path}, and set MSFT_DATA_DIR=<folder>."
            ) from error
    return cached


def _download(url: str, path: Path, checksum: str) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        content = response.read()
    as_git_object = b"blob %d\0%b" % (len(content), content)
    if checksum not in (hashlib.sha1(as_git_object).hexdigest(), hashlib.sha256(content).hexdigest()):
        raise OSError("what arrived does not match its checksum")
    with written_whole(path) as scratch:
        scratch.write_bytes(content)
