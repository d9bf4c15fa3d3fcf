"""The files and the plain models that the benchmarks on production rows share. Finished ones are reused."""

import json
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from sklearn.metrics import balanced_accuracy_score

from benchmarks.production_sets import PRODUCTION_ROWS, SETS
from msft_trainer.cli import main
from msft_trainer.data.table import ReadOptions, as_table
from msft_trainer.models.classifier import Classifier
from msft_trainer.models.defaults import DEFAULT_MODEL

SEEDS = (0, 1)
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_CHINESE = ("cold", "waimai", "chinese_hotels_to_books")
_TOKENS = {"mnli_to_sick": 64, "fever": 64, "beer_correlation": 96, "newsgroups": 96, "newsgroups_unnamed": 96}


@cache
def frames(name: str) -> dict[str, pd.DataFrame]:
    return SETS[name]()


@dataclass
class Trial:
    name: str
    seed: int

    @property
    def folder(self) -> Path:
        return Path("runs/production") / self.name / f"seed{self.seed}"

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "model_name_or_path": MULTILINGUAL if self.name in _CHINESE else DEFAULT_MODEL,
            "max_seq_length": _TOKENS.get(self.name, 48),
            "num_train_epochs": 2,
            "seed": self.seed,
            "save_strategy": "no",
            "disable_tqdm": True,
        }

    def halves(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The production rows to pick from, and those to score. No template is in both, and all seeds share them."""
        rows = frames(self.name)["production"]
        units = pd.factorize(rows.get("template", rows.index))[0]
        is_pool = np.random.default_rng(0).permutation(units.max() + 1)[units] % 2 == 0
        rows = rows.drop(columns="template", errors="ignore")
        return rows[is_pool][:PRODUCTION_ROWS].reset_index(drop=True), rows[~is_pool].reset_index(drop=True)

    def trained(self, method: str = "none", appended: pd.DataFrame | None = None) -> Path:
        """A model from `msft train`, on the training rows and any `appended` ones."""
        # Both sets of headlines have one training file.
        shared = Trial(self.name.replace("celebrities", "politics"), self.seed) if appended is None else self
        model = shared.folder / (method if appended is None else "appended")
        shared.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(model.with_suffix(".lock")):  # Cases may run side by side.
            if not (model / "all_results.json").exists():
                shutil.rmtree(model, ignore_errors=True)
                pd.concat([frames(self.name)["train"], appended]).to_csv(file := model.with_suffix(".csv"), index=False)
                flags = [f"--{flag}={value}" for flag, value in self.settings.items()]
                main(["train", f"--train_file={file}", f"--method={method}", f"--output_dir={model}", *flags])
        return model


def scores(model: Path, **splits: pd.DataFrame) -> dict[str, float]:
    """The balanced accuracy and the AUC on each split."""
    digest = sum(int(pd.util.hash_pandas_object(rows).sum()) for rows in splits.values()) % 10**12
    if not (kept := model / f"scores-{digest}.json").exists():
        kept.write_text(json.dumps(_scores(model, splits)))
    return json.loads(kept.read_text())


def _scores(model: Path, splits: dict[str, pd.DataFrame]) -> dict[str, float]:
    classifier, figures = Classifier(str(model)), {}
    for name, rows in splits.items():
        table = as_table(rows.drop(columns="template", errors="ignore"), ReadOptions(), source=name)
        labels, outputs = classifier.target.encode(table), classifier.outputs(table.texts)
        answers = outputs.argmax(axis=1)
        figures[f"{name}_balanced_accuracy"] = float(balanced_accuracy_score(labels, answers))
        figures[f"{name}_auc"] = classifier.target.score(labels, answers, outputs=outputs)["auc"]
    return {name: round(value, 4) for name, value in figures.items()}
