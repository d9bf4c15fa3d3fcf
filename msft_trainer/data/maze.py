"""The Shortcut Maze sets (Zhou et al. 2024), by name."""

from pathlib import Path

from msft_trainer.data.benchmark_files import locate
from msft_trainer.errors import UsageError

PREFIX = "maze/"

_UPSTREAM = (
    "https://raw.githubusercontent.com/yuqing-zhou/shortcut-learning-in-text-classification/"
    "f553a29e0898ab8091ba3f14429f341622e28f5b/Dataset"
)
_CORPORA = {"emotion": "go_emotions", "yelp": "yelp_review_full_csv"}
_CUES = {
    "author": "style/split/author/author",
    "register": "style/split/tone/tone",
    "word": "occurrence/split/single-word/single-word",
    "synonym": "occurrence/split/synonym/synonym",
    "category": "occurrence/split/category/category",
}
_BIASED = {f"{corpus}_{cue}": f"{root}/{stem}" for corpus, root in _CORPORA.items() for cue, stem in _CUES.items()} | {
    f"beer_{cue}": f"beer_new/target/concept/split/{cue}/{cue}" for cue in ("occurrence", "correlation")
}
_CLEAN = {"emotion_clean": "go_emotions/style/informal", "yelp_clean": "yelp_review_full_csv/style"}
_STRENGTH_SUFFIXES = ("1", "2", "3")


def maze_files(name: str) -> dict[str, Path]:
    """The files of a set such as `maze/emotion_author`, keyed by split: train, validation, test and anti.

    A final 2 or 3 picks the weaker training sets. As in the benchmark, the test files are always the strongest.
    """
    name = name.removeprefix(PREFIX)
    stem, suffix = (name[:-1], name[-1]) if name.endswith(_STRENGTH_SUFFIXES) else (name, "1")
    if name in _CLEAN:
        paths = {split: f"{_CLEAN[name]}/{split}.csv" for split in ("train", "test")}
    elif stem in _BIASED:
        folder = _BIASED[stem]
        paths = {
            "train": f"{folder}{suffix}/train.csv",
            "validation": f"{folder}{suffix}/dev.csv",
            "test": f"{folder}1/test.csv",
            "anti": f"{folder}1/test_anti-shortcut.csv",
        }
    else:
        known = ", ".join(PREFIX + known for known in [*_BIASED, *_CLEAN])
        raise UsageError(f"Shortcut Maze has no set {name!r}. Choose one of: {known}.")
    return {split: locate(f"shortcut_maze/{path}", f"{_UPSTREAM}/{path}") for split, path in paths.items()}
