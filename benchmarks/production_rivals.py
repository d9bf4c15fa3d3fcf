"""What people do with a hundred labels without `msft fix`. Each returns its figures on the production rows to score."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from transformers import AutoModel, AutoTokenizer

from benchmarks.production_runs import Trial, frames
from msft_trainer.evaluation.metrics import auc

_BATCH = 16
_PAIRS = 1_000
_LABELLED_SHARE = 0.5
"""Of the weight in a fit that has the training rows too."""


class _Encoder:
    """The pretrained model of a trial, as a sentence encoder."""

    def __init__(self, trial: Trial) -> None:
        self.model = AutoModel.from_pretrained(trial.settings["model_name_or_path"])
        self._tokenizer = AutoTokenizer.from_pretrained(trial.settings["model_name_or_path"])
        self._max_length = trial.settings["max_seq_length"]

    def __call__(self, rows: pd.DataFrame) -> torch.Tensor:
        texts = [column.tolist() for _, column in rows.drop(columns="label").items()]
        batch = self._tokenizer(*texts, truncation=True, max_length=self._max_length, padding=True, return_tensors="pt")
        states = self.model(**batch).last_hidden_state * batch["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(dim=1))

    @torch.no_grad()
    def vectors(self, rows: pd.DataFrame) -> np.ndarray:
        self.model.eval()
        order = np.argsort(rows.iloc[:, 0].str.len().to_numpy())
        parts = [self(rows.iloc[part]) for part in np.array_split(order, len(order) // 64 + 1)]
        return torch.cat(parts).numpy()[np.argsort(order)]


def frozen_vectors(trial: Trial, labelled: pd.DataFrame) -> dict[str, float]:
    """Logistic regression on the frozen model's vectors of the training rows and the labelled ones."""
    train = frames(trial.name)["train"]
    weight = len(train) / len(labelled) * _LABELLED_SHARE / (1 - _LABELLED_SHARE)
    weights = np.repeat([1, weight], [len(train), len(labelled)])
    return _head_scores(trial, _Encoder(trial), pd.concat([train, labelled]), weights)


def setfit(trial: Trial, labelled: pd.DataFrame) -> dict[str, float]:
    """SetFit's recipe (Tunstall et al. 2022) on the labelled rows: draw like rows together, and then fit a head."""
    torch.manual_seed(trial.seed)
    rng, labels = np.random.default_rng(trial.seed), labelled["label"].to_numpy()
    encoder = _Encoder(trial)
    optimizer = torch.optim.AdamW(encoder.model.train().parameters(), lr=2e-5)
    for _ in range(_PAIRS // _BATCH):
        first = rng.integers(len(labels), size=_BATCH)
        is_alike = np.arange(_BATCH) % 2 == 0
        second = [
            rng.choice(np.flatnonzero((labels == labels[row]) == alike))
            for row, alike in zip(first, is_alike, strict=True)
        ]
        similarity = (encoder(labelled.iloc[first]) * encoder(labelled.iloc[second])).sum(dim=1)
        torch.nn.functional.mse_loss(similarity, torch.tensor(is_alike).float()).backward()
        optimizer.step()
        optimizer.zero_grad()
    return _head_scores(trial, encoder, labelled, np.ones(len(labelled)))


def _head_scores(trial: Trial, encoder: _Encoder, rows: pd.DataFrame, weights: np.ndarray) -> dict[str, Any]:
    head = LogisticRegression(class_weight="balanced", max_iter=1_000)
    head.fit(encoder.vectors(rows), rows["label"], sample_weight=weights)
    scored = trial.halves()[1]
    vectors, names = encoder.vectors(scored), np.unique(scored["label"])
    outputs = pd.DataFrame(head.predict_proba(vectors), columns=head.classes_).reindex(columns=names, fill_value=0)
    marks = (scored["label"].to_numpy()[:, None] == names).astype(float)
    return {
        "production_balanced_accuracy": round(balanced_accuracy_score(scored["label"], head.predict(vectors)), 4),
        "production_auc": round(auc(marks, outputs.to_numpy()) or 0.5, 4),
    }
