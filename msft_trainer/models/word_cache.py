"""Keeps an encoder's word vectors between audits, so that a repeated one loads neither torch nor the encoder.

A vector gives its word away. So the files are the user's own, and not in the Hub's cache, which teams often share.
"""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from transformers.utils import cached_file

from msft_trainer.data.output import written_whole

logger = logging.getLogger(__name__)

Encode = Callable[[str, Sequence[str], Sequence[str]], np.ndarray]
_FORMAT_VERSION = 1
"""Raise it when `encode_words` or `check_can_read` would answer otherwise."""
_MOST_WORDS, _MOST_SAMPLES = 20_000, 100


def cached_vectors(encoder: str, words: Sequence[str], texts: Sequence[str], encode: Encode) -> np.ndarray:
    """What `encode` returns or raises. It is asked only for new words, or to say whether it can read new `texts`."""
    if (path := _file_of(encoder)) is None:
        return encode(encoder, words, texts)
    vectors, readable = _read(path)
    keys, sample = list(map(_digest, words)), _digest([encoder, *texts])
    new = {key: word for key, word in zip(keys, words, strict=True) if key not in vectors}
    if new or sample not in readable:
        new = new or {keys[0]: words[0]}
        vectors |= zip(new, encode(encoder, list(new.values()), texts), strict=True)
        vectors |= {key: vectors.pop(key) for key in dict.fromkeys(keys)}  # The longest unused are dropped first.
        if _file_of(encoder) == path:  # The weights may have changed while they loaded.
            _write(path, vectors, [*readable, sample])
    return np.array([vectors[key] for key in keys])


def _file_of(encoder: str) -> Path | None:
    """None if the cache is off or cannot be kept private, or if the encoder's weights cannot be identified."""
    with suppress(OSError, ValueError, RuntimeError):
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "msft_trainer")
        if not (root := os.environ.get("MSFT_CACHE_DIR", usual)) or not (weights := _identity(encoder)):
            return None
        folder = Path(root, "word_vectors").expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.name != "posix" or (folder.stat().st_uid == os.getuid() and not folder.stat().st_mode & 0o077):
            return folder / f"{_digest([_FORMAT_VERSION, version('transformers'), weights])}.npz"
    return None


def _identity(encoder: str) -> list[str]:
    """A Hub model's commit, or what each file of a folder holds."""
    folder = Path(cached_file(encoder, "config.json")).parent
    if (folder / "adapter_config.json").exists():  # Its base model is elsewhere.
        return []
    if not Path(encoder).is_dir():
        return [encoder, folder.name]
    return [f"{file.name} {_content(file)}" for file in sorted(folder.iterdir()) if file.is_file()]


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=16).hexdigest()


def _read(path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """A damaged file fails its zip's checksum, and counts as empty."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return dict(zip(stored["words"].tolist(), stored["vectors"], strict=True)), stored["readable"].tolist()
    except Exception:  # Damage can raise nearly anything in zipfile or numpy.
        return {}, []


def _write(path: Path, vectors: dict[str, np.ndarray], readable: list[str]) -> None:
    words = list(vectors)[-_MOST_WORDS:]
    try:
        with written_whole(path) as scratch:
            np.savez(scratch, words=words, vectors=[vectors[key] for key in words], readable=readable[-_MOST_SAMPLES:])
    except OSError as error:
        logger.debug("The word vectors were not cached: %s", error)
