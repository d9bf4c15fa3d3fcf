"""Whether `msft compare` finds the best method without an anti-test: `python -m benchmarks.blind_ranking [SET ...]`.

Each Shortcut Maze set is compared from its training file alone, with the right cure and two wrong ones. Only then are
the saved models scored on the real anti-test. Finished runs under `runs/` are reused.
"""

from pathlib import Path
from typing import Any

from scipy.stats import spearmanr
from sklearn.metrics import f1_score

from benchmarks.audit_ranking import KNOWN
from benchmarks.common import compare, load, record_cases
from msft_trainer import audit
from msft_trainer.models.classifier import Classifier

METHODS = {
    "emotion_word": ("erase", "stretch", "dro"),
    "emotion_synonym": ("erase", "stretch", "dro"),
    "emotion_category": ("erase", "stretch", "dro"),
    "emotion_author": ("prior", "stretch", "dro"),
    "emotion_register": ("prior", "stretch", "dro"),
    "beer_occurrence": ("prior", "stretch", "dro"),
    "beer_correlation": ("swap", "erase", "prior"),
}
"""The right cure comes first."""
SCORED_ROWS = 700


def size_flags(name: str) -> list[str]:
    """Beer's texts are the longest."""
    return [f"--num_train_epochs={1 if name.startswith('beer') else 2}"]


def macro_f1(name: str, split: str, model: Path) -> float:
    kept = model / f"{split}_macro_f1.txt"
    if not kept.exists():
        rows, classifier = load(name, split), Classifier(str(model))
        rows = rows.sample(min(len(rows), SCORED_ROWS), random_state=0)
        answers = classifier.target.spelt(classifier.outputs([rows["text"].tolist()]).argmax(axis=1))
        kept.write_text(str(f1_score(rows["label"], answers, average="macro")))
    return float(kept.read_text())


def measure(name: str) -> dict[str, Any]:
    folder = Path("runs/blind_ranking") / name
    folder.mkdir(parents=True, exist_ok=True)
    load(name).to_csv(folder / "train.csv", index=False)
    flags = ["--train_file", str(folder / "train.csv"), "--methods", *METHODS[name]]
    if METHODS[name][0] != "prior":  # A text method is told the words, as the audit names them.
        flags += ["--shortcuts", *next(filter(KNOWN[name], audit(folder / "train.csv").findings)).shortcuts]
    flags += size_flags(name)
    comparison = compare(folder, *flags)
    real = {run["name"]: macro_f1(name, "anti", folder / run["folder"]) for run in comparison["runs"]}
    scores = {entry["name"]: entry["rank_score"] for entry in comparison["methods"]}
    pick = next(iter(scores))
    return {
        "pick": pick,
        "best": max(real, key=real.__getitem__),
        "shortfall": round(max(real.values()) - real[pick], 4),
        "rank_correlation": round(float(spearmanr([*scores.values()], [real[each] for each in scores]).statistic), 3),
        "methods": {
            method: {"rank_score": round(score, 4), "anti_macro_f1": round(real[method], 4)}
            for method, score in scores.items()
        },
    }


if __name__ == "__main__":
    record_cases("blind_ranking", METHODS, measure)
