"""Joins the cells of several files into one frame, in which each row still knows its file and its line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from msft_trainer.data.header import name_key

FILE_SIZES = "msft_file_sizes"
"""The attribute of a joined frame that holds each file's name and its number of rows."""


def joined(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Returns the rows of the named frames, indexed as in `12 of may/03.csv`.

    Columns are matched by name, whatever their order and case. A file that lacks a column has gaps there.
    """
    spellings = _common_spellings(frames.values())
    parts, places = [], []
    for file_name, frame in frames.items():
        names = [spellings[name] for name in frame.columns]
        parts.append(frame.set_axis(_numbered_repeats(names), axis=1))
        places += [f"{number} of {file_name}" for number in frame.index]

    whole = pd.concat(parts, ignore_index=True)
    whole.columns = pd.Index([name for name, _ in whole.columns])
    has_lines = all(frame.index.name == "line" for frame in frames.values())
    whole.index = pd.Index(places, name="line" if has_lines else "row")
    whole.attrs = {key: value for frame in frames.values() for key, value in frame.attrs.items() if value}
    whole.attrs[FILE_SIZES] = {file_name: len(frame) for file_name, frame in frames.items()}
    return whole


def each_file(frame: pd.DataFrame, file_sizes: Mapping[str, int]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the name and the rows of each file that a frame was joined from."""
    start = 0
    for file_name, size in file_sizes.items():
        yield file_name, frame.iloc[start : start + size]
        start += size


def _common_spellings(frames: Iterable[pd.DataFrame]) -> dict[str, str]:
    """Maps each column name to its first spelling. Spellings that one file has side by side stay apart."""
    first: dict[str, str] = {}
    names: set[str] = set()
    kept_apart: set[str] = set()
    for frame in frames:
        names.update(frame.columns)
        uses = Counter(map(name_key, set(frame.columns)))
        kept_apart.update(key for key, count in uses.items() if count > 1)
        for name in frame.columns:
            first.setdefault(name_key(name), name)
    return {name: name if name_key(name) in kept_apart else first[name_key(name)] for name in names}


def _numbered_repeats(names: list[str]) -> pd.Index:
    """Pairs each name with its count so far, because pandas cannot align columns that share a name."""
    seen: Counter[str] = Counter()
    pairs = []
    for name in names:
        pairs.append((name, seen[name]))
        seen[name] += 1
    return pd.Index(pairs, tupleize_cols=False)
